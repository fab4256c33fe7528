package agent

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

	"github.com/heaptap/heaptap/snapshot"
)

// Light records are written together, which lets them compress.
const (
	batchSize  = 1024
	batchDelay = 2 * time.Second
)

var errClosed = errors.New("the agent has stopped")

// sink writes a session's records. Its methods block while the session starts and while the disk
// does, so an engine calls them from its own goroutines.
type sink struct {
	session *session

	// These are read without mu, so that a stuck disk does not block `heaptap status`.
	path      atomic.Pointer[string]
	latest    atomic.Pointer[progress]
	dropped   atomic.Uint64
	writeTime atomic.Int64
	recent    recentCollections

	mu      sync.Mutex
	writer  *snapshot.Writer // nil before the first record
	batch   []snapshot.Collection
	failing bool
	closed  bool
	alerts  alerts
}

// progress is the state after a snapshot has arrived.
type progress struct {
	began      time.Time // when its collection did
	arrived    time.Time
	err        error // why it was not written
	written    uint64
	newest     time.Time // of those that were written
	superseded chan struct{}
}

func newSink(s *session) (*sink, error) {
	path := s.path(s.options().File)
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
	k := &sink{session: s}
	k.path.Store(&path)
	k.latest.Store(&progress{superseded: make(chan struct{})})
	return k, nil
}

func (k *sink) file() string { return *k.path.Load() }

func (k *sink) progress() *progress { return k.latest.Load() }

func (k *sink) stats() snapshot.AgentStats {
	stats := k.session.engine.stats()
	stats.WriteTime += time.Duration(k.writeTime.Load())
	stats.Dropped += k.dropped.Load()
	return stats
}

// snapshot completes a snapshot and returns once it is in the file or lost. It keeps none of its slices.
func (k *sink) snapshot(s *snapshot.Snapshot) {
	<-k.session.started
	for _, f := range k.session.features {
		f.contribute(s)
	}
	k.recent.add(s.Collection)
	s.Agent = k.stats()

	k.mu.Lock()
	defer k.mu.Unlock()
	k.writeBatch()
	err := k.write(1, func(w *snapshot.Writer) error { return w.WriteSnapshot(s) })

	before := k.progress()
	after := &progress{
		began: s.Time.Add(-s.Duration), arrived: time.Now(), err: err,
		written: before.written, newest: before.newest, superseded: make(chan struct{}),
	}
	if err == nil {
		after.written++
		after.newest = s.Time
	}
	defer close(before.superseded)
	k.latest.Store(after)
	if k.closed {
		return
	}
	settings := k.session.options()
	if line := k.alerts.topLine(s, settings.Top); line != "" {
		logf("%s", line)
	}
	for _, a := range k.alerts.check(s, settings, k.session.header.MaxHeap) {
		k.session.raise(a)
	}
}

// collection takes the light record of a collection that gave no snapshot.
func (k *sink) collection(c snapshot.Collection) {
	<-k.session.started
	k.recent.add(c)
	k.mu.Lock()
	defer k.mu.Unlock()
	switch k.batch = append(k.batch, c); len(k.batch) {
	case 1:
		spawn(func() {
			time.Sleep(batchDelay)
			k.flush()
		})
	case batchSize:
		k.writeBatch()
	}
}

// window writes the totals of an allocation window. Unlike the others, it may be called while
// the session starts.
func (k *sink) window(totals *snapshot.Window) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_ = k.write(1, func(w *snapshot.Writer) error { return w.WriteWindow(totals) })
}

func (k *sink) flush() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.writeBatch()
}

// copyRecent copies the newest records, as one file.
func (k *sink) copyRecent(to io.Writer) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writeBatch(); k.writer == nil {
		return nil
	}
	return k.writer.CopyRecent(to)
}

func (k *sink) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.writeBatch()
	if k.writer != nil && !k.closed {
		if err := k.writer.Close(); err != nil {
			logf("cannot close %s: %v", k.file(), err)
		}
	}
	k.closed = true
}

func (k *sink) writeBatch() {
	if len(k.batch) > 0 {
		_ = k.write(len(k.batch), func(w *snapshot.Writer) error { return w.WriteCollections(k.batch) })
		k.batch = k.batch[:0]
	}
}

// write counts the records as dropped if it fails, and warns at the first of a run of failures.
func (k *sink) write(records int, write func(*snapshot.Writer) error) error {
	if k.closed {
		return errClosed
	}
	start := time.Now()
	defer func() { k.writeTime.Add(int64(time.Since(start))) }()

	if k.writer == nil {
		k.open(k.file())
	}
	err := write(k.writer)
	if isTaken(err) {
		err = k.writeElsewhere(err, write)
	}
	if err != nil {
		k.dropped.Add(uint64(records))
		err = fmt.Errorf("cannot write %s: %w", k.file(), err)
		if !k.failing {
			logf("%v; records are dropped until there is room again", err)
		}
	}
	k.failing = err != nil
	return err
}

func (k *sink) open(path string) {
	k.path.Store(&path)
	k.writer = snapshot.NewWriter(path, k.session.header, int64(k.session.options().MaxSize))
}

// maxOtherFiles bounds the search for a free name. Containers that share a volume all have PID 1.
const maxOtherFiles = 1000

func isTaken(err error) bool {
	return errors.Is(err, snapshot.ErrLocked) || errors.Is(err, snapshot.ErrForeign)
}

// writeElsewhere moves on to the first free name of app-PID.htap, app-PID-2.htap and so on.
func (k *sink) writeElsewhere(cause error, write func(*snapshot.Writer) error) error {
	wanted := k.session.path(k.session.options().File)
	extension := filepath.Ext(wanted)
	stem := fmt.Sprintf("%s-%d", strings.TrimSuffix(wanted, extension), os.Getpid())
	err := cause
	for n := 1; n <= maxOtherFiles && isTaken(err); n++ {
		_ = k.writer.Close()
		if n == 1 {
			k.open(stem + extension)
		} else {
			k.open(fmt.Sprintf("%s-%d%s", stem, n, extension))
		}
		err = write(k.writer)
	}
	logf("writing to %s instead: %v", k.file(), cause)
	return err
}
