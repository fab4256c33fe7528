package tracer

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// Marking waits mostly for memory, so it goes by batches: it gathers the references of a batch's objects,
// and then marks those. While it gathers from one group of the batch, it prefetches the objects of a
// later group, and the bitmap for an earlier one. An object is marked as it is pushed.
const (
	batchSize   = 256
	groupSize   = 8
	groupsAhead = 3
	// foundLimit is how many references are gathered before they are marked. One object can add maxSlots.
	foundLimit = 1024
	// A long array is scanned a slice at a time. A stack entry has the slice's number above the address.
	sliceLength = maxSlots
	sliceShift  = 48
	// unitShift is log2 of the bytes of heap that the writing takes at a time, and skips if none is marked.
	unitShift = 20
	// bytesPerMarkWord is the heap that one word of the bitmap covers, at a bit for each heap word.
	bytesPerMarkWord = 64 * mem.WordSize
)

// marks is the tracer's own mark bitmap.
type marks struct {
	start, size mem.Address // of the heap
	words       mem.Address
	units       mem.Address // a byte for each, set if it has a marked object
}

//go:nosplit
func (m *marks) word(offset mem.Address) *uint64 {
	return mem.Index[uint64](m.words, offset/bytesPerMarkWord)
}

// worker is one thread's share of a trace. It lies in the workspace.
type worker struct {
	entry  closure
	thread mem.Address // a pthread_t; 0 for the VM thread

	stack, top, limit mem.Address // marked objects that are still to be scanned
	scanned           uint64      // since progress was last published
	output            objectWriter

	batch [batchSize]mem.Address
	found [foundLimit + maxSlots + 1]mem.Address
}

var drainIndirect = runtimefree.Indirect((*worker).drain)

// drain scans until the worker's stack is empty, or the trace has stopped.
//
//go:nosplit
func (w *worker) drain(t *tracing) {
	const pollEvery = 1 << 14 // objects
	for w.top > w.stack {
		n := min((w.top-w.stack)/mem.WordSize, batchSize)
		w.top -= n * mem.WordSize
		for i := range n {
			w.batch[i%batchSize] = *mem.Index[mem.Address](w.top, i)
		}
		w.scanBatch(t, n)
		if w.scanned += uint64(n); w.scanned >= pollEvery {
			t.ring().marked.Add(w.scanned)
			if w.scanned = 0; t.hasStopped() {
				w.top = w.stack
			}
		}
		if t.pool.wanted.Load() && w.top-w.stack >= 2*groupSize*mem.WordSize {
			t.pool.give(w)
		}
	}
}

