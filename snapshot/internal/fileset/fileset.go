// Package fileset keeps a snapshot file and its rotated files within a size cap: their names,
// the writer's lock, rotation and thinning, and the removal of earlier runs' sets.
package fileset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

const rotatedInfix = ".old-"

// SetPath returns the path under which a rotated file's set is written and opened.
// It returns any other path unchanged.
func SetPath(path string) string {
	set, _ := splitRotated(path)
	return set
}

func splitRotated(path string) (set string, number uint64) {
	if at := strings.LastIndex(path, rotatedInfix); at > 0 {
		number, err := strconv.ParseUint(path[at+len(rotatedInfix):], 10, 32)
		if err == nil && number > 0 && path == rotatedPath(path[:at], number) {
			return path[:at], number
		}
	}
	return path, 0
}

func rotatedPath(set string, number uint64) string {
	return fmt.Sprintf("%s%s%06d", set, rotatedInfix, number)
}

type rotatedFile struct {
	path   string
	number uint64

	// measure sets these.
	size        int64
	thinnedSize int64 // up to the end of its first snapshot, or else of its first reading, or 0
	time        int64 // of that record
}

// rotatedFiles lists the older files of a set, oldest first.
func rotatedFiles(set string) ([]rotatedFile, error) {
	folder, base := filepath.Split(set)
	entries, err := os.ReadDir(cmp.Or(folder, "."))
	if err != nil {
		return nil, err
	}
	var files []rotatedFile
	for _, entry := range entries {
		if name, number := splitRotated(entry.Name()); name == base && number > 0 && entry.Type().IsRegular() {
			files = append(files, rotatedFile{path: folder + entry.Name(), number: number})
		}
	}
	slices.SortFunc(files, func(a, b rotatedFile) int { return cmp.Compare(a.number, b.number) })
	return files, nil
}

// File is an open file of a set.
type File struct {
	File *os.File
	Info fs.FileInfo
}

// Open opens the files of a set, oldest first. It opens the current one before it lists the
// others, so that a rotation in between cannot hide a file.
func Open(path string) ([]File, error) {
	current, currentInfo, currentErr := OpenRegular(path)
	if currentErr != nil && !errors.Is(currentErr, fs.ErrNotExist) {
		return nil, currentErr
	}
	rotated, _ := rotatedFiles(path) // a file can be readable in a folder that cannot be listed
	var files []File
	var failed error
	for _, r := range rotated {
		file, info, err := OpenRegular(r.path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				failed = err
			}
			continue
		}
		files = append(files, File{file, info})
		if current != nil && os.SameFile(info, currentInfo) {
			failed = errors.Join(failed, current.Close())
			current = nil
		}
	}
	if current != nil {
		files = append(files, File{current, currentInfo})
	}
	if failed != nil {
		for _, f := range files {
			failed = errors.Join(failed, f.File.Close())
		}
		return nil, failed
	}
	if len(files) == 0 {
		return nil, currentErr
	}
	return files, nil
}

// OpenRegular does not hang on a named pipe, as os.Open does.
func OpenRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: %w, nor a regular file", path, wire.ErrForeign)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// StatIfNamed fails unless path still names file.
func StatIfNamed(file *os.File, path string) (fs.FileInfo, error) {
	opened, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(opened, named) {
		return nil, fs.ErrNotExist
	}
	return opened, nil
}
