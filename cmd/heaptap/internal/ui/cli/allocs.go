package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

const offHeapClass = "(off-heap)"

func newAllocsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allocs FILE",
		Short: "Print allocation sites, and the totals of each size window",
		Long: `Print what each stack has allocated, and how much of that is still alive. It needs agent option
alloc or offheap. A table shows each stack's innermost frame outside the JDK, and marks estimates with ~.`,
		Example: "  heaptap allocs app.htap\n  heaptap allocs app.htap --sort live --top 3 --stacks\n" +
			"  heaptap allocs app.htap --windows\n  heaptap allocs app.htap --window 2 --format json",
		Args: cobra.ExactArgs(1),
	}
	format, top, filter, at := addFormatFlag(cmd), addTopFlag(cmd, defaultTableRows), addClassFlag(cmd), addAtFlag(cmd)
	order := addChoiceFlag(cmd, "sort", "bytes", "put first the sites with most of this", "bytes", "objects", "live")
	stacks := cmd.Flags().Bool("stacks", false, "print whole stacks under the table")
	onlyWindows := cmd.Flags().Bool("windows", false, "print the totals of each size window, in place of sites")
	window := cmd.Flags().Uint("window", 0, "print the sites of size window `N` of --windows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		oneWindow := cmd.Flags().Changed("window")
		if oneWindow && *onlyWindows || *at != 0 && (oneWindow || *onlyWindows) {
			return usageErrorf("give only one of --at, --window and --windows")
		}
		return withHistory(cmd, args[0], func(h *snapshot.History) (err error) {
			windows := numberWindows(h.Windows())
			var view siteView
			switch {
			case *onlyWindows:
				return printRows(cmd, *format, nil, windowColumns, windows)
			case oneWindow:
				view, err = windowView(h, windows, *window)
			case *at != 0:
				view, err = snapshotView(h, at)
			default:
				view, err = newestView(h, windows)
			}
			if err != nil {
				return err
			}
			view.sites = slices.DeleteFunc(view.sites, func(s snapshot.Site) bool { return !filter.matches(siteClass(s)) })
			sortSites(view.sites, *order)
			return view.print(cmd, *format, top, *stacks)
		})
	}
	return cmd
}

type numberedWindow struct {
	snapshot.Window
	number int
}

func numberWindows(windows []snapshot.Window) []numberedWindow {
	numbered := make([]numberedWindow, len(windows))
	for i, w := range windows {
		numbered[i] = numberedWindow{w, i + 1}
	}
	return numbered
}

// siteView is the sites to print, and the windows that they came through.
type siteView struct {
	title   string
	sites   []snapshot.Site
	hasLive bool
	windows []numberedWindow
}

func windowView(h *snapshot.History, windows []numberedWindow, number uint) (siteView, error) {
	if number < 1 || number > uint(len(windows)) {
		return siteView{}, fmt.Errorf("%s has no window %d; `heaptap allocs --windows` lists the %d that have closed", h.Name(), number, len(windows))
	}
	return siteView{title: fmt.Sprintf("window %d", number), sites: windows[number-1].Sites, windows: windows[number-1 : number]}, nil
}

func snapshotView(h *snapshot.History, at *atFlag) (siteView, error) {
	e, s, err := at.load(h, snapshot.Sites)
	if err != nil {
		return siteView{}, err
	}
	if len(s.Sites) == 0 {
		return siteView{}, fmt.Errorf("%s: snapshot %d has no allocation sites; they need agent option alloc=on or offheap=on", h.Name(), e.Index)
	}
	return siteView{title: describeSnapshot(e), sites: s.Sites, hasLive: true}, nil
}

// newestView is the newest process's sites. Once sampling has ended, its windows hold more than
// its last snapshot does.
func newestView(h *snapshot.History, windows []numberedWindow) (siteView, error) {
	view, err := snapshotView(h, new(atFlag))
	var run *snapshot.Run
	var own []snapshot.Window
	for _, run = range slices.Backward(h.Runs()) {
		if own = run.Windows(); len(own)+len(run.Entries) > 0 {
			break
		}
	}
	if len(own) == 0 {
		return view, err
	}
	if len(run.Entries) == 0 {
		view = siteView{} // that was an earlier process's
	}
	view.windows = windows[max(len(windows)-len(own), 0):]
	last := own[len(own)-1]
	if slices.ContainsFunc(view.sites, isHeapSite) && run.Entries[len(run.Entries)-1].Time.After(last.To) {
		return view, err // the newest snapshot has all that the windows have
	}
	title := "allocated up to " + last.To.Local().Format(time.DateTime)
	if view.hasLive {
		title += "; alive in " + view.title
	}
	view.title, view.sites = title, sumWindows(view.windows, view.sites)
	return view, nil
}

func isHeapSite(s snapshot.Site) bool { return s.Kind == snapshot.HeapSite }

