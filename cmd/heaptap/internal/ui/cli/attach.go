package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/options"
)

func newAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach PID [OPTIONS]",
		Short: "Start the agent in a running JVM",
		Long: `Start the agent in a running JVM. Run it as the JVM's user or as root; the JVM may be in a container.
OPTIONS are key=value pairs, as after -agentpath. Paths in them are as the JVM sees its file system,
and relative ones start at its working directory.

Options:
` + describeOptions(true),
		Example: "  heaptap attach 4242\n  heaptap attach 4242 file=/var/log/app/heap.htap,interval=5m",
		Args:    cobra.MinimumNArgs(1),
	}
	library, format := addLibraryFlag(cmd), addFormatFlag(cmd)
	cmd.RunE = onJVM(cmd, time.Minute, func(ctx context.Context, jvm *attach.JVM, args []string) error {
		text, err := joinOptions(args)
		if err != nil {
			return err
		}
		reply, err := jvm.Attach(ctx, *library, text)
		if err != nil {
			return err
		}
		return printAgent(cmd, *format, jvm, &reply)
	})
	return cmd
}

func newSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set PID OPTIONS",
		Short:   "Change options of the agent in a running JVM",
		Long:    "Change options of the agent in a running JVM. The others keep their values.\n\nOptions:\n" + describeOptions(false),
		Example: "  heaptap set 4242 refs=exact,interval=1m",
		Args:    cobra.MinimumNArgs(2),
	}
	format := addFormatFlag(cmd)
	cmd.RunE = onJVM(cmd, time.Minute, func(ctx context.Context, jvm *attach.JVM, args []string) error {
		text, err := joinOptions(args)
		if err != nil {
			return err
		}
		reply, err := jvm.Control(ctx, control.Request{Command: control.Set, Options: text})
		if err != nil {
			return err
		}
		return printAgent(cmd, *format, jvm, &reply)
	})
	return cmd
}

func newDetachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detach PID",
		Short: "Stop the agent in a running JVM",
		Long: `Stop the agent in a running JVM: restore everything that it hooked, and close its file.
The library stays loaded and idle, and a later attach starts it again.`,
		Example: "  heaptap detach 4242",
		Args:    cobra.ExactArgs(1),
	}
	format := addFormatFlag(cmd)
	cmd.RunE = onJVM(cmd, time.Minute, func(ctx context.Context, jvm *attach.JVM, _ []string) error {
		reply, err := jvm.Control(ctx, control.Request{Command: control.Detach})
		if err != nil {
			return err
		}
		return printAgent(cmd, *format, jvm, &reply)
	})
	return cmd
}

// joinOptions takes options apart by spaces as well as commas, and finds a typo before the JVM is touched.
func joinOptions(args []string) (string, error) {
	text := strings.Join(args, ",")
	return text, options.Check(text)
}
