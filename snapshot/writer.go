package snapshot

import (
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
)

// Writer appends the records of one process to a file, which it creates with the first record
// and keeps locked. After an error the record is lost, but the file is valid and the Writer can
// be used again. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	path    string
	files   *fileset.Appender
	encoder *Encoder
	closed  bool
}

// NewWriter returns a Writer that appends to path. It moves older records to files beside path,
// and thins those out so that all together stay within maxBytes. If that is 0, there is no limit.
func NewWriter(path string, header Header, maxBytes int64) *Writer {
	files := fileset.NewAppender(path, maxBytes)
	return &Writer{path: path, files: files, encoder: NewEncoder(files, header)}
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

func (w *Writer) write(encode func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return &fs.PathError{Op: "write", Path: w.path, Err: fs.ErrClosed}
	}
	if opened, err := w.files.Open(); err != nil {
		return err
	} else if opened {
		w.encoder.restart()
	}
	if err := encode(); !errors.Is(err, fileset.ErrFileFull) {
		return err
	}
	w.encoder.restart()
	if err := w.files.Rotate(); err != nil {
		return err
	}
	return encode()
}

// CopyRecent copies the newest records to dst, as one valid file. One snapshot of each older
// rotated file comes before them, which is enough to show a slow leak.
func (w *Writer) CopyRecent(dst io.Writer) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.files.CopyThinned(dst)
}

// PublishDropped lets readers know of lost records while the disk has no room for the count.
func (w *Writer) PublishDropped(count uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files.PublishCount(count)
}

// Close closes and unlocks the file.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.files.Close()
}

// SetPath returns the path under which a rotated file's set is written and opened.
// It returns any other path unchanged.
func SetPath(path string) string { return fileset.SetPath(path) }
