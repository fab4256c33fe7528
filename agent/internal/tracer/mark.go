package tracer

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// Marking waits mostly for memory, so it does two things.
//
// It goes by batches: it gathers the references of a batch's objects, and then marks those. While it
// gathers from one group of the batch, it prefetches for a later group.
//
// And once there is much to do, a worker follows only the references that stay within its stretch of
// the heap. It leaves the others pending in the bitmap, where they pile up until their own stretch has
// its turn. That bounds the stack too, and is how workers share the work.
const (
	batchSize   = 256
	groupSize   = 8
	groupsAhead = 3
	// foundLimit is how many references are gathered before they are marked. One object can add maxSlots.
	foundLimit = 1024

	// There is much to do with this many objects on the stack, or stretches in the queue.
	manyObjects, manyStretches = 2048, 32
	stackLimit                 = 2 * stretchSize / mem.WordSize
)

// worker is one thread's share of a trace. It lies in the workspace.
type worker struct {
	entry  closure
	thread mem.Address // a pthread_t; 0 for the VM thread

	depth   mem.Address
	stretch mem.Address // the last that it took
	scanned uint64      // since progress was last published
	output  objectWriter

	batch [batchSize]mem.Address
	found [foundLimit + maxSlots + 1]mem.Address
	stack [stackLimit + 1]mem.Address // marked objects that are still to be scanned
}

//go:nosplit
func (w *worker) top() mem.Address { return mem.Of(&w.stack) + w.depth*mem.WordSize }

//go:nosplit
func (w *worker) setTop(top mem.Address) { w.depth = (top - mem.Of(&w.stack)) / mem.WordSize }

var drainIndirect = runtimefree.Indirect((*worker).drain)

// drain scans until the worker's stack is empty, or the trace has stopped.
//
//go:nosplit
func (w *worker) drain(t *tracing) {
	const pollEvery = 1 << 14 // objects
	for w.depth > 0 {
		n := min(w.depth, batchSize)
		w.depth -= n
		for i, top := mem.Address(0), w.top(); i < n; i++ {
			w.batch[i%batchSize] = *mem.Index[mem.Address](top, i)
		}
		w.scanBatch(t, n)
		if w.scanned += uint64(n); w.scanned >= pollEvery {
			t.ring().marked.Add(w.scanned)
			if w.scanned = 0; t.hasStopped() {
				w.depth = 0
			}
		}
	}
}

//go:nosplit
func (w *worker) scanBatch(t *tracing, n mem.Address) {
	if n <= groupSize/2 {
		// As in a linked list, the next objects are not known. Collectors tend to put them close by.
		const nearby = 512
		mem.Prefetch(mem.Of(&w.batch), n, nearby, 0)
		mem.Prefetch(mem.Of(&w.batch), n, ^mem.Address(nearby), 0)
		w.mark(t, w.gather(t, 0, n, 0))
		return
	}
	var count, fetched mem.Address
	for from := mem.Address(0); from < n; from += groupSize {
		ahead := min(from+(groupsAhead+1)*groupSize, n)
		prefetchObjects(mem.Of(&w.batch)+fetched*mem.WordSize, ahead-fetched)
		before := count
		fetched, count = ahead, w.gather(t, from, min(from+groupSize, n), count)
		if count > before {
			t.marks.prefetch(mem.Of(&w.found)+before*mem.WordSize, count-before)
		}
	}
	w.mark(t, count)
}

// prefetchObjects aims at the class in the header and at the end of a small object, which may be in the next cache line.
//
//go:nosplit
func prefetchObjects(list, n mem.Address) {
	mem.Prefetch(list, n, mem.WordSize, 0)
	mem.Prefetch(list, n, 4*mem.WordSize, 0)
}

// gather adds the references of some of the batch to the count that found has, and returns the new count.
//
//go:nosplit
func (w *worker) gather(t *tracing, from, to, count mem.Address) mem.Address {
	found, format := mem.Of(&w.found), &jvm.references
	for i := from; i < to; i++ {
		object := w.batch[i%batchSize]
		if unit := mem.Index[uint8](t.marks.units, (object-t.marks.start)>>unitShift); *unit == 0 {
			*unit = 1
		}
		c := t.classes.atHome(oop.Object(object).Key())
		if c == nil || c.kind > valueArray || format.colored && c.slotCount > 0 {
			count = gatherAnyIndirect(w, t, object, count)
		} else {
			for slot := range c.slotCount {
				count = keep(found, count, format.plain(object+c.slot(slot)))
			}
		}
		if count >= foundLimit {
			w.mark(t, count)
			count = 0
		}
	}
	return count
}

