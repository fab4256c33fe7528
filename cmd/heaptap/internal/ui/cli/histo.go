package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/dominators"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	jcmdFormat       = "jcmd"
	defaultTableRows = 25
)

func newHistoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "histo FILE",
		Short: "Print the live objects of one snapshot, graph or heap dump by class",
		Long: `Print the live objects of one snapshot by class, largest first. Sizes are shallow.
A class that several loaders define has a row for each.

A graph or heap dump also gives what each class retains: its instances, and all that is
reachable only through one of them. Soft references count as holding, and weaker ones do not.

--format jcmd prints every row as jcmd's GC.class_histogram does. Heap dumps, and snapshots
from the JVMTI walk, have no module names.`,
		Example: "  heaptap histo app.htap\n  heaptap histo app.htap --at 1 --class com.shop --format json\n  heaptap histo java_pid4711.hprof",
		Args:    cobra.ExactArgs(1),
	}
	view, at := addHistoFlags(cmd), addAtFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if graphs.IsAlone(args[0]) && *view.format != jcmdFormat {
			return view.printGraph(cmd, args[0], at)
		}
		return withClasses(cmd, args[0], func(h *snapshot.History) error {
			e, s, err := at.load(h, snapshot.Classes)
			if err != nil {
				return err
			}
			return view.print(cmd, describeSnapshot(e), e, s)
		})
	}
	return cmd
}

// histoView is the flags that say how to print a snapshot's classes.
type histoView struct {
	format *string
	top    *topFlag
	filter *classFilter

	retained map[classKey]uint64 // nil unless there is a graph
}

type classKey struct {
	name   string
	loader uint64
}

func addHistoFlags(cmd *cobra.Command) histoView {
	return histoView{format: addFormatFlag(cmd, jcmdFormat), top: addTopFlag(cmd, defaultTableRows), filter: addClassFlag(cmd)}
}

func (v histoView) printGraph(cmd *cobra.Command, path string, at *atFlag) error {
	g, err := loadNewestGraph(cmd, path, dominators.BytesPerObject)
	if err != nil {
		return err
	}
	census := graphs.Count(g)
	e, s, err := at.load(census.History(path), snapshot.Classes)
	if err != nil {
		return err
	}
	progress := startProgress(cmd, "working out retained sizes")
	retained, reachable := dominators.Build(g, progress.show).Retained(census.RowOf, len(census.Rows))
	progress.end()
	v.retained = make(map[classKey]uint64, len(retained))
	for i, row := range census.Rows {
		v.retained[classKey{row.Class.Name, row.Class.LoaderID}] += retained[i]
	}
	if err := v.print(cmd, describeSnapshot(e), e, s); err != nil || e.Bytes-reachable < e.Bytes/100 {
		return err
	}
	return remarkf(cmd, *v.format, "%s of these objects are unreachable or only weakly held, and count in BYTES but not in RETAINED", table.Size(e.Bytes-reachable))
}

func (v histoView) print(cmd *cobra.Command, title string, e *snapshot.Entry, s *snapshot.Snapshot) error {
	format, top, filter := v.format, v.top, v.filter
	rows := slices.DeleteFunc(s.Classes, func(r snapshot.ClassCount) bool { return !filter.matches(r.Class.Name) })
	slices.SortFunc(rows, func(a, b snapshot.ClassCount) int {
		if a.Bytes != b.Bytes {
			return cmp.Compare(b.Bytes, a.Bytes)
		}
		return cmp.Or(strings.Compare(a.Class.Name, b.Class.Name), cmp.Compare(a.Class.LoaderID, b.Class.LoaderID))
	})
	if *format == jcmdFormat {
		return writeJcmd(cmd.OutOrStdout(), e.Header, rows, top.limit(*format, len(rows)))
	}
	err := remarkf(cmd, *format, "%s: %s objects, %s", title, table.Count(e.Objects), table.Size(e.Bytes))
	if err != nil {
		return err
	}
	return printRows(cmd, *format, top, v.columns(e, rows[:top.limit(*format, len(rows))]), rows)
}

func (v histoView) columns(e *snapshot.Entry, shown []snapshot.ClassCount) []table.Column[snapshot.ClassCount] {
	type row = snapshot.ClassCount
	namesakes := make(map[string]int, len(shown))
	for _, r := range shown {
		namesakes[r.Class.Name]++
	}
	columns := []table.Column[row]{
		{Key: "class", Value: func(r row) any { return r.Class.Name }},
		{Key: "objects", Title: "OBJECTS", Value: func(r row) any { return table.Count(r.Objects) }},
		{Key: "bytes", Title: "BYTES", Value: func(r row) any { return table.Size(r.Bytes) }},
		{Title: " SHARE", Value: func(r row) any { return fmt.Sprintf("%5.1f%%", 100*float64(r.Bytes)/float64(max(e.Bytes, 1))) }},
		{Title: "CLASS", Value: func(r row) any {
			if namesakes[r.Class.Name] == 1 || r.Class.Name == snapshot.LostName {
				return r.Class.Name
			}
			return fmt.Sprintf("%s (loader %s #%d)", r.Class.Name, cmp.Or(r.Class.Loader, "bootstrap"), r.Class.LoaderID)
		}},
		{Key: "stable_class", Value: func(r row) any { return r.Class.Stable }},
		{Key: "loader", Value: func(r row) any { return r.Class.Loader }},
		{Key: "loader_id", Value: func(r row) any { return r.Class.LoaderID }},
	}
	if v.retained == nil {
		return columns
	}
	afterShare := slices.IndexFunc(columns, func(c table.Column[row]) bool { return c.Title == "CLASS" })
	return slices.Insert(columns, afterShare, table.Column[row]{Key: "retained", Title: "RETAINED", Value: func(r row) any {
		return table.Size(v.retained[classKey{r.Class.Name, r.Class.LoaderID}])
	}})
}

// writeJcmd prints the first rows as the JDK that they came from would, and the total of all.
func writeJcmd(w io.Writer, header *snapshot.Header, rows []snapshot.ClassCount, shown int) error {
	type line struct {
		snapshot.ClassCount
		name, order string
	}
	lines := make([]line, len(rows))
	var objects, bytes uint64
	for i, r := range rows {
		// Among rows of one size, jcmd puts arrays first and then goes by name.
		name := javaname.Jcmd(r.Class.Name)
		lines[i] = line{r, name, name}
		if name != r.Class.Name {
			lines[i].order = "\x00" + name
		}
		objects, bytes = objects+r.Objects, bytes+r.Bytes
	}
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.order, b.order))
	})

	out := bufio.NewWriter(w)
	title, rule := " num     #instances         #bytes  class name (module)", 55
	if header.Version == "" || strings.HasPrefix(header.Version, "1.") {
		title, rule = "\n num     #instances         #bytes  class name", 46
	}
	fmt.Fprintf(out, "%s\n%s\n", title, strings.Repeat("-", rule))
	for i, l := range lines[:shown] {
		if l.Class.Module != "" {
			l.name += " (" + l.Class.Module + ")"
		}
		fmt.Fprintf(out, "%4d: %13d %14d  %s\n", i+1, l.Objects, l.Bytes, javaname.Printable(l.name))
	}
	fmt.Fprintf(out, "Total %13d %14d\n", objects, bytes)
	return out.Flush()
}
