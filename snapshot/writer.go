package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
)

// Writer appends the records of one process to a file, which it creates with the first record
// and keeps locked. After an error the record is lost, but the file is valid and the Writer can
// be used again. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	path    string
	budget  budget
	encoder *Encoder
	file    *os.File
	size    int64 // of the file, after the last whole record
	closed  bool
}

// NewWriter returns a Writer that appends to path. It moves older records to files beside path,
// and thins those out so that all together stay within maxBytes. If that is 0, there is no limit.
func NewWriter(path string, header Header, maxBytes int64) *Writer {
	w := &Writer{path: path, budget: budget{total: maxBytes}}
	w.encoder = NewEncoder(appender{w}, header)
	return w
}

// WriteSnapshot is like [Encoder.WriteSnapshot].
func (w *Writer) WriteSnapshot(s *Snapshot) error {
	return w.write(func() error { return w.encoder.WriteSnapshot(s) })
}

// WriteCollections is like [Encoder.WriteCollections].
func (w *Writer) WriteCollections(batch []Collection) error {
	if len(batch) == 0 {
		return nil
	}
	return w.write(func() error { return w.encoder.WriteCollections(batch) })
}

// WriteWindow is like [Encoder.WriteWindow].
func (w *Writer) WriteWindow(window *Window) error {
	return w.write(func() error { return w.encoder.WriteWindow(window) })
}

// WriteReading is like [Encoder.WriteReading].
func (w *Writer) WriteReading(r *Reading) error {
	return w.write(func() error { return w.encoder.WriteReading(r) })
}

// WriteOutOfMemory is like [Encoder.WriteOutOfMemory].
func (w *Writer) WriteOutOfMemory(event OutOfMemory) error {
	return w.write(func() error { return w.encoder.WriteOutOfMemory(event) })
}

// WriteExit is like [Encoder.WriteExit].
func (w *Writer) WriteExit(event Exit) error {
	return w.write(func() error { return w.encoder.WriteExit(event) })
}

// errFileFull asks for the record to be encoded again, as the first of a new file.
var errFileFull = errors.New("the file is due for rotation")

func (w *Writer) write(encode func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return &fs.PathError{Op: "write", Path: w.path, Err: fs.ErrClosed}
	}
	if err := w.ensureOpen(); err != nil {
		return err
	}
	err := encode()
	if errors.Is(err, errFileFull) {
		if err = w.rotate(); err == nil {
			err = encode()
		}
	}
	return err
}

// appender is the Encoder's destination: it appends a whole record or nothing.
type appender struct{ *Writer }

func (w appender) Write(record []byte) (int, error) {
	size := int64(len(record))
	if w.size == 0 {
		if err := w.budget.makeRoom(w.path, size); err != nil {
			return 0, err
		}
	} else if !w.budget.admits(w.size, size, recordType(record[typeAt])) {
		return 0, errFileFull
	}
	if _, err := w.file.Write(record); err != nil {
		if errors.Is(err, syscall.EFBIG) && w.size > 0 {
			w.budget.systemLimit = w.size
		}
		// If this fails too, ensureOpen sees the wrong size, and readers skip the torn record.
		_ = w.file.Truncate(w.size)
		return 0, err
	}
	w.size += size
	return len(record), nil
}

// ensureOpen opens the file at first, and again after somebody has removed or truncated it.
func (w *Writer) ensureOpen() error {
	if w.file != nil {
		if info, err := statIfNamed(w.file, w.path); err == nil && info.Size() == w.size {
			return nil
		}
		_ = w.release() // what it holds is no longer ours to save
	}
	file, err := os.OpenFile(w.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := claim(file, w.path)
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", w.path, err), file.Close())
	}
	w.file, w.size = file, size
	w.encoder.restart()
	return nil
}

// claim locks file, checks that it is ours to append to, and returns its size.
func claim(file *os.File, path string) (int64, error) {
	if err := lock(file); err != nil {
		return 0, err
	}
	info, err := statIfNamed(file, path)
	if err != nil {
		return 0, ErrLocked // its writer rotated it between our open and our lock
	}
	if !info.Mode().IsRegular() {
		return 0, errors.New("not a regular file")
	}
	start := make([]byte, len(magic))
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if !strings.HasPrefix(magic, string(start[:n])) {
		return 0, fmt.Errorf("%w, so it is left as it is", ErrForeign)
	}
	return info.Size(), nil
}

// statIfNamed fails unless path still names file.
func statIfNamed(file *os.File, path string) (fs.FileInfo, error) {
	opened, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(opened, named) {
		return nil, fs.ErrNotExist
	}
	return opened, nil
}

func (w *Writer) release() error {
	file := w.file
	w.file = nil
	return file.Close()
}

// Sync waits until what was written is on stable storage.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return nil
	}
	return w.file.Sync()
}

// CopyRecent copies the newest rotated file and the current one to dst, as one valid file.
func (w *Writer) CopyRecent(dst io.Writer) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	rotated, err := rotatedFiles(w.path)
	if err != nil {
		return err
	}
	if len(rotated) > 0 {
		file, err := os.Open(rotated[len(rotated)-1].path)
		if err != nil {
			return err
		}
		_, err = io.Copy(dst, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	if w.file != nil {
		_, err = io.Copy(dst, io.NewSectionReader(w.file, 0, w.size))
	}
	return err
}

// Close closes and unlocks the file.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.file == nil {
		return nil
	}
	return w.release()
}
