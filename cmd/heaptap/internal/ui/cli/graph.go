package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

func newGraphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph PID|DUMP",
		Short: "Save a heap's object graph, without its values",
		Long: `Save the object graph of a running JVM, or of an HPROF heap dump, plain or gzip. The file has the
names of classes, fields, methods and threads, and the lengths of arrays, but no field's value and
no array's contents.

Where memory and the collector allow, the JVM is forked, and pauses for milliseconds. Otherwise it
is traced in the pause. No collection is forced, and no agent is needed beforehand.`,
		Example: "  heaptap graph 4242\n  heaptap graph 4242 -o app.hgraph --pause\n  heaptap graph java_pid4711.hprof -o app.hgraph",
		Args:    cobra.ExactArgs(1),
	}
	flags := addCaptureFlags(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE` (default for a JVM: beside its snapshots, or else in this folder)")
	ofJVM := onJVM(cmd, 30*time.Minute, func(ctx context.Context, jvm *attach.JVM, _ []string) error {
		path, taken, err := flags.captureAnywhere(ctx, cmd, jvm, *output)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		if isStdout(path) {
			out = cmd.ErrOrStderr()
		}
		_, err = fmt.Fprintf(out, "%s: %s, %s objects; paused %s\n%s\n", javaname.Printable(path),
			table.Size(taken.Size), table.Count(taken.Objects), roundPause(taken.Pause), javaname.Printable(flags.explain(taken)))
		return err
	})
	cmd.ValidArgsFunction = nil // a file will do too
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isTerminal(cmd, *output) {
			return usageErrorf("a graph is binary; name a file with -o")
		}
		if isPID(args[0]) {
			return ofJVM(cmd, args)
		}
		return convertDump(cmd, args[0], *output)
	}
	return cmd
}