//go:nosplit
func (w *worker) scanBatch(t *tracing, n mem.Address) {
	if n == 1 { // as in a linked list, where nothing can be fetched ahead
		w.mark(t, w.gather(t, 0, 1, 0))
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

// prefetchObjects aims just past the header, where the class and the first fields are.
//
//go:nosplit
func prefetchObjects(list, n mem.Address) { mem.Prefetch(list, n, 2*mem.WordSize-1, 0) }

//go:nosplit
func (m *marks) prefetch(objects, n mem.Address) {
	const shift = 6 // a byte of the bitmap is 64 of the heap
	mem.Prefetch(objects, n, m.words-m.start>>shift, shift)
}

// gather adds the references of some of the batch to the count that found has, and returns the new count.
//
//go:nosplit
func (w *worker) gather(t *tracing, from, to, count mem.Address) mem.Address {
	found, format := mem.Of(&w.found), &jvm.references
	for i := from; i < to; i++ {
		entry := w.batch[i%batchSize]
		object := entry % (1 << sliceShift)
		if unit := mem.Index[uint8](t.marks.units, (object-t.marks.start)>>unitShift); *unit == 0 {
			*unit = 1
		}
		c := t.classes.atHome(oop.Object(object).Key())
		if c == nil || c.kind > valueArray || format.colored {
			count = gatherAnyIndirect(w, t, entry, count)
		} else {
			for slot := range c.slotCount {
				target := format.plain(object + c.slot(slot))
				*mem.Index[mem.Address](found, count) = target
				count += oneIf(target != 0)
			}
		}
		if count >= foundLimit {
			w.mark(t, count)
			count = 0
		}
	}
	return count
}

var gatherAnyIndirect = runtimefree.Indirect((*worker).gatherAny)

// gatherAny is gather for one object of any kind. It takes and returns the number found.
//
//go:nosplit
func (w *worker) gatherAny(t *tracing, entry, count mem.Address) mem.Address {
	object := entry % (1 << sliceShift)
	found, format := mem.Of(&w.found), &jvm.references
	switch c := t.classes.of(object); {
	case c.kind >= firstSpecial:
		t.pool.addSpecial(t, object)
	case c.kind == objectArray:
		first := entry >> sliceShift * sliceLength
		length := mem.Address(oop.Object(object).Length()) - first
		if length > sliceLength {
			length = sliceLength
			w.push(t, entry+1<<sliceShift)
		}
		w.scanned += uint64(length / batchSize) // so that an array of nulls still meets the deadline
		slot := object + c.shape.HeaderSize() + first*format.size
		if format.colored {
			return gatherColored(found, count, slot, length)
		}
		var previous mem.Address
		for range length {
			target := format.plain(slot)
			*mem.Index[mem.Address](found, count) = target
			count += oneIf(target != 0) & oneIf(target != previous)
			previous, slot = target, slot+format.size
		}
	default:
		for slot := range c.slotCount {
			target := c.load(object, slot)
			*mem.Index[mem.Address](found, count) = target
			count += oneIf(target != 0)
		}
	}
	return count
}

//go:nosplit
func gatherColored(found, count, slot, length mem.Address) mem.Address {
	for i := range length {
		target := jvm.references.handle(slot + i*mem.WordSize)
		*mem.Index[mem.Address](found, count) = target
		count += oneIf(target != 0)
	}
	return count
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

// oneIf lets a loop do without a branch that the processor could not predict.
//
//go:nosplit
func oneIf(condition bool) (n mem.Address) {
	if condition {
		n = 1
	}
	return n
}

// mark pushes those of the found objects that are not marked yet.
//
//go:nosplit
func (w *worker) mark(t *tracing, count mem.Address) {
	if t.pool.active.Load() != 0 || w.top+count*mem.WordSize > w.limit {
		markWithCareIndirect(w, t, count)
		return
	}
	found, top, m := mem.Of(&w.found), w.top, t.marks
	for i := range count {
		object := *mem.Index[mem.Address](found, i)
		offset := object - m.start
		if offset >= m.size {
			t.stop(badReference)
			break
		}
		word, bit := m.word(offset), offset/mem.WordSize%64
		bits := *word
		*word = bits | 1<<bit
		*mem.At[mem.Address](top) = object
		top += oneIf(bits&(1<<bit) == 0) * mem.WordSize
	}
	w.top = top
}

var markWithCareIndirect = runtimefree.Indirect((*worker).markWithCare)

// markWithCare is mark while other workers are marking too, or when the stack may fill.
//
//go:nosplit
func (w *worker) markWithCare(t *tracing, count mem.Address) {
	// An atomic instruction waits for every load before it, so the plain loads come first.
	found, m := mem.Of(&w.found), t.marks
	var unmarked mem.Address
	for i := range count {
		object := *mem.Index[mem.Address](found, i)
		offset := object - m.start
		if offset >= m.size {
			t.stop(badReference)
			return
		}
		*mem.Index[mem.Address](found, unmarked) = object
		unmarked += oneIf(*m.word(offset)&(1<<(offset/mem.WordSize%64)) == 0)
	}
	for i := range unmarked {
		object := *mem.Index[mem.Address](found, i)
		if m.claim(object) {
			w.push(t, object)
		}
	}
}

// claim marks an object of the heap, and reports whether no other call has.
//
//go:nosplit
func (m *marks) claim(object mem.Address) bool {
	word, bit := m.word(object-m.start), uint64(1)<<((object-m.start)/mem.WordSize%64)
	for {
		bits := atomic.LoadUint64(word)
		if bits&bit != 0 {
			return false
		}
		if atomic.CompareAndSwapUint64(word, bits, bits|bit) {
			return true
		}
	}
}

//go:nosplit
func (m *marks) clear(object mem.Address) {
	*m.word(object - m.start) &^= 1 << ((object - m.start) / mem.WordSize % 64)
}

// push adds an entry to the stack. If that is full, the object is left for rescan to find in the bitmap.
//
//go:nosplit
func (w *worker) push(t *tracing, entry mem.Address) {
	if w.top >= w.limit {
		overflowIndirect(t, entry%(1<<sliceShift))
		return
	}
	*mem.At[mem.Address](w.top) = entry
	w.top += mem.WordSize
}

// reach marks one object, which may be null.
//
//go:nosplit
func (w *worker) reach(t *tracing, object mem.Address) {
	switch {
	case object == 0:
	case object-t.marks.start >= t.marks.size:
		t.stop(badReference)
	case t.marks.claim(object):
		w.push(t, object)
	}
}
