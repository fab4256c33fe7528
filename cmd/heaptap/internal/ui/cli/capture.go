package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/limits"
)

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
		path = defaultGraphName(jvm.PID, time.Now())
	}
	taken, err := f.capture(ctx, cmd, jvm, path)
	return path, taken, err
}

// capture writes a JVM's graph to a file, which appears only when it is whole. Its error is
// attach.ErrCannotTrace where the agent can never trace that JVM.
func (f captureFlags) capture(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM, path string) (taken control.GraphReply, err error) {
	var request control.GraphRequest
	if existing, err := os.Stat(path); !isStdout(path) && (err != nil || existing.Mode().IsRegular()) {
		request = requestWithin(filepath.Dir(path))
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

// defaultGraphName names a graph in the current folder.
func defaultGraphName(pid int, taken time.Time) string {
	return fmt.Sprintf("heaptap-%d-%s%s", pid, taken.Format("20060102-150405.000"), graph.Extension)
}

// requestWithin asks for a graph that fits in a folder.
func requestWithin(folder string) control.GraphRequest {
	room, inMemory, err := limits.Disk(folder)
	if err != nil { // creating the file fails too, with a better message
		return control.GraphRequest{}
	}
	return control.GraphRequest{Room: max(room, 1), InMemory: inMemory}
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
