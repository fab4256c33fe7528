package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
)

// toStdout is the output path that means standard output.
const toStdout = "-"

// writeOutput has write produce the file at path, which appears whole or not at all.
// It never replaces the input file or any other history.
func writeOutput(cmd *cobra.Command, path, input string, write func(io.Writer) error) error {
	if path == toStdout || path == os.Stdout.Name() {
		return write(cmd.OutOrStdout())
	}
	if existing, err := os.Stat(path); err == nil {
		if existing.IsDir() {
			return fmt.Errorf("%s is a folder; give -o the name of a file", path)
		}
		if !existing.Mode().IsRegular() { // such as a pipe
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(write(file), file.Close())
		}
		if in, err := os.Stat(input); err == nil && os.SameFile(in, existing) || existing.Size() > 0 && isHistory(path) {
			return fmt.Errorf("%s holds snapshots and would be overwritten; give -o another name, or remove it first", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return replaceFile(path, write)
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
