package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PID]",
		Short: "List the running JVMs, or show the agent's state in one",
		Long: `Without a PID, list the JVMs that you may inspect, containers included. This only reads /proc,
so it shows whether an agent is loaded, and not whether that is active.
With a PID, ask the agent for its state. A JVM that has no agent is left untouched.`,
		Example: "  heaptap status\n  heaptap status 4242 --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	format := addFormatFlag(cmd)
	showOne := onJVM(cmd, time.Minute, func(ctx context.Context, jvm *attach.JVM, _ []string) error {
		reply, err := jvm.Control(ctx, control.Request{Command: control.Status})
		if errors.Is(err, attach.ErrNoAgent) {
			return printAgent(cmd, *format, jvm, nil)
		} else if err != nil {
			return err
		}
		return printAgent(cmd, *format, jvm, &reply)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return showOne(cmd, args)
		}
		return listJVMs(cmd, *format)
	}
	return cmd
}

// jvmState is a JVM, and its agent's reply if it was asked.
type jvmState struct {
	attach.Summary
	reply    *control.Reply
	hostFile string
}

func (s jvmState) agent() string {
	switch {
	case !s.HasAgent:
		return "none"
	case s.reply == nil:
		return "loaded"
	case s.reply.Active:
		return "active"
	}
	return "detached"
}

var jvmColumns = []table.Column[jvmState]{
	{Key: "pid", Title: "PID", Value: func(s jvmState) any { return s.PID }},
	{Key: "user", Title: "USER", Value: func(s jvmState) any { return s.User }},
	{Key: "jdk", Title: "JDK", Value: func(s jvmState) any { return s.Version }},
	{Key: "container", Value: func(s jvmState) any { return s.Contained }},
	{Title: "WHERE", Value: func(s jvmState) any {
		if s.Contained {
			return "container"
		}
		return "here"
	}},
	{Key: "agent", Title: "AGENT", Value: func(s jvmState) any { return s.agent() }},
	{Key: "main", Title: "MAIN", Value: func(s jvmState) any { return s.Main }},
}

var agentColumns = []table.Column[jvmState]{
	agentColumn("engine", func(s jvmState) any { return s.reply.Engine }),
	agentColumn("collector", func(s jvmState) any { return s.reply.Collector }),
	agentColumn("options", func(s jvmState) any { return s.reply.Options }),
	agentColumn("file", func(s jvmState) any { return s.reply.File }),
	agentColumn("file_from_here", func(s jvmState) any { return s.hostFile }),
	agentColumn("snapshots", func(s jvmState) any { return table.Count(s.reply.Snapshots) }),
	agentColumn("last_snapshot", func(s jvmState) any { return s.reply.LastSnapshot }),
	agentColumn("dropped", func(s jvmState) any { return table.Count(s.reply.Dropped) }),
	agentColumn("abandoned", func(s jvmState) any { return table.Count(s.reply.Abandoned) }),
	agentColumn("dropped_log_lines", func(s jvmState) any { return table.Count(s.reply.DroppedLogLines) }),
	agentColumn("graphs", func(s jvmState) any { return table.Count(s.reply.Graphs) }),
	agentColumn("skipped_graphs", func(s jvmState) any { return table.Count(s.reply.SkippedGraphs) }),
}

// agentColumn has no value unless the reply describes an agent that runs, or has just been stopped.
func agentColumn(key string, value func(jvmState) any) table.Column[jvmState] {
	return table.Column[jvmState]{Key: key, Value: func(s jvmState) any {
		if s.reply == nil || s.reply.Engine == "" {
			return nil
		}
		return value(s)
	}}
}

func listJVMs(cmd *cobra.Command, format string) error {
	jvms, denied, err := attach.List()
	if err != nil {
		return err
	}
	rows := make([]jvmState, len(jvms))
	for i, jvm := range jvms {
		rows[i].Summary = jvm
	}
	if denied > 0 {
		defer warnf(cmd, "%d more belong to other users; run as root to see them", denied)
	}
	if len(rows) == 0 && format == table.Plain {
		return remarkf(cmd, format, "no JVM is visible from here")
	}
	return printRows(cmd, format, nil, jvmColumns, rows)
}

// printAgent prints one JVM's state: for people, a line for each value that it has.
func printAgent(cmd *cobra.Command, format string, jvm *attach.JVM, reply *control.Reply) error {
	state := jvmState{Summary: jvm.Summary(), reply: reply}
	if reply != nil {
		state.hostFile = jvm.HostPath(reply.File)
		if reply.Notice != "" {
			warnf(cmd, "%s", reply.Notice)
		}
	}
	columns := slices.Concat(jvmColumns, agentColumns)
	if format != table.Plain {
		return printRows(cmd, format, nil, columns, []jvmState{state})
	}
	var text strings.Builder
	for _, column := range columns {
		value := column.Value(state)
		if when, ok := value.(time.Time); ok && !when.IsZero() {
			value = when.Local().Format(time.DateTime)
		} else if ok {
			continue
		}
		repeatsFile := column.Key == "file_from_here" && !state.Contained
		if column.Key != "" && value != nil && value != "" && value != false && !repeatsFile {
			fmt.Fprintf(&text, "%-17s %s\n", strings.ReplaceAll(column.Key, "_", " "), javaname.Printable(fmt.Sprint(value)))
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text.String())
	return err
}
