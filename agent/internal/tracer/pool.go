package tracer

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

const poolSize = 4096

// pool is the marking work that belongs to no worker.
type pool struct {
	wanted atomic.Bool // a worker has nothing to do
	// active is the entries here plus the helpers that have some. While it is 0, the VM thread marks alone.
	active atomic.Int32
	_      [64]byte // every worker reads those all the time

	lock    mem.Lock
	count   mem.Address
	entries [poolSize]mem.Address

	specials     mem.Buffer // objects for the VM thread
	specialCount mem.Address
	// Marked objects from overflowLow to overflowHigh may not have been scanned. High is 0 if there are none.
	overflowLow, overflowHigh mem.Address
}

// give moves the oldest of a worker's entries, which lead to the most work, to the pool.
//
//go:nosplit
func (p *pool) give(w *worker) {
	p.lock.Acquire()
	if p.count == 0 {
		p.count = min((w.top-w.stack)/mem.WordSize/2, poolSize)
		w.top -= p.count * mem.WordSize
		for i := range p.count {
			oldest := mem.Index[mem.Address](w.stack, i)
			p.entries[i%poolSize], *oldest = *oldest, *mem.Index[mem.Address](w.top, i)
		}
		p.active.Add(int32(p.count))
	}
	p.wanted.Store(false)
	p.lock.Release()
}

// take fills a worker's empty stack, and reports whether there was anything. A helper then counts
// as active until it calls rest.
//
//go:nosplit
func (p *pool) take(w *worker) bool {
	p.lock.Acquire()
	n := min(p.count, max(p.count/2, groupSize))
	for range n {
		p.count--
		*mem.At[mem.Address](w.top) = p.entries[p.count%poolSize]
		w.top += mem.WordSize
	}
	if n == 0 {
		p.wanted.Store(true)
	} else {
		p.active.Add(int32(oneIf(w.entry.purpose == runHelper)) - int32(n))
	}
	p.lock.Release()
	return n != 0
}

//go:nosplit
func (p *pool) rest() { p.active.Add(-1) }

//go:nosplit
func (p *pool) addSpecial(t *tracing, object mem.Address) {
	p.lock.Acquire()
	if p.specials.Reserve((p.specialCount + 1) * mem.WordSize) {
		*mem.Index[mem.Address](p.specials.Base, p.specialCount) = object
		p.specialCount++
	} else {
		t.stop(noMemory)
	}
	p.lock.Release()
}

// nextSpecial returns 0 if there is none.
//
//go:nosplit
func (p *pool) nextSpecial() (object mem.Address) {
	p.lock.Acquire()
	if p.specialCount > 0 {
		p.specialCount--
		object = *mem.Index[mem.Address](p.specials.Base, p.specialCount)
	}
	p.lock.Release()
	return object
}

var overflowIndirect = runtimefree.Indirect((*tracing).overflow)

// overflow notes a marked object that no stack has room for.
//
//go:nosplit
func (t *tracing) overflow(object mem.Address) {
	p := &t.pool
	if t.classes.of(object).kind >= firstSpecial {
		p.addSpecial(t, object)
		return
	}
	p.lock.Acquire()
	if p.overflowHigh == 0 || object < p.overflowLow {
		p.overflowLow = object
	}
	p.overflowHigh = max(p.overflowHigh, object)
	p.lock.Release()
}

// rescan scans again all the marked objects among which some overflowed, and reports whether any had.
// No helper may be active. Each overflow follows a stackful of new marks, so there are few rounds.
//
//go:nosplit
func (t *tracing) rescan(w *worker) bool {
	low, high := t.pool.overflowLow, t.pool.overflowHigh
	t.pool.overflowHigh = 0
	if high == 0 {
		return false
	}
	for offset := (low - t.marks.start) &^ (bytesPerMarkWord - 1); offset <= high-t.marks.start && t.isRunning(); offset += bytesPerMarkWord {
		for marked := *t.marks.word(offset); marked != 0; marked &= marked - 1 {
			object := t.marks.start + offset + mem.Address(bits.TrailingZeros64(marked))*mem.WordSize
			if t.classes.of(object).kind < firstSpecial && object != t.omitted {
				w.push(t, object)
			}
		}
		drainIndirect(w, t)
	}
	return true
}

// markAll is the VM thread's part of marking, which ends when everything reachable is marked.
//
//go:nosplit
func (t *tracing) markAll() {
	w := t.worker(0)
	for t.isRunning() {
		drainIndirect(w, t)
		// Only an active helper can make more work, so this is read before the rest is found empty.
		alone := t.pool.active.Load() == 0
		switch {
		case visitSpecialsIndirect(t) || describeClassesIndirect(t):
		case !alone:
			if !t.pool.take(w) && !t.hasStopped() {
				idle()
			}
		case !t.rescan(w):
			return
		}
	}
}
