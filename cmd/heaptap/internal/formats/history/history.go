// Package history opens whatever a user names as a heap history, and says what to do if it cannot.
package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/heapstats"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// Open opens a snapshot file or rotated set, an OutOfMemoryError archive or a HeapStats file.
// For anything else the error matches snapshot.ErrForeign.
func Open(path string) (*snapshot.History, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, folderError(path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w but a pipe or device; save its content to a file, and name that", path, snapshot.ErrForeign)
	}
	h, err := snapshot.Open(path)
	if errors.Is(err, snapshot.ErrForeign) {
		if imported, importErr := heapstats.Open(path); !errors.Is(importErr, snapshot.ErrForeign) {
			return imported, importErr
		}
	}
	switch {
	case errors.Is(err, snapshot.ErrForeign):
		return nil, fmt.Errorf("%w; name the agent's .htap file (uncompressed), its OutOfMemoryError archive or a HeapStats snapshot file", err)
	case errors.Is(err, fs.ErrNotExist) && slices.Contains([]string{graph.Extension, ".hprof", ".gz"}, filepath.Ext(path)):
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist) // the advice below is about snapshot files
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; the agent creates its file at the first garbage collection or after a minute, and a relative name starts at the JVM's folder: `heaptap status PID` shows the path", path, fs.ErrNotExist)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; the agent's files belong to the JVM's user, so run heaptap as that user or as root", err)
	}
	return h, err
}

func folderError(path string) error {
	if names, _ := fs.Glob(os.DirFS(path), "*.htap"); len(names) > 0 {
		return fmt.Errorf("%s is a folder; name one of its files, such as %s", path, filepath.Join(path, names[0]))
	}
	return fmt.Errorf("%s is a folder, and has no .htap file; name a snapshot file", path)
}
