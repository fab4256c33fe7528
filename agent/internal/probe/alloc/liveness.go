package alloc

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

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/agent/internal/probe/sites"
	"github.com/heaptap/heaptap/internal/mem"
)

// Every collection visits each weak reference, so the dead ones are not left until a snapshot.
const leastReferences = 2048

// livenessChecker asks the JVM which sampled objects have died. It keeps a thread attached, because
// attaching one allocates, and the snapshots that matter most come when the heap is full.
type livenessChecker struct {
	table    *sites.Table
	queue    *queue.Queue
	dueAt    int // the number of references that calls for a check; the queue guards it
	due      chan struct{}
	requests chan checkRequest
	stopping chan struct{}
	stopped  chan struct{}
}

// checkRequest follows a collection, which has cleared the weak references to whatever garbage was
// allocated before it began.
type checkRequest struct {
	began int64
	done  chan struct{}
}

func newLivenessChecker(table *sites.Table) *livenessChecker {
	return &livenessChecker{
		table: table, dueAt: leastReferences, due: make(chan struct{}, 1), requests: make(chan checkRequest, 1),
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
}

func (l *livenessChecker) start(q *queue.Queue) error {
	l.queue = q
	attached := make(chan error, 2)
	guard.Go(func() {
		defer close(l.stopped)
		attached <- bridge.WithThread(func(t *jvmti.Thread) error {
			attached <- nil
			l.run(t)
			return nil
		})
	})
	return <-attached
}

func (l *livenessChecker) run(t *jvmti.Thread) {
	for {
		select {
		case <-l.due:
			l.check(t, math.MinInt64)
		case request := <-l.requests:
			l.check(t, request.began)
			close(request.done)
		case <-l.stopping:
			if !bridge.Exiting() {
				l.queue.With(l.table.ForgetAll)
				l.deleteForgotten(t)
			}
			return
		}
	}
}

func (l *livenessChecker) check(t *jvmti.Thread, began int64) {
	var weak []uint64
	l.queue.With(func() { weak = l.table.Followed() })
	dead := make([]bool, len(weak))
	_, err := t.Call(uintptr(C.heaptap_find_dead), uintptr(t.JNIEnv()),
		uintptr(unsafe.Pointer(unsafe.SliceData(weak))), uintptr(len(weak)), uintptr(unsafe.Pointer(unsafe.SliceData(dead))))
	if err == nil {
		l.queue.With(func() { l.table.NoteCleared(weak, dead, began) })
		l.deleteForgotten(t)
	}
}

func (l *livenessChecker) deleteForgotten(t *jvmti.Thread) {
	var weak []uint64
	l.queue.With(func() {
		weak = l.table.TakeForgotten()
		l.dueAt = max(leastReferences, l.table.References()*3/2)
	})
	_, _ = t.Call(uintptr(C.heaptap_delete_weak), uintptr(t.JNIEnv()), uintptr(unsafe.Pointer(unsafe.SliceData(weak))), uintptr(len(weak)))
}

// wakeIfDue starts a check if enough references have gathered. The queue's receiver calls it.
func (l *livenessChecker) wakeIfDue() {
	if l.table.References() >= l.dueAt {
		l.dueAt = math.MaxInt
		select {
		case l.due <- struct{}{}:
		default:
		}
	}
}

// checkAfter brings the live figures up to a collection. That has to wait for the end of the
// pause; until then they remain those of the collection before.
func (l *livenessChecker) checkAfter(collectedBefore time.Time, patience time.Duration) {
	request := checkRequest{mem.Monotonic.Now() - int64(time.Since(collectedBefore)), make(chan struct{})}
	select {
	case l.requests <- request:
	default:
		return // an earlier request is still waiting
	}
	select {
	case <-request.done:
	case <-l.stopped:
	case <-time.After(patience):
	}
}

func (l *livenessChecker) stop() {
	close(l.stopping)
	<-l.stopped
}
