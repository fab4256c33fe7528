package cli

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

func newLeaksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leaks FILE",
		Short: "Name what keeps growing, and the field that holds it",
		Long: `Name what keeps growing, likeliest first: the class, the field that holds it, the rate
and the time until the heap is full. It takes six snapshots of one process, seconds or weeks apart.
Warm-up, a cache that has filled and a sawtooth are not leaks.
If the JVM was restarted, the newest process is judged; --at chooses an earlier one.`,
		Example: "  heaptap leaks app.htap\n  heaptap leaks soak.htap --fail --format json",
		Args:    cobra.ExactArgs(1),
	}
	format, top := addFormatFlag(cmd), addTopFlag(cmd, 10)
	at := addSnapshotFlag(cmd, "at", "judge the history up to snapshot `N` of heaptap list (default: the newest)")
	fail := cmd.Flags().Bool("fail", false, "exit with status 1 if there is a suspect, or too few snapshots to tell")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHistory(cmd, args[0], func(h *snapshot.History) error {
			entries := h.Entries()
			if *at != 0 {
				last, _, err := at.load(h, 0)
				if err != nil {
					return err
				}
				entries = entries[:slices.Index(entries, last)+1]
			}
			result := leaks.Analyze(entries)
			if err := printLeaks(cmd, *format, top, result, entries); err != nil {
				return err
			}
			if *fail && (result.TooFew || len(result.Suspects) > 0) {
				return errReported
			}
			return nil
		})
	}
	return cmd
}

func printLeaks(cmd *cobra.Command, format string, top *topFlag, result leaks.Result, entries []*snapshot.Entry) error {
	if format != table.Plain {
		if result.TooFew {
			warnf(cmd, "%s", tooFewSnapshots(result, entries))
		}
		return printRows(cmd, format, top, suspectColumns, result.Suspects)
	}
	out, style := bufio.NewWriter(cmd.OutOrStdout()), table.StyleFor(cmd.OutOrStdout())
	switch {
	case result.TooFew:
		fmt.Fprintln(out, tooFewSnapshots(result, entries))
	case len(result.Suspects) == 0:
		fmt.Fprintf(out, "%s in %s snapshots over %s\n", style.Green("no leak found"), table.Count(result.Snapshots), leaks.Roughly(result.To.Sub(result.From)))
		if result.Exhausted {
			fmt.Fprintln(out, "The heap is full all the same: it may be too small. `heaptap histo` shows what fills it.")
		}
	}
	shown := top.limit(format, len(result.Suspects))
	for i, s := range result.Suspects[:shown] {
		if i > 0 {
			fmt.Fprintln(out)
		}
		writeSuspect(out, style, i+1, s, result.Exhausted)
	}
	if shown < len(result.Suspects) {
		fmt.Fprintf(out, "\n... and %d more (--top 0 prints all)\n", len(result.Suspects)-shown)
	}
	return out.Flush()
}

func tooFewSnapshots(result leaks.Result, entries []*snapshot.Entry) string {
	text := fmt.Sprintf("too few snapshots to tell: there are %d, and it takes %d. Let the JVM run on, or take more with `heaptap snapshot PID`.",
		result.Snapshots, leaks.MinSnapshots)
	if result.Exhausted {
		text = "too few snapshots to tell: the heap was full almost from the first one. `heaptap histo` shows what fills it, and `heaptap refs` who holds that."
	}
	for _, e := range slices.Backward(entries) {
		if e.Header != entries[len(entries)-1].Header {
			return fmt.Sprintf("%s\nThe JVM was restarted; --at %d judges the process before.", text, e.Index)
		}
	}
	return text
}

