// Package recorder writes a session's records to its snapshot file.
package recorder

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/snapshot"
)

// Light records are written together, which lets them compress.
const (
	batchSize  = 1024
	batchDelay = 2 * time.Second
)

// ErrClosed means that a record came after Close.
var ErrClosed = errors.New("the agent has stopped")

// Recorder writes records. Its methods block while the disk does, so no JVM thread should wait for them.
type Recorder struct {
	wanted   string // the path that the user asked for
	maxSize  int64
	header   snapshot.Header
	restarts snapshot.Restarts
	named    bool // wanted has no %p or %t

	// These are read without mu, so that a stuck disk does not block `heaptap status`.
	path      atomic.Pointer[string]
	latest    atomic.Pointer[Progress]
	dropped   atomic.Uint64
	writeTime atomic.Int64

	mu       sync.Mutex
	writer   *snapshot.Writer // nil before the first record
	batch    []snapshot.Collection
	failing  bool
	closed   bool
	warnings []string // for unlock to log
}

// Progress is the state after a snapshot has arrived.
type Progress struct {
	Began      time.Time // when its collection began
	Arrived    time.Time
	Err        error     // why it was not written
	Written    uint64    // snapshots, in all
	Newest     time.Time // the time of the newest that was written
	superseded chan struct{}
}

// Superseded is closed when the next snapshot has arrived.
func (p *Progress) Superseded() <-chan struct{} { return p.superseded }

// New returns a recorder for a path, or says why that cannot be written.
func New(path string, maxSize int64) (*Recorder, error) {
	// The file is made with its first record, which may be hours away: too late to learn of a typo.
	err := unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
	if errors.Is(err, os.ErrNotExist) {
		err = unix.Faccessat(unix.AT_FDCWD, filepath.Dir(path), unix.W_OK, unix.AT_EACCESS)
	} else if info, _ := os.Stat(path); info != nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; give option file a path in a folder that the JVM's user can write to", path, err)
	}
	r := &Recorder{wanted: path, maxSize: maxSize}
	r.path.Store(&path)
	r.latest.Store(&Progress{superseded: make(chan struct{})})
	return r, nil
}

// SetHeader describes the JVM. Call it before the first record.
func (r *Recorder) SetHeader(header snapshot.Header) { r.header = header }

// File returns the path in use, which differs from the one asked for if that was taken.
func (r *Recorder) File() string { return *r.path.Load() }

// Progress returns the state after the newest snapshot.
func (r *Recorder) Progress() *Progress { return r.latest.Load() }

// AddStats adds the recorder's cost and losses to an engine's.
func (r *Recorder) AddStats(stats snapshot.AgentStats) snapshot.AgentStats {
	stats.WriteTime += time.Duration(r.writeTime.Load())
	stats.Dropped += r.dropped.Load()
	return stats
}

// Snapshot returns once a snapshot is in the file or lost. It keeps none of its slices.
func (r *Recorder) Snapshot(s *snapshot.Snapshot) error {
	s.Agent = r.AddStats(s.Agent)
	r.mu.Lock()
	defer r.unlock()
	r.writeBatch()
	err := r.write(1, func(w *snapshot.Writer) error { return w.WriteSnapshot(s) })

	before := r.Progress()
	after := &Progress{
		Began: s.Began(), Arrived: time.Now(), Err: err,
		Written: before.Written, Newest: before.Newest, superseded: make(chan struct{}),
	}
	if err == nil {
		after.Written++
		after.Newest = s.Time
	}
	r.latest.Store(after)
	close(before.superseded)
	return err
}

// Collection takes the light record of a collection that gave no snapshot.
func (r *Recorder) Collection(c snapshot.Collection) {
	r.mu.Lock()
	defer r.unlock()
	switch r.batch = append(r.batch, c); len(r.batch) {
	case 1:
		guard.Go(func() {
			time.Sleep(batchDelay)
			r.Flush()
		})
	case batchSize:
		r.writeBatch()
	}
}

