package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/limits"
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
		if isStdout(*output) && table.IsTerminal(cmd.OutOrStdout()) {
			return usageErrorf("a graph is binary; name a file with -o")
		}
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
		if isPID(args[0]) {
			return ofJVM(cmd, args)
		}
		return convertDump(cmd, args[0], *output)
	}
	return cmd
}

// captureFlags are the flags of a command that captures a graph.
type captureFlags struct {
	library           *string
	longPause, noFork *bool
}

func addCaptureFlags(cmd *cobra.Command) captureFlags {
	return captureFlags{
		library:   addLibraryFlag(cmd),
		longPause: cmd.Flags().Bool("pause", false, "allow a pause of over a second"),
		noFork:    cmd.Flags().Bool("no-fork", false, "trace in the pause, and start no process"),
	}
}

// captureAnywhere is capture, with the default for an empty path.
func (f captureFlags) captureAnywhere(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM, path string) (string, control.GraphReply, error) {
	if path == "" {
		if status, err := jvm.Control(ctx, control.Request{Command: control.Status}); err == nil && status.Active {
			taken, err := f.request(ctx, cmd, jvm, control.GraphRequest{}, nil)
			return jvm.HostPath(taken.File), taken, err
		}
		path = fmt.Sprintf("heaptap-%d-%s%s", jvm.PID, time.Now().Format("20060102-150405.000"), graph.Extension)
	}
	taken, err := f.capture(ctx, cmd, jvm, path)
	return path, taken, err
}

// capture writes a JVM's graph to a file, which appears only when it is whole. Its error is
// attach.ErrCannotTrace where the agent can never trace that JVM.
func (f captureFlags) capture(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM, path string) (taken control.GraphReply, err error) {
	var request control.GraphRequest
	if existing, err := os.Stat(path); !isStdout(path) && (err != nil || existing.Mode().IsRegular()) {
		// A folder that cannot be read fails below, with a better message.
		if room, inMemory, err := limits.Disk(filepath.Dir(path)); err == nil {
			request.Room, request.InMemory = max(room, 1), inMemory
		}
	}
	write := func(out io.Writer) (err error) {
		taken, err = f.request(ctx, cmd, jvm, request, out)
		return err
	}
	if isGraphFile(path) { // which a newer graph may replace, unlike a dump or a history
		err = replaceFile(ctx, path, write)
	} else {
		err = writeOutput(cmd, path, "", write)
	}
	return taken, err
}

func isGraphFile(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = graph.NewFile(file, info.Size())
	return err == nil
}

func (f captureFlags) request(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM, request control.GraphRequest, out io.Writer) (control.GraphReply, error) {
	request.LongPause, request.NoFork = *f.longPause, *f.noFork
	if line := startProgress(cmd, ""); line.terminal != nil {
		defer line.end()
		defer func(before func(string)) { jvm.Progress = before }(jvm.Progress)
		jvm.Progress = line.showText
	}
	taken, err := jvm.Graph(ctx, *f.library, request, out)
	if taken.TooLong && !request.LongPause {
		err = fmt.Errorf("%w; --pause allows that", err)
	}
	return taken, err
}

// showText is show for work that describes its own progress.
func (p *progress) showText(text string) {
	if time.Now().After(p.next) {
		fmt.Fprintf(p.terminal, "%s%.75s", eraseLine, javaname.Printable(text))
		p.shown = true
	}
}

func (f captureFlags) explain(taken control.GraphReply) string {
	switch {
	case taken.Forked:
		return fmt.Sprintf("Forked, as there was memory to spare: a child traced the heap in %s of CPU time, while the application ran on.", roundPause(taken.Trace))
	case *f.noFork:
		return "Traced in the pause, as --no-fork asks."
	}
	return "Traced in the pause, as " + taken.NoFork + "."
}

// roundPause spells a duration with two or three digits.
func roundPause(d time.Duration) string {
	switch milliseconds := d.Seconds() * 1000; {
	case milliseconds < 10:
		return fmt.Sprintf("%.1f ms", milliseconds)
	case milliseconds < 1000:
		return fmt.Sprintf("%.0f ms", milliseconds)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