func writeSuspect(w io.Writer, style table.Style, rank int, s leaks.Suspect, exhausted bool) {
	title, rate := s.Class, perHour(s.BytesPerHour)
	switch s.Kind {
	case leaks.Thread:
		rate = fmt.Sprintf("%s threads/h", table.CountChange(whole(s.ObjectsPerHour)))
	case leaks.ClassLoader:
		rate = fmt.Sprintf("%s loaders/h and %s", table.CountChange(whole(s.ObjectsPerHour)), rate)
	}
	if s.Kind != leaks.Heap {
		title = fmt.Sprintf("%s leak: %s", s.Kind, title)
	}
	number := fmt.Sprintf("%d. ", rank)
	fmt.Fprintf(w, "%s%s   %s over %s snapshots", number, style.Bold(javaname.Printable(title)), style.Red(rate), table.Count(s.Snapshots))
	if s.Exhaustion > 0 {
		fmt.Fprintf(w, "; heap full in about %s", leaks.Roughly(s.Exhaustion))
	} else if exhausted {
		fmt.Fprint(w, "; the heap is full")
	}
	fmt.Fprintln(w)

	labelWidth := len("evidence")
	if len(s.AllocatedAt) > 0 {
		labelWidth = len("allocated at")
	}
	section := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(w, "%*s%s %s\n", len(number), "", style.Dim(fmt.Sprintf("%-*s", labelWidth, label)), javaname.Printable(line))
				label = ""
			}
		}
	}
	section("held by", pathLines(s.Path)...)
	if len(s.Path) > 1 {
		section("holder", s.Holder)
	}
	var companions []string
	for _, c := range s.Companions {
		companions = append(companions, leaks.SimpleName(c.Class)+" "+perHour(c.BytesPerHour))
	}
	section("with", strings.Join(companions, ", "))
	if len(s.AllocatedAt) > 0 {
		section("allocated at", s.AllocatedAt[:min(len(s.AllocatedAt), shownFrames(s.AllocatedAt))]...)
	}
	section("evidence", s.Evidence...)
}

// pathLines gives each field its own line if the path is long, as those through a framework are.
func pathLines(path leaks.Path) []string {
	const widest = 110
	if len(path.String()) <= widest {
		return []string{path.String()}
	}
	var lines []string
	for i := range path {
		hops := path[i : i+1].Hops()
		if i < len(path)-1 {
			hops = hops[:len(hops)-1] // the next field names its class
		}
		if lines = append(lines, strings.Join(hops, " -> ")); i > 0 {
			lines[i] = "  -> " + lines[i]
		}
	}
	return lines
}

// shownFrames reaches past the JDK's frames, to the code that the user can open.
func shownFrames(stack []string) int {
	const ofApplication = 3
	return ofApplication + javaname.FirstOfApplication(stack)
}

func perHour(bytes float64) string { return table.SizeChange(whole(bytes)).String() + "/h" }

// whole rounds a rate, but never down to nothing.
func whole(rate float64) int64 { return int64(max(math.Round(rate), math.Ceil(min(rate, 1)))) }

var suspectColumns = []table.Column[leaks.Suspect]{
	{Key: "class", Value: func(s leaks.Suspect) any { return s.Class }},
	{Key: "kind", Value: func(s leaks.Suspect) any { return string(s.Kind) }},
	{Key: "holder", Value: func(s leaks.Suspect) any { return s.Holder }},
	{Key: "path", Value: func(s leaks.Suspect) any { return s.Path.String() }},
	{Key: "bytes_per_hour", Value: func(s leaks.Suspect) any { return whole(s.BytesPerHour) }},
	{Key: "objects_per_hour", Value: func(s leaks.Suspect) any { return whole(s.ObjectsPerHour) }},
	{Key: "bytes", Value: func(s leaks.Suspect) any { return s.Bytes }},
	{Key: "objects", Value: func(s leaks.Suspect) any { return s.Objects }},
	{Key: "snapshots", Value: func(s leaks.Suspect) any { return s.Snapshots }},
	{Key: "seconds_to_exhaustion", Value: func(s leaks.Suspect) any {
		if s.Exhaustion == 0 {
			return nil
		}
		return int64(s.Exhaustion / time.Second)
	}},
	{Key: "companions", Value: func(s leaks.Suspect) any {
		classes := []string{}
		for _, c := range s.Companions {
			classes = append(classes, c.Class)
		}
		return classes
	}},
	{Key: "allocated_at", Value: func(s leaks.Suspect) any { return append([]string{}, s.AllocatedAt...) }},
	{Key: "evidence", Value: func(s leaks.Suspect) any { return s.Evidence }},
}
