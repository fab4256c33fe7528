package hook

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
)

const queueSize = 4096

// collectionQueue carries collections from GC threads, which hold the engine's lock, to one goroutine.
type collectionQueue struct {
	ring          [queueSize]Collection
	written, read atomic.Uint64
	dropped       atomic.Uint64
	eventfd       int
	events        *os.File // the same, in Go's poller, where waiting holds no thread
}

func (q *collectionQueue) open() (err error) {
	if q.eventfd, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return fmt.Errorf("making an eventfd: %w", err)
	}
	q.events = os.NewFile(uintptr(q.eventfd), "collections")
	// This fails unless the poller has taken the file, and then wait would never block.
	return q.events.SetReadDeadline(time.Time{})
}

// push returns how many collections must have been read for this one to be, or 0 if it was dropped.
//
//go:nosplit
func (q *collectionQueue) push(c *Collection) (position uint64) {
	written := q.written.Load()
	waiting := written - q.read.Load()
	if waiting < queueSize {
		q.ring[written%queueSize] = *c
		position = q.written.Add(1)
	} else {
		q.dropped.Add(1)
	}
	// Waking a thread would lengthen a young pause, and its record can wait for the next poll.
	if c.Kind != Young || waiting == queueSize/4 {
		mem.Signal(q.eventfd)
	}
	return position
}

// longestWaitForReader is the most that a collection is held for its snapshot to reach the disk.
const longestWaitForReader = 20 * time.Millisecond

// awaitReader waits for a position to have been read. The caller must not hold the engine's lock.
//
//go:nosplit
func (q *collectionQueue) awaitReader(position uint64) {
	deadline := mem.Monotonic.Now() + int64(longestWaitForReader)
	for q.read.Load() < position && mem.Monotonic.Now() < deadline {
		mem.Yield()
	}
}

func (q *collectionQueue) wait(timeout time.Duration) {
	// The only error that either can give is the deadline's.
	_ = q.events.SetReadDeadline(time.Now().Add(timeout))
	_, _ = q.events.Read(make([]byte, 8))
}

func (q *collectionQueue) drain(receive func(*Collection)) {
	for end := q.written.Load(); q.read.Load() < end; q.read.Add(1) {
		receive(&q.ring[q.read.Load()%queueSize])
	}
}