// Window writes the totals of an allocation window.
func (r *Recorder) Window(totals *snapshot.Window) {
	r.mu.Lock()
	defer r.unlock()
	_ = r.write(1, func(w *snapshot.Writer) error { return w.WriteWindow(totals) })
}

// Flush writes the light records that wait for their batch.
func (r *Recorder) Flush() {
	r.mu.Lock()
	defer r.unlock()
	r.writeBatch()
}

// CopyRecent copies the newest records, as one file.
func (r *Recorder) CopyRecent(to io.Writer) error {
	r.mu.Lock()
	defer r.unlock()
	if r.writeBatch(); r.writer == nil {
		return nil
	}
	return r.writer.CopyRecent(to)
}

// Close writes what is pending. Later records are refused.
func (r *Recorder) Close() {
	r.mu.Lock()
	defer r.unlock()
	r.writeBatch()
	if r.writer != nil && !r.closed {
		if err := r.writer.Close(); err != nil {
			r.warnf("cannot close %s: %v", r.File(), err)
		}
	}
	r.closed = true
}

// warnf keeps a line for unlock, so that no record waits for the log.
func (r *Recorder) warnf(format string, arguments ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, arguments...))
}

// unlock releases mu, and then logs the warnings.
func (r *Recorder) unlock() {
	warnings := r.warnings
	r.warnings = nil
	r.mu.Unlock()
	for _, warning := range warnings {
		log.Printf("%s", warning)
	}
}

func (r *Recorder) writeBatch() {
	if len(r.batch) > 0 {
		_ = r.write(len(r.batch), func(w *snapshot.Writer) error { return w.WriteCollections(r.batch) })
		r.batch = r.batch[:0]
	}
}

// write counts the records as dropped if it fails, and warns at the first of a run of failures.
func (r *Recorder) write(records int, write func(*snapshot.Writer) error) error {
	if r.closed {
		return ErrClosed
	}
	start := time.Now()
	defer func() { r.writeTime.Add(int64(time.Since(start))) }()

	if r.writer == nil {
		r.open(r.File())
	}
	err := write(r.writer)
	if isTaken(err) {
		err = r.writeElsewhere(err, write)
	}
	if err != nil {
		r.writer.PublishDropped(r.dropped.Add(uint64(records)))
		err = fmt.Errorf("cannot write %s: %w", r.File(), err)
		if !r.failing {
			r.warnf("%v; records are dropped until there is room again", err)
		}
	}
	r.failing = err != nil
	return err
}

func (r *Recorder) open(path string) {
	r.path.Store(&path)
	r.writer = snapshot.NewWriter(path, r.header, r.maxSize)
	if !r.named || path != r.wanted {
		r.writer.SpanRestarts(r.restarts)
	}
}

// maxOtherFiles bounds the search for a free name. Containers that share a volume all have PID 1.
const maxOtherFiles = 1000

func isTaken(err error) bool {
	return errors.Is(err, snapshot.ErrLocked) || errors.Is(err, snapshot.ErrForeign)
}

// writeElsewhere moves on to the first free name of app-PID.htap, app-PID-2.htap and so on.
func (r *Recorder) writeElsewhere(cause error, write func(*snapshot.Writer) error) error {
	extension := filepath.Ext(r.wanted)
	stem := fmt.Sprintf("%s-%d", strings.TrimSuffix(r.wanted, extension), os.Getpid())
	err := cause
	for n := 1; n <= maxOtherFiles && isTaken(err); n++ {
		_ = r.writer.Close()
		if n == 1 {
			r.open(stem + extension)
		} else {
			r.open(fmt.Sprintf("%s-%d%s", stem, n, extension))
		}
		err = write(r.writer)
	}
	r.warnf("writing to %s instead: %v", r.File(), cause)
	return err
}