// sumWindows brings a snapshot's sites up to the totals of the windows.
func sumWindows(windows []numberedWindow, earlier []snapshot.Site) []snapshot.Site {
	var sites []snapshot.Site
	index := map[string]int{}
	find := func(s snapshot.Site) *snapshot.Site {
		key := fmt.Sprintf("%d %q %q %q", s.Kind, s.Class, s.Thread, s.Stack)
		if _, ok := index[key]; !ok {
			index[key] = len(sites)
			sites = append(sites, snapshot.Site{Kind: s.Kind, Class: s.Class, Thread: s.Thread, Stack: s.Stack, Exact: true})
		}
		return &sites[index[key]]
	}
	allExact := true
	for _, w := range windows {
		allExact = allExact && w.Exact
		for _, s := range w.Sites {
			sum := find(s)
			sum.Objects, sum.Bytes, sum.Exact = sum.Objects+s.Objects, sum.Bytes+s.Bytes, sum.Exact && s.Exact
		}
	}
	for _, s := range earlier {
		sum := find(s)
		sum.Objects, sum.Bytes, sum.Exact = max(sum.Objects, s.Objects), max(sum.Bytes, s.Bytes), sum.Exact && s.Exact
		sum.LiveObjects, sum.LiveBytes = s.LiveObjects, s.LiveBytes
	}
	for i := range sites {
		sites[i].Exact = sites[i].Exact && allExact
	}
	return sites
}

func sortSites(sites []snapshot.Site, order string) {
	measure := func(s snapshot.Site) uint64 {
		switch order {
		case "objects":
			return s.Objects
		case "live":
			return s.LiveBytes
		}
		return s.Bytes
	}
	slices.SortStableFunc(sites, func(a, b snapshot.Site) int {
		return cmp.Or(cmp.Compare(measure(b), measure(a)), cmp.Compare(b.Bytes, a.Bytes))
	})
}

func (v siteView) print(cmd *cobra.Command, format string, top *topFlag, stacks bool) error {
	if err := remarkf(cmd, format, "%s", v.title); err != nil {
		return err
	}
	if err := printRows(cmd, format, top, v.columns(), v.sites); err != nil || format != table.Plain {
		return err
	}
	var text strings.Builder
	if stacks {
		for _, s := range v.sites[:top.limit(format, len(v.sites))] {
			fmt.Fprintf(&text, "\n%s of %s\n", marked(table.Size(s.Bytes), s.Exact), javaname.Printable(siteClass(s)))
			for _, frame := range s.Stack {
				fmt.Fprintf(&text, "    at %s\n", javaname.Printable(frame))
			}
		}
	}
	if len(v.windows) > 0 {
		text.WriteString("\n")
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), text.String()); err != nil || len(v.windows) == 0 {
		return err
	}
	return printRows(cmd, format, nil, windowColumns, v.windows)
}

func (v siteView) columns() []table.Column[snapshot.Site] {
	type row = snapshot.Site
	return []table.Column[row]{
		{Key: "class", Value: func(s row) any { return siteClass(s) }},
		{Key: "stack", Value: func(s row) any { return s.Stack }},
		{Title: " ", Value: func(s row) any { return marked("", s.Exact) }},
		{Key: "objects", Title: "OBJECTS", Value: func(s row) any { return table.Count(s.Objects) }},
		{Key: "bytes", Title: "BYTES", Value: func(s row) any { return table.Size(s.Bytes) }},
		{Key: "live_objects", Value: func(s row) any { return s.LiveObjects }},
		{Key: "live_bytes", Value: func(s row) any { return s.LiveBytes }},
		{Title: "LIVE", Value: func(s row) any {
			if !v.hasLive {
				return nil
			}
			return table.Size(s.LiveBytes)
		}},
		{Title: "CLASS", Value: func(s row) any { return siteClass(s) }},
		{Key: "thread", Title: "THREAD", Value: func(s row) any { return s.Thread }},
		{Title: "ALLOCATED AT", Value: func(s row) any { return ownFrame(s.Stack) }},
		{Key: "off_heap", Value: func(s row) any { return !isHeapSite(s) }},
		{Key: "exact", Value: func(s row) any { return s.Exact }},
	}
}

var windowColumns = []table.Column[numberedWindow]{
	{Key: "window", Title: "WINDOW", Value: func(w numberedWindow) any { return w.number }},
	{Key: "from", Title: "FROM", Value: func(w numberedWindow) any { return w.From }},
	{Key: "to", Title: "TO", Value: func(w numberedWindow) any { return w.To }},
	{Title: "SIZES", Value: func(w numberedWindow) any {
		switch {
		case w.MaxSize < math.MaxInt64:
			return fmt.Sprintf("%d..%d", w.MinSize, w.MaxSize)
		case w.MinSize > 0:
			return fmt.Sprintf("%d..", w.MinSize)
		}
		return "all"
	}},
	{Key: "min_size", Value: func(w numberedWindow) any { return w.MinSize }},
	{Key: "max_size", Value: func(w numberedWindow) any {
		if w.MaxSize >= math.MaxInt64 {
			return nil
		}
		return w.MaxSize
	}},
	{Title: " ", Value: func(w numberedWindow) any { return marked("", w.Exact) }},
	{Key: "objects", Title: "OBJECTS", Value: func(w numberedWindow) any { return table.Count(w.Objects) }},
	{Key: "bytes", Title: "BYTES", Value: func(w numberedWindow) any { return table.Size(w.Bytes) }},
	{Key: "exact", Value: func(w numberedWindow) any { return w.Exact }},
}

func marked(number any, exact bool) string {
	if exact {
		return fmt.Sprint(number)
	}
	return fmt.Sprint("~", number)
}

func siteClass(s snapshot.Site) string {
	if isHeapSite(s) {
		return s.Class
	}
	return offHeapClass
}

// ownFrame returns the innermost frame outside the JDK, or else the innermost.
func ownFrame(stack []string) string {
	if len(stack) == 0 {
		return "(other sites)"
	}
	return stack[javaname.FirstOfApplication(stack)]
}
