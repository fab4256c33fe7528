package fileset

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// ErrFileFull asks for a Rotate, and for the record to be encoded again as the first of the new file.
var ErrFileFull = errors.New("the file is due for rotation")

// Appender writes whole records to the current file of a set, which it keeps locked.
type Appender struct {
	// Allowance, if it is set, lowers the cap before each new file. It is told how many bytes the set needs by now.
	Allowance func(maxBytes, needed int64) int64

	path     string
	maxBytes int64
	budget   budget
	file     *os.File
	size     int64 // of the file, after the last whole record
	hasRoom  bool  // room has been made for the file
}

// NewAppender opens nothing yet. If maxBytes is 0, the set has no cap.
func NewAppender(path string, maxBytes int64) *Appender {
	return &Appender{path: path, maxBytes: maxBytes}
}

// Open opens the file at first, and again after somebody has removed or truncated it.
// It reports whether it did, since the next record must then depend on no earlier one.
func (a *Appender) Open() (opened bool, err error) {
	if a.file != nil {
		if info, err := StatIfNamed(a.file, a.path); err == nil && info.Size() == a.size {
			return false, nil
		}
		_ = a.Close() // the records in that file are gone already
	}
	file, err := os.OpenFile(a.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	size, err := claim(file, a.path)
	if err != nil {
		return false, errors.Join(fmt.Errorf("%s: %w", a.path, err), file.Close())
	}
	a.file, a.size, a.hasRoom = file, size, false
	return true, nil
}

// claim locks file, checks that it is ours to append to, and returns its size.
func claim(file *os.File, path string) (int64, error) {
	if err := lock(file); err != nil {
		return 0, err
	}
	info, err := StatIfNamed(file, path)
	if err != nil {
		return 0, ErrLocked // its writer rotated it between our open and our lock
	}
	if !info.Mode().IsRegular() {
		return 0, errors.New("not a regular file")
	}
	start := make([]byte, len(wire.Magic))
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if string(start[:n]) != wire.Magic[:n] {
		return 0, fmt.Errorf("%w, so it is left as it is", wire.ErrForeign)
	}
	return info.Size(), nil
}

// Write appends a whole record or nothing.
func (a *Appender) Write(record []byte) (int, error) {
	size := int64(len(record))
	if a.size == 0 || !a.hasRoom {
		if err := a.makeRoom(size); err != nil {
			return 0, err
		}
		a.hasRoom = true
	}
	if a.size > 0 && !a.budget.admits(a.size, size, wire.TypeOf(record)) {
		return 0, ErrFileFull
	}
	if _, err := a.file.Write(record); err != nil {
		if errors.Is(err, syscall.EFBIG) && a.size > 0 {
			a.budget.systemLimit = a.size
		}
		// If this fails too, Open sees the wrong size, and readers skip the torn record.
		_ = a.file.Truncate(a.size)
		return 0, err
	}
	a.size += size
	return len(record), nil
}

func (a *Appender) makeRoom(firstSize int64) error {
	if a.maxBytes == 0 {
		return nil
	}
	if firstSize > a.maxBytes {
		return fmt.Errorf("%s: one record of %d bytes exceeds the size cap of %d; raise the cap", a.path, firstSize, a.maxBytes)
	}
	files, err := measuredFiles(a.path)
	if err != nil {
		return err
	}
	a.budget.total = a.maxBytes
	if a.Allowance != nil {
		needed := a.size + firstSize
		for _, f := range files {
			needed += f.size
		}
		// However little the other runs leave, this one has room for a few snapshots.
		a.budget.total = min(max(a.Allowance(a.maxBytes, needed), firstRecordsPerFile*firstSize), a.maxBytes)
	}
	return a.budget.makeRoom(files, firstSize)
}

// Rotate renames the file while it is still locked, and opens a new one.
func (a *Appender) Rotate() error {
	files, err := rotatedFiles(a.path)
	if err != nil {
		return err
	}
	number := uint64(1)
	if len(files) > 0 {
		number = files[len(files)-1].number + 1
	}
	if err := os.Rename(a.path, rotatedPath(a.path, number)); err != nil {
		return err
	}
	old := a.file
	a.file = nil
	_, err = a.Open()
	return errors.Join(err, old.Close())
}

// CopyThinned copies the set to dst as one valid file: the current file and the newest rotated
// one in full, and of each older one what thinning keeps.
func (a *Appender) CopyThinned(dst io.Writer) error {
	files, err := measuredFiles(a.path)
	if err != nil {
		return err
	}
	for i, f := range files {
		size := f.thinnedSize
		if i == len(files)-1 {
			size = f.size
		}
		if err := copyStart(dst, f.path, size); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if a.file != nil {
		_, err = io.Copy(dst, io.NewSectionReader(a.file, 0, a.size))
	}
	return err
}

func copyStart(dst io.Writer, path string, size int64) error {
	file, _, err := OpenRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(dst, io.LimitReader(file, size))
	return err
}

// Close closes and unlocks the file.
func (a *Appender) Close() error {
	if a.file == nil {
		return nil
	}
	file := a.file
	a.file = nil
	return file.Close()
}
