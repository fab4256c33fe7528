package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/snapshot"
)

func newCallsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calls FILE",
		Short: "Print how often the methods of agent option calls were called",
		Long: `Print the exact number of calls of each method that agent option calls names, with a row for each overload,
and the change since the snapshot before. The newest counts are from the exit, or else at most a minute old.
A method that is not counted has the reason in place of a number.`,
		Example: "  heaptap calls app.htap\n  heaptap calls app.htap --at 3 --format json",
		Args:    cobra.ExactArgs(1),
	}
	format, at := addFormatFlag(cmd), addAtFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHistory(cmd, args[0], func(h *snapshot.History) error {
			report, err := loadCalls(h, at)
			if err != nil {
				return err
			}
			if len(report.Rows) == 0 {
				return fmt.Errorf("%s has no call counts there; they need an agent option such as calls=a.Pool.acquire+a.Pool.release", h.Name())
			}
			since := "counting began"
			if report.Before != nil {
				since = describeSnapshot(report.Before)
			}
			if err := remarkf(cmd, *format, "calls up to %s; change since %s", report.Time.Local().Format(time.DateTime), since); err != nil {
				return err
			}
			return printRows(cmd, *format, nil, callColumns, report.Rows)
		})
	}
	return cmd
}

func loadCalls(h *snapshot.History, at *atFlag) (snapshot.CallReport, error) {
	run, err := h.Run(0)
	var entry *snapshot.Entry
	if err == nil && *at != 0 {
		if entry, _, err = at.load(h, snapshot.Calls); err == nil {
			run = h.RunOf(entry.Header)
		}
	}
	if err != nil || run == nil {
		return snapshot.CallReport{}, err
	}
	return run.Calls(entry)
}

var callColumns = []table.Column[snapshot.CallChange]{
	{Key: "calls", Title: "CALLS", Value: func(c snapshot.CallChange) any { return ifCounted(c, table.Count(c.Calls)) }},
	{Key: "change", Title: "CHANGE", Value: func(c snapshot.CallChange) any { return ifCounted(c, table.CountChange(c.Change)) }},
	{Key: "method", Value: func(c snapshot.CallChange) any { return c.Method() }},
	{Key: "class", Value: func(c snapshot.CallChange) any { return c.Class }},
	{Key: "signature", Value: func(c snapshot.CallChange) any { return c.Signature }},
	{Key: "problem", Value: func(c snapshot.CallChange) any { return c.Problem }},
	{Title: "METHOD", Value: func(c snapshot.CallChange) any {
		if c.Problem != "" {
			return c.Method() + c.Signature + " is not counted: " + c.Problem
		}
		return c.Method() + c.Signature
	}},
}

func ifCounted(c snapshot.CallChange, number any) any {
	if c.Problem != "" {
		return nil
	}
	return number
}