// keep adds an object to a list of count unless it is null, with no branch for the processor to predict.
//
//go:nosplit
func keep(list, count, object mem.Address) mem.Address {
	*mem.Index[mem.Address](list, count) = object
	return count + oneIf(object != 0)
}

//go:nosplit
func oneIf(condition bool) (n mem.Address) {
	if condition {
		n = 1
	}
	return n
}

var gatherAnyIndirect = runtimefree.Indirect((*worker).gatherAny)

// gatherAny is gather for one object of any kind.
//
//go:nosplit
func (w *worker) gatherAny(t *tracing, object, count mem.Address) mem.Address {
	switch c := t.classes.of(object); {
	case c.kind >= firstSpecial:
		t.queue.addSpecial(t, object)
	case c.kind == objectArray:
		return w.gatherElements(t, object+c.shape.HeaderSize(), mem.Address(oop.Object(object).Length()), count)
	default:
		for slot := range c.slotCount {
			count = keep(mem.Of(&w.found), count, c.load(object, slot))
		}
	}
	return count
}

//go:nosplit
func (w *worker) gatherElements(t *tracing, slot, length, count mem.Address) mem.Address {
	const pollEvery = 1 << 20 // bytes
	found, format := mem.Of(&w.found), &jvm.references
	for end := slot + length*format.size; ; count = 0 {
		stop := min(end, slot+foundLimit*format.size)
		for ; slot < stop && format.colored; slot += format.size {
			count = keep(found, count, format.handle(slot))
		}
		for ; slot < stop; slot += format.size {
			count = keep(found, count, format.plain(slot))
		}
		if slot == end || slot%pollEvery < foundLimit*format.size && t.hasStopped() {
			return count
		}
		t.marks.prefetch(found, count)
		w.mark(t, count)
	}
}

// load returns the target of one of an instance's slots.
//
//go:nosplit
func (c *class) load(object mem.Address, slot uint32) mem.Address {
	if c.kind == reference && slot == c.slotCount-1 {
		return jvm.references.referent(object + c.slot(slot))
	}
	return jvm.references.field(object + c.slot(slot))
}

// mark marks the found objects, and pushes the new ones or leaves them pending.
//
//go:nosplit
func (w *worker) mark(t *tracing, count mem.Address) {
	found, m := mem.Of(&w.found), &t.marks
	start, size := m.start, m.size
	var unmarked mem.Address
	for i := range count {
		offset := *mem.Index[mem.Address](found, i) - start
		if offset >= size {
			t.stop(badReference)
			return
		}
		*mem.Index[mem.Address](found, unmarked) = offset
		unmarked += oneIf(*m.word(offset)&markBit(offset) == 0)
	}
	muchToDo := w.depth+unmarked > manyObjects || t.queue.length.Load() > manyStretches
	// Only the VM thread can give idle helpers work, and it does so only when there is much.
	isShared := t.workerCount > 1 && (muchToDo || t.queue.active.Load() != 0)
	for i := range unmarked {
		offset := *mem.Index[mem.Address](found, i)
		pending := muchToDo && (offset-w.stretch >= stretchSize || w.depth >= stackLimit)
		switch {
		case !m.claim(offset, pending, isShared):
		case !pending:
			*mem.At[mem.Address](w.top()) = start + offset
			w.depth++
		case m.summarize(offset, isShared):
			enqueueIndirect(&t.queue, offset)
		}
	}
}

// reach marks one object, which may be null. It is for the VM thread, between batches.
//
//go:nosplit
func (w *worker) reach(t *tracing, object mem.Address) {
	if object != 0 {
		w.found[0] = object
		markIndirect(w, t, 1)
	}
}

var markIndirect = runtimefree.Indirect((*worker).mark)
