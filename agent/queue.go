package agent

// #include "queue.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/internal/capture"
)

// queue hands the records of a C queue to one function. That function must not call the JVM:
// JVM threads may be waiting for room.
type queue struct {
	c       *C.heaptap_queue
	receive func(*capture.Record)
	ended   chan struct{}
	mu      sync.Mutex
	closed  bool
}

func openQueue(c *C.heaptap_queue, receive func(*capture.Record)) *queue {
	q := &queue{c: c, receive: receive, ended: make(chan struct{})}
	C.heaptap_set_open(c, true)
	spawn(func() {
		defer close(q.ended)
		for C.heaptap_await(c) {
			q.with(func() {})
		}
	})
	return q
}

// with runs use once all that was queued has been received, and keeps the receiver out meanwhile.
func (q *queue) with(use func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.drain()
	}
	use()
}

func (q *queue) drain() {
	taken := C.heaptap_take(q.c)
	for record := range capture.Records(unsafe.Slice((*byte)(unsafe.Pointer(taken.data)), taken.size)) {
		q.receive(record)
	}
}

// lost returns how many records found the queue full.
func (q *queue) lost() uint64 { return atomic.LoadUint64((*uint64)(&q.c.lost)) }

// close receives the last records. The C queue may then be opened again.
func (q *queue) close() {
	C.heaptap_set_open(q.c, false)
	<-q.ended
	q.with(func() {
		C.heaptap_free_buffers(q.c)
		q.closed = true
	})
}
