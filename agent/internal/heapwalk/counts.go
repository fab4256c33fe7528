package heapwalk

import (
	"errors"
	"iter"
	"math/bits"
	"sync"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
)

// The values of jvmtiHeapReferenceKind and jvmtiHeapVisitControl that Go needs.
const (
	arrayElementKind, staticFieldKind = 3, 8
	visitObjects, visitAbort          = 0x100, 0x8000
)

// callbacks is countObject and countReference as C functions.
type callbacks struct{ object, reference uintptr }

var makeCallbacks = sync.OnceValues(func() (callbacks, error) {
	object, objectErr := hook.NewCallback(countObject)
	reference, referenceErr := hook.NewCallback(countReference)
	return callbacks{object, reference}, errors.Join(objectErr, referenceErr)
})

// counts is what one walk has found. The VM thread fills it, so it lies outside Go's heap, and is
// followed there by a total for each class tag.
type counts struct {
	callbacks   // first, for callbacks.c
	tags        uintptr
	arrays      heapspace.Arrays
	edges       edgeTable
	outOfMemory bool
}

type total struct{ objects, bytes uint64 }

func countsSize(tags uintptr) mem.Address {
	return mem.SizeOf[counts]() + mem.Address(tags)*mem.SizeOf[total]()
}

// newCounts makes room for the class tags below a limit.
func newCounts(tags int) (*counts, error) {
	functions, err := makeCallbacks()
	if err != nil {
		return nil, err
	}
	memory := mem.Map(countsSize(uintptr(tags)))
	if memory == 0 {
		return nil, jvmti.ErrOutOfMemory
	}
	c := mem.At[counts](memory)
	c.callbacks, c.tags = functions, uintptr(tags)
	return c, nil
}

func (c *counts) free() {
	c.edges.free()
	mem.Unmap(mem.Of(c), countsSize(c.tags))
}

// isClass is false for a class that was loaded after the tagging.
//
//go:nosplit
func (c *counts) isClass(tag uintptr) bool { return tag > 0 && tag < c.tags }

//go:nosplit
func (c *counts) class(tag uintptr) *total {
	return mem.Index[total](mem.Of(c)+mem.SizeOf[counts](), mem.Address(tag))
}

//go:nosplit
func (t *total) add(size uint64) { t.objects, t.bytes = t.objects+1, t.bytes+size }

// countObject receives (counts, class tag, size).
//
//go:nosplit
func countObject(frame *asm.Frame) {
	c, tag, size := mem.At[counts](mem.Address(frame.Args[0])), frame.Args[1], uint64(frame.Args[2])
	if c.isClass(tag) {
		c.class(tag).add(size)
		if size >= asm.BigArray {
			c.arrays.Add(size)
		}
	}
	frame.Return(0)
}

// countReference receives (counts, from, to, kind, field, size).
//
//go:nosplit
func countReference(frame *asm.Frame) {
	c, from, to := mem.At[counts](mem.Address(frame.Args[0])), frame.Args[1], frame.Args[2]
	control := uintptr(visitObjects)
	switch {
	case !c.isClass(from) || !c.isClass(to):
	case c.edges.isFull() && !c.edges.grow():
		c.outOfMemory, control = true, visitAbort
	default:
		key := edgeKey{uint32(from), uint32(to), uint32(frame.Args[3]), uint32(frame.Args[4])}
		c.edges.entry(key).add(uint64(frame.Args[5]))
	}
	frame.Return(control)
}

// edgeKey is one field of one class, and a class that it refers to. Classes are given by their tags.
type edgeKey struct {
	from, to    uint32 // from is 0 in an empty entry
	kind, field uint32
}

type edge struct {
	edgeKey
	total
}

// edgeTable is a hash table with linear probing.
type edgeTable struct {
	entries     mem.Address
	size, count uintptr
}

//go:nosplit
func (t *edgeTable) at(i uintptr) *edge { return mem.Index[edge](t.entries, mem.Address(i)) }

//go:nosplit
func (t *edgeTable) isFull() bool { return 2*t.count >= t.size }

// entry returns the edge of a key, new if need be. The table must have room.
//
//go:nosplit
func (t *edgeTable) entry(key edgeKey) *edge {
	packed := uintptr(key.from)<<40 ^ uintptr(key.to)<<16 ^ uintptr(key.field)
	for i := asm.Hash(packed, uintptr(64-bits.TrailingZeros64(uint64(t.size)))); ; i = (i + 1) & (t.size - 1) {
		e := t.at(i)
		if e.from == 0 {
			e.edgeKey = key
			t.count++
		}
		if e.from == key.from && e.to == key.to && e.kind == key.kind && e.field == key.field {
			return e
		}
	}
}

//go:nosplit
func (t *edgeTable) grow() bool {
	const firstSize = 4096
	larger := edgeTable{size: max(2*t.size, firstSize)}
	if larger.entries = mem.Map(mem.Address(larger.size) * mem.SizeOf[edge]()); larger.entries == 0 {
		return false
	}
	for i := range t.size {
		if e := t.at(i); e.from != 0 {
			larger.entry(e.edgeKey).total = e.total
		}
	}
	t.free()
	*t = larger
	return true
}

//go:nosplit
func (t *edgeTable) free() { mem.Unmap(t.entries, mem.Address(t.size)*mem.SizeOf[edge]()) }

func (t *edgeTable) all() iter.Seq[*edge] {
	return func(yield func(*edge) bool) {
		for i := range t.size {
			if e := t.at(i); e.from != 0 && !yield(e) {
				return
			}
		}
	}
}
