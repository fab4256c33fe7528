package tracer

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// queue is the marking work that belongs to no worker.
type queue struct {
	length atomic.Int32
	// active is the length plus the helpers that have work. While it is 0, the VM thread marks alone.
	active atomic.Int32
	lock   mem.Lock

	// The stretches that have pending objects, each at most once, by number. They take turns, so
	// that each has gathered many by the time it comes up.
	stretches, capacity mem.Address
	head, tail          mem.Address

	specials     mem.Buffer // objects for the VM thread
	specialCount mem.Address
}

var enqueueIndirect = runtimefree.Indirect((*queue).enqueue)

// enqueue adds the stretch that has an offset in the heap.
//
//go:nosplit
func (q *queue) enqueue(offset mem.Address) {
	q.lock.Acquire()
	*mem.Index[uint32](q.stretches, q.tail) = uint32(offset / stretchSize)
	q.tail = q.after(q.tail)
	q.active.Add(1)
	q.length.Add(1)
	q.lock.Release()
}

//go:nosplit
func (q *queue) after(place mem.Address) mem.Address {
	if place+1 == q.capacity {
		return 0
	}
	return place + 1
}

// dequeue returns the offset of the next stretch, which stays counted as active.
//
//go:nosplit
func (q *queue) dequeue() (stretch mem.Address, ok bool) {
	if q.length.Load() == 0 {
		return 0, false
	}
	q.lock.Acquire()
	if ok = q.length.Load() > 0; ok {
		stretch = mem.Address(*mem.Index[uint32](q.stretches, q.head)) * stretchSize
		q.head = q.after(q.head)
		q.length.Add(-1)
	}
	q.lock.Release()
	return stretch, ok
}

// work scans the pending objects of a stretch, or of several sparse ones, and what they lead to.
// It reports whether there were any.
//
//go:nosplit
func (w *worker) work(t *tracing) bool {
	var taken int32
	for ; w.depth < batchSize/4; taken++ {
		stretch, ok := t.queue.dequeue()
		if !ok {
			break
		}
		w.stretch = stretch
		w.setTop(t.marks.takePending(stretch, w.top(), t.workerCount > 1))
	}
	if taken == 0 {
		return false
	}
	// The VM thread is never waited for, and without atomic instructions it is faster on a long list.
	if w == t.worker(0) {
		t.queue.active.Add(-taken)
		taken = 0
	}
	drainIndirect(w, t)
	t.queue.active.Add(-taken)
	return true
}

//go:nosplit
func (q *queue) addSpecial(t *tracing, object mem.Address) {
	q.lock.Acquire()
	if q.specials.Reserve((q.specialCount + 1) * mem.WordSize) {
		*mem.Index[mem.Address](q.specials.Base, q.specialCount) = object
		q.specialCount++
	} else {
		t.stop(noMemory)
	}
	q.lock.Release()
}

// nextSpecial returns 0 if there is none.
//
//go:nosplit
func (q *queue) nextSpecial() (object mem.Address) {
	q.lock.Acquire()
	if q.specialCount > 0 {
		q.specialCount--
		object = *mem.Index[mem.Address](q.specials.Base, q.specialCount)
	}
	q.lock.Release()
	return object
}

// markAll is the VM thread's part of marking, which ends when everything reachable is marked.
//
//go:nosplit
func (t *tracing) markAll() {
	w := t.worker(0)
	for t.isRunning() {
		drainIndirect(w, t)
		// Only an active helper can make more work, so this is read before the rest is found empty.
		alone := t.queue.active.Load() == 0
		switch {
		case visitSpecialsIndirect(t) || describeClassesIndirect(t) || w.work(t):
		case alone:
			return
		case !t.hasStopped():
			idle()
		}
	}
}
