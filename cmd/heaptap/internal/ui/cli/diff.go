package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/snapshot"
)

type diffCommand struct {
	*cobra.Command
	format   *string
	top      *topFlag
	filter   *classFilter
	from, to *atFlag
}

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff FILE [FILE2]",
		Short: "Print the growth of each class between two snapshots or two runs",
		Long: `Print the classes that changed, by growth in bytes.

With one file it compares the newest snapshot with the first of the same process.
With two it compares the newest snapshot of each; either may also be a graph or a heap dump.
Classes are matched by name, across loaders, and all lambdas of a class count as one.`,
		Example: "  heaptap diff app.htap\n  heaptap diff app.htap --from -2\n  heaptap diff before.htap after.htap\n  heaptap diff app-1.hgraph app-2.hgraph",
		Args:    cobra.RangeArgs(1, 2),
	}
	d := diffCommand{
		Command: cmd, format: addFormatFlag(cmd), top: addTopFlag(cmd, defaultTableRows), filter: addClassFlag(cmd),
		from: addSnapshotFlag(cmd, "from", "start at snapshot `N` of FILE; -2 is the one before the newest"),
		to:   addSnapshotFlag(cmd, "to", "end at snapshot `N` of FILE2, or of FILE if there is only one (default: the newest)"),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && graphs.Is(args[0]) {
			return usageErrorf("%s is one moment of a heap; name a second file to compare it with", args[0])
		}
		return withClasses(cmd, args[0], func(first *snapshot.History) error {
			if len(args) == 1 {
				return d.run(first, first)
			}
			return withClasses(cmd, args[1], func(second *snapshot.History) error { return d.run(first, second) })
		})
	}
	return cmd
}

func (d diffCommand) run(first, second *snapshot.History) error {
	to, after, err := d.to.load(second, snapshot.Classes)
	if err != nil {
		return err
	}
	from, before, err := d.loadStart(first, to, first == second)
	if err != nil {
		return err
	}
	err = errors.Join(
		remarkf(d.Command, *d.format, "from %s %s", first.Name(), describeSnapshot(from)),
		remarkf(d.Command, *d.format, "to   %s %s: %s objects, %s", second.Name(), describeSnapshot(to),
			table.CountChange(to.Objects-from.Objects), table.SizeChange(to.Bytes-from.Bytes)))
	if err != nil {
		return err
	}
	return printRows(d.Command, *d.format, d.top, diffColumns, diffRows(before, after, d.filter))
}

func (d diffCommand) loadStart(h *snapshot.History, to *snapshot.Entry, sameFile bool) (*snapshot.Entry, *snapshot.Snapshot, error) {
	if *d.from != 0 || !sameFile {
		return d.from.load(h, snapshot.Classes)
	}
	earlier := h.Entries()[:to.Index-1]
	if len(earlier) == 0 {
		return nil, nil, fmt.Errorf("%s has no snapshot before snapshot 1 to compare it with; take another with `heaptap snapshot PID`, or name a second file", h.Name())
	}
	// A process that has only just started is compared with the end of the run before.
	start := min(h.RunOf(to.Header).Entries[0].Index, len(earlier))
	return loadFirst(h, earlier[start-1:], snapshot.Classes)
}

type diffRow struct {
	class         string
	before, after struct{ objects, bytes uint64 }
}

func (r *diffRow) objects() table.CountChange {
	return table.CountChange(r.after.objects - r.before.objects)
}
func (r *diffRow) bytes() table.SizeChange { return table.SizeChange(r.after.bytes - r.before.bytes) }

func diffRows(before, after *snapshot.Snapshot, filter *classFilter) []*diffRow {
	byName := make(map[string]*diffRow, len(after.Classes))
	var rows []*diffRow
	rowOf := func(c *snapshot.Class) *diffRow {
		row := byName[c.Stable]
		if row == nil {
			row = &diffRow{class: c.Stable}
			byName[c.Stable], rows = row, append(rows, row)
		}
		return row
	}
	for _, c := range before.Classes {
		row := rowOf(c.Class)
		row.before.objects += c.Objects
		row.before.bytes += c.Bytes
	}
	for _, c := range after.Classes {
		row := rowOf(c.Class)
		row.after.objects += c.Objects
		row.after.bytes += c.Bytes
	}
	rows = slices.DeleteFunc(rows, func(r *diffRow) bool { return r.before == r.after || !filter.matches(r.class) })
	slices.SortFunc(rows, func(a, b *diffRow) int {
		return cmp.Or(cmp.Compare(b.bytes(), a.bytes()), strings.Compare(a.class, b.class))
	})
	return rows
}

var diffColumns = []table.Column[*diffRow]{
	{Key: "class", Value: func(r *diffRow) any { return r.class }},
	{Key: "objects_delta", Title: "+OBJECTS", Value: func(r *diffRow) any { return r.objects() }},
	{Key: "bytes_delta", Title: "+BYTES", Value: func(r *diffRow) any { return r.bytes() }},
	{Key: "objects", Title: "OBJECTS", Value: func(r *diffRow) any { return table.Count(r.after.objects) }},
	{Key: "bytes", Title: "BYTES", Value: func(r *diffRow) any { return table.Size(r.after.bytes) }},
	{Key: "objects_before", Value: func(r *diffRow) any { return r.before.objects }},
	{Key: "bytes_before", Value: func(r *diffRow) any { return r.before.bytes }},
	{Title: "CLASS", Value: func(r *diffRow) any { return r.class }},
}
