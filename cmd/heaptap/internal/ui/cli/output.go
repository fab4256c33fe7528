package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
)

// toStdout is the output path that means standard output.
const toStdout = "-"

// writeOutput has write produce the file at path, which appears whole or not at all.
// It never replaces the input file, or any other history, graph or heap dump.
func writeOutput(cmd *cobra.Command, path, input string, write func(io.Writer) error) error {
	if isStdout(path) {
		return write(cmd.OutOrStdout())
	}
	if err := refuseToOverwrite(path, input); err != nil {
		return err
	}
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() { // such as a pipe
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(write(file), file.Close())
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return replaceFile(cmd.Context(), path, write)
}

func isStdout(path string) bool { return path == toStdout || path == os.Stdout.Name() }

// isTerminal reports whether an output path means standard output, and that is a terminal.
func isTerminal(cmd *cobra.Command, path string) bool {
	return isStdout(path) && table.IsTerminal(cmd.OutOrStdout())
}

// refuseToOverwrite is writeOutput's check, for a command that should not find out after long work.
func refuseToOverwrite(path, input string) error {
	const remedy = "would be overwritten; give -o another name, or remove it first"
	existing, _ := os.Stat(path)
	in, _ := os.Stat(input)
	switch {
	case existing == nil || isStdout(path):
	case existing.IsDir():
		return fmt.Errorf("%s is a folder; give -o the name of a file", path)
	case !existing.Mode().IsRegular():
	case graphs.Is(path):
		return fmt.Errorf("%s holds a graph or heap dump and %s", path, remedy)
	case os.SameFile(in, existing), existing.Size() > 0 && isHistory(path):
		return fmt.Errorf("%s holds snapshots and %s", path, remedy)
	}
	return nil
}

func isHistory(path string) bool {
	h, err := history.Open(path)
	return err == nil && h.Close() == nil
}

// replaceFile writes under a hidden name and then renames. If ctx can be cancelled, a signal
// is the caller's to handle, and must make write fail.
func replaceFile(ctx context.Context, path string, write func(io.Writer) error) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".heaptap-*")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	} else if err != nil {
		return err
	}
	if ctx.Done() == nil {
		defer removeAtSignal(temporary.Name())()
	}
	if err = errors.Join(write(temporary), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s was not written: %w", path, err), os.Remove(temporary.Name()))
	}
	return nil
}

// removeAtSignal removes a file before a signal ends the process, until stop is called.
func removeAtSignal(path string) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, heeded(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)...)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if s, received := <-signals; received {
			_ = os.Remove(path) // it may have been renamed
			signal.Stop(signals)
			_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-done
	}
}

// heeded leaves out the signals that the caller has had ignored, as nohup does. Go never counts SIGTERM among those.
func heeded(signals ...os.Signal) []os.Signal { return slices.DeleteFunc(signals, signal.Ignored) }
