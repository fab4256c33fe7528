package agent

/*
#include <stdbool.h>
#include <stddef.h>

void heaptap_find_dead(void *, void **, size_t, bool *);
void heaptap_delete_weak(void *, void **, size_t);
*/
import "C"

import (
	"math"
	"time"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/alloc/sites"
	"github.com/heaptap/heaptap/internal/mem"
)

// Every collection visits each weak reference, so the dead ones are not left until a snapshot.
const leastSweep = 2048

// sweeper asks the JVM which sampled objects have died. It keeps a thread attached, because
// attaching one allocates, and the snapshots that matter most come when the heap is full.
type sweeper struct {
	table    *sites.Table
	queue    *queue
	dueAt    int // the number of references that calls for a sweep; the queue guards it
	due      chan struct{}
	requests chan sweep
	stopping chan struct{}
	stopped  chan struct{}
}

// sweep follows a collection, which has judged the objects that were allocated before it began.
type sweep struct {
	began int64
	done  chan struct{}
}

func newSweeper(table *sites.Table) *sweeper {
	return &sweeper{
		table: table, dueAt: leastSweep, due: make(chan struct{}, 1), requests: make(chan sweep, 1),
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
}

func (s *sweeper) start(q *queue) error {
	s.queue = q
	attached := make(chan error, 2)
	spawn(func() {
		defer close(s.stopped)
		attached <- withThread(func(t *jvmti.Thread) error {
			attached <- nil
			s.run(t)
			return nil
		})
	})
	return <-attached
}

func (s *sweeper) run(t *jvmti.Thread) {
	for {
		select {
		case <-s.due:
			s.sweep(t, math.MinInt64)
		case request := <-s.requests:
			s.sweep(t, request.began)
			close(request.done)
		case <-s.stopping:
			if !exiting.Load() {
				s.queue.with(s.table.ForgetAll)
				s.deleteForgotten(t)
			}
			return
		}
	}
}

func (s *sweeper) sweep(t *jvmti.Thread, began int64) {
	var weak []uint64
	s.queue.with(func() { weak = s.table.Followed() })
	dead := make([]bool, len(weak))
	_, err := t.Call(uintptr(C.heaptap_find_dead), uintptr(t.JNIEnv()),
		uintptr(unsafe.Pointer(unsafe.SliceData(weak))), uintptr(len(weak)), uintptr(unsafe.Pointer(unsafe.SliceData(dead))))
	if err == nil {
		s.queue.with(func() { s.table.Judge(weak, dead, began) })
		s.deleteForgotten(t)
	}
}

func (s *sweeper) deleteForgotten(t *jvmti.Thread) {
	var weak []uint64
	s.queue.with(func() {
		weak = s.table.TakeForgotten()
		s.dueAt = max(leastSweep, s.table.References()*3/2)
	})
	_, _ = t.Call(uintptr(C.heaptap_delete_weak), uintptr(t.JNIEnv()), uintptr(unsafe.Pointer(unsafe.SliceData(weak))), uintptr(len(weak)))
}

// wakeIfDue is for the queue's receiver.
func (s *sweeper) wakeIfDue() {
	if s.table.References() >= s.dueAt {
		s.dueAt = math.MaxInt
		notify(s.due)
	}
}

// sweepAfter brings the live figures up to a collection. That has to wait for the end of the
// pause; until then they remain those of the collection before.
func (s *sweeper) sweepAfter(judgedBefore time.Time, patience time.Duration) {
	request := sweep{mem.Monotonic.Now() - int64(time.Since(judgedBefore)), make(chan struct{})}
	select {
	case s.requests <- request:
	default:
		return // an earlier request is still waiting
	}
	select {
	case <-request.done:
	case <-s.stopped:
	case <-time.After(patience):
	}
}

func (s *sweeper) stop() {
	close(s.stopping)
	<-s.stopped
}
