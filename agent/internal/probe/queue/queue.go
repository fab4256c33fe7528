package queue

// #include "queue.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/guard"
)

// Queue hands the records of a C queue to one function. That function must not call the JVM:
// JVM threads may be waiting for room.
type Queue struct {
	c       *C.heaptap_queue
	receive func(*Record)
	ended   chan struct{}
	closing atomic.Bool
	mu      sync.Mutex
	closed  bool
}

// Open starts to receive from a heaptap_queue.
func Open(cQueue unsafe.Pointer, receive func(*Record)) *Queue {
	c := (*C.heaptap_queue)(cQueue)
	q := &Queue{c: c, receive: receive, ended: make(chan struct{})}
	C.heaptap_set_open(c, true)
	guard.Go(func() {
		defer close(q.ended)
		bridge.Await(func() bool {
			for C.heaptap_has_batch(c) {
				q.With(func() {})
			}
			return q.closing.Load()
		})
	})
	return q
}

// With runs use once all that was queued has been received, and keeps the receiver out meanwhile.
func (q *Queue) With(use func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.drain()
	}
	use()
}

func (q *Queue) drain() {
	taken := C.heaptap_take(q.c)
	for record := range Records(unsafe.Slice((*byte)(unsafe.Pointer(taken.data)), taken.size)) {
		q.receive(record)
	}
}

// Lost returns how many records found the queue full.
func (q *Queue) Lost() uint64 { return atomic.LoadUint64((*uint64)(&q.c.lost)) }

// Close receives the last records. The C queue may then be opened again.
func (q *Queue) Close() {
	C.heaptap_set_open(q.c, false)
	q.closing.Store(true)
	C.heaptap_wake_go()
	<-q.ended
	q.With(func() {
		C.heaptap_free_buffers(q.c)
		q.closed = true
	})
}
