package census

import (
	"math/bits"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// origin packs where an edge starts: a class, a kind of field and the field's offset. The low
// indexBits are left for the class where it ends. It is never 0.
type origin uint64

const indexBits, offsetBits = asm.IndexBits, 20

//go:nosplit
func originOf(c *class, kind snapshot.FieldKind, offset oop.Offset) origin {
	return origin(kind+1)<<(2*indexBits+offsetBits) | origin(offset)<<(2*indexBits) | origin(c.index)<<indexBits
}

func (o origin) unpack() (from, to uint32, kind snapshot.FieldKind, offset uint32) {
	return uint32(o >> indexBits % MaxClasses), uint32(o % MaxClasses),
		snapshot.FieldKind(o>>(2*indexBits+offsetBits)) - 1, uint32(o >> (2 * indexBits) % (1 << offsetBits))
}

// detail packs what an edge means: flags, a container's class in the low indexBits, and a thread
// local's hash code in the upper half. With no flag, it counts plain references.
type detail uint64

const (
	isSampled detail = 1 << (indexBits + iota) // from instances that stand for others
	isContent                                  // what a container holds
	isEntries                                  // a container's own element count
	isTruncated
	isThreadLocal      // a field refers to the thread local with this hash code
	isThreadLocalValue // from the value of the thread local with this hash code
)

type edgeKey struct {
	ends   origin
	detail detail
}

// edge is a sum over references. Sampling makes its numbers fractional.
type edge struct {
	edgeKey
	count, bytes, variance float64
}

// MaxEdges is about the most pairs of a field and a class that a snapshot can have. One with more
// has no references.
const MaxEdges = 1 << 20

// edgeTable is a hash table of edges for one thread.
type edgeTable struct {
	entries     buffer
	size, count uintptr
	shift       uintptr
}

// spill takes the edges of threads whose tables are full.
var spill struct {
	lock mem.Lock
	// log is filled in order, without merging. Most sampled edges are met once, and a place in a
	// large table would cost each of them a cache miss.
	log edgeTable
	// table takes what the log has no room for.
	table edgeTable
}

const logSize = 1 << 16

//go:nosplit
func (t *edgeTable) at(i uintptr) *edge { return mem.Index[edge](t.entries.base, mem.Address(i)) }

//go:nosplit
func (t *edgeTable) home(key edgeKey) uintptr {
	const mix = 0xD6E8FEB86659FD93
	return asm.Hash(uintptr(key.ends)+uintptr(key.detail)*mix, t.shift)
}

// entry returns the edge of a key, new if need be. The table must have room.
//
//go:nosplit
func (t *edgeTable) entry(key edgeKey) *edge {
	for i := t.home(key); ; i = (i + 1) & (t.size - 1) {
		e := t.at(i)
		if e.ends == key.ends && e.detail == key.detail {
			return e
		}
		if e.ends == 0 {
			e.edgeKey = key
			t.count++
			return e
		}
	}
}

//go:nosplit
func (t *edgeTable) isFull() bool { return t.count >= t.size/8*5 }

// add counts one reference that stands for so many.
//
//go:nosplit
func (w *worker) add(key edgeKey, count float64, size uint64) {
	if w.edges.isFull() && !makeRoomIndirect(&w.edges) {
		return
	}
	e := w.edges.entry(key)
	e.count += count
	e.bytes += count * float64(int64(size))
	e.variance += count * (count - 1)
}

// addVariance widens an edge's error.
//
//go:nosplit
func (w *worker) addVariance(key edgeKey, variance float64) {
	if !w.edges.isFull() || makeRoomIndirect(&w.edges) {
		w.edges.entry(key).variance += variance
	}
}

var makeRoomIndirect = runtimefree.Indirect(makeRoom)

//go:nosplit
func makeRoom(t *edgeTable) (ok bool) {
	const allThreads = 1 << 17 // entries, with refs=exact
	switch {
	case current.tooManyEdges.Load():
		return false
	case t.size == 0, current.refs == snapshot.RefsExact && t.size*uintptr(workerCount.Load()) < allThreads:
		ok = t.grow()
	default:
		spill.lock.Acquire()
		ok = t.spill()
		spill.lock.Release()
	}
	if !ok && !current.tooManyEdges.Load() {
		current.failed.Store(true)
	}
	return ok
}

// spill empties a thread's table. The caller holds the lock.
//
//go:nosplit
func (t *edgeTable) spill() bool {
	log := &spill.log
	if log.count+t.count <= logSize {
		// Growing would copy it, and what is not touched takes no RSS.
		if !log.entries.reserve(logSize * mem.SizeOf[edge]()) {
			return false
		}
		log.size = uintptr(log.entries.size / mem.SizeOf[edge]())
		for i := range t.size {
			if e := t.at(i); e.ends != 0 {
				*log.at(log.count), *e = *e, edge{}
				log.count++
			}
		}
		t.count = 0
		return true
	}
	if spill.table.count > MaxEdges {
		current.tooManyEdges.Store(true)
		return false
	}
	for spill.table.count+t.count >= spill.table.size/8*5 {
		if !spill.table.grow() {
			return false
		}
	}
	t.moveTo(&spill.table)
	return true
}

//go:nosplit
func (t *edgeTable) grow() bool {
	const firstSize = 1 << 10
	larger := edgeTable{size: max(2*t.size, firstSize)}
	larger.shift = uintptr(64 - bits.TrailingZeros64(uint64(larger.size)))
	larger.entries.size = wholePages(mem.Address(larger.size) * mem.SizeOf[edge]())
	if larger.entries.base = pool.take(larger.entries.size); larger.entries.base == 0 {
		return false
	}
	t.moveTo(&larger)
	t.free()
	*t = larger
	return true
}

//go:nosplit
func (t *edgeTable) moveTo(other *edgeTable) {
	for i := range t.size {
		if from := t.at(i); from.ends != 0 {
			to := other.entry(from.edgeKey)
			to.count, to.bytes, to.variance = to.count+from.count, to.bytes+from.bytes, to.variance+from.variance
			*from = edge{}
		}
	}
	t.count = 0
}

//go:nosplit
func (t *edgeTable) clear() {
	if t.count != 0 {
		zero(t.entries.base, t.entries.size)
		t.count = 0
	}
}

//go:nosplit
func (t *edgeTable) free() {
	t.entries.free()
	*t = edgeTable{}
}
