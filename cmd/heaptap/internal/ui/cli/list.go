package cli

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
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
			processes := map[*snapshot.Header]bool{}
			for row := range rows {
				processes[row.Header] = true
			}
			if len(processes) == 0 {
				_, err := snapshotsOf(h)
				if len(h.Damage()) > 0 {
					return err
				}
				warnf(cmd, "%v", err)
			}
			return table.Write(cmd.OutOrStdout(), *format, listColumns(len(processes) > 1), rows)
		})
	}
	return cmd
}

type listRow = snapshot.Event

func listRows(h *snapshot.History, all bool) iter.Seq[listRow] {
	if all {
		return h.Timeline()
	}
	return func(yield func(listRow) bool) {
		for _, e := range h.Entries() {
			if !yield(listRow{Collection: e.Collection, Header: e.Header, Entry: e}) {
				return
			}
		}
	}
}

func listColumns(severalProcesses bool) []table.Column[listRow] {
	ofSnapshot := func(value func(*snapshot.Entry) any) func(listRow) any {
		return func(r listRow) any {
			if r.Entry == nil {
				return nil
			}
			return value(r.Entry)
		}
	}
	pidTitle := ""
	if severalProcesses {
		pidTitle = "PID"
	}
	return []table.Column[listRow]{
		{Key: "index", Title: "#", Value: ofSnapshot(func(e *snapshot.Entry) any { return e.Index })},
		{Key: "time", Title: "TIME", Value: func(r listRow) any { return r.Time }},
		{Key: "pid", Title: pidTitle, Value: func(r listRow) any { return r.Header.PID }},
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
