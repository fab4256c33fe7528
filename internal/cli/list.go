package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/table"
	"github.com/heaptap/heaptap/snapshot"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list FILE",
		Short: "List the snapshots of a file",
		Long: `List the snapshots of a file and of its rotated files, oldest first.
It checks every record, and reports on stderr whatever is damaged.`,
		Example: "  heaptap list app.htap\n  heaptap list app.htap --all --format csv",
		Args:    cobra.ExactArgs(1),
	}
	format := addFormatFlag(cmd)
	all := cmd.Flags().Bool("all", false, "add the collections that have no class statistics")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHistory(cmd, args[0], func(h *snapshot.History) error {
			h.Verify()
			rows := listRows(h, *all)
			if len(rows) == 0 {
				_, err := snapshotsOf(h)
				if len(h.Damage()) > 0 {
					return err
				}
				warnf(cmd, "%v", err)
			}
			severalProcesses := slices.ContainsFunc(rows, func(r listRow) bool { return r.header != rows[0].header })
			return printRows(cmd, *format, nil, listColumns(severalProcesses), rows)
		})
	}
	return cmd
}

type listRow struct {
	*snapshot.Collection
	header *snapshot.Header
	entry  *snapshot.Entry // nil for a collection without class statistics
}

func listRows(h *snapshot.History, all bool) []listRow {
	var rows []listRow
	for _, e := range h.Entries() {
		rows = append(rows, listRow{&e.Collection, e.Header, e})
	}
	if all {
		h.Collections(snapshot.Cursor{}, func(header *snapshot.Header, c snapshot.Collection) {
			rows = append(rows, listRow{Collection: &c, header: header})
		})
		slices.SortStableFunc(rows, func(a, b listRow) int { return a.Time.Compare(b.Time) })
	}
	return rows
}

func listColumns(severalProcesses bool) []table.Column[listRow] {
	ofSnapshot := func(value func(*snapshot.Entry) any) func(listRow) any {
		return func(r listRow) any {
			if r.entry == nil {
				return nil
			}
			return value(r.entry)
		}
	}
	pidTitle := ""
	if severalProcesses {
		pidTitle = "PID"
	}
	return []table.Column[listRow]{
		{Key: "index", Title: "#", Value: ofSnapshot(func(e *snapshot.Entry) any { return e.Index })},
		{Key: "time", Title: "TIME", Value: func(r listRow) any { return r.Time }},
		{Key: "pid", Title: pidTitle, Value: func(r listRow) any { return r.header.PID }},
		{Key: "kind", Title: "KIND", Value: func(r listRow) any { return r.Kind.String() }},
		{Key: "objects", Title: "OBJECTS", Value: ofSnapshot(func(e *snapshot.Entry) any { return table.Count(e.Objects) })},
		{Key: "bytes", Title: "LIVE", Value: ofSnapshot(func(e *snapshot.Entry) any { return table.Size(e.Bytes) })},
		{Key: "classes", Value: ofSnapshot(func(e *snapshot.Entry) any { return e.ClassCount })},
		{Key: "used_before", Title: "USED BEFORE", Value: func(r listRow) any {
			if r.UsedBefore == 0 { // not measured
				return nil
			}
			return table.Size(r.UsedBefore)
		}},
		{Key: "used_after", Title: "AFTER", Value: func(r listRow) any { return table.Size(r.UsedAfter) }},
		{Key: "committed", Value: func(r listRow) any { return r.Committed }},
		{Key: "duration_ms", Title: "DURATION", Value: func(r listRow) any { return r.Duration }},
		{Key: "abandoned", Value: func(r listRow) any { return r.Abandoned }},
		{Key: "cause", Title: "CAUSE", Value: func(r listRow) any { return r.Cause }},
	}
}
