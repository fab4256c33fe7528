package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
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
	return replaceFile(path, write)
}

func isStdout(path string) bool { return path == toStdout || path == os.Stdout.Name() }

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

func replaceFile(path string, write func(io.Writer) error) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".heaptap-*")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	} else if err != nil {
		return err
	}
	if err = errors.Join(write(temporary), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s was not written: %w", path, err), os.Remove(temporary.Name()))
	}
	return nil
}
