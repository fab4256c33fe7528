// Package census is heaptap's own visitor. It counts every live object by class, samples the
// references between them, and finds what each field holds inside collections.
//
// Everything marked //go:nosplit runs on GC threads, under package hook's rules, and keeps its data
// outside Go's heap. At the end of a pass it leaves a message, which a Decoder makes into a snapshot.
package census

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// Visitor returns the census. A process has one.
func Visitor() hook.Visitor {
	return hook.Visitor{
		Begin: begin, Object: object, Elements: elements, Finish: finish, End: end, IsCensus: true,
		Indirect: []any{
			addClassIndirect, learnIndirect, makeRoomIndirect, moduleIndirect, fieldsIndirect,
			readSpanIndirect, searchIndirect, counterValueIndirect, isOutlierIndirect, reachOutliersIndirect,
		},
	}
}

var wantedRefs atomic.Uint32

// SetRefs chooses how references are collected, from the next pass on.
func SetRefs(mode snapshot.RefsMode) { wantedRefs.Store(uint32(mode)) }

// current is the pass under way.
var current struct {
	number     uint64
	concurrent bool
	cycles     uint32 // counts the concurrent passes
	refs       snapshot.RefsMode
	// tooManyEdges is set when the references are given up, for being more than MaxEdges.
	tooManyEdges atomic.Bool
	// failed is set when there is no memory, or there are too many classes.
	failed atomic.Bool
}

// worker is one GC thread's share of the census.
type worker struct {
	counters
	edges   edgeTable
	arrays  heapspace.Arrays
	random  uint64
	touched uint8  // keeps the compiler from dropping touchSpan's loads
	reads   uint64 // of rare classes' instances, since the last Reset

	array       oop.Object // the last object array, and its weight in the sample
	arrayWeight weight

	search search
	_      [64]byte // keeps threads out of each other's cache lines
}

var (
	workers [hook.MaxWorkers]worker
	// workerCount is more than the number of any worker that has been used.
	workerCount atomic.Uint32
)

//go:nosplit
func begin(p *hook.Pass) {
	if refs := snapshot.RefsMode(wantedRefs.Load()); refs != current.refs {
		Reset() // the class table tells the trampoline which objects are wanted in Go
		current.refs = refs
	}
	if p.Concurrent {
		if current.cycles++; !current.concurrent {
			classes.sendAllToGo()
		}
	}
	current.number, current.concurrent = p.Number, p.Concurrent
	current.tooManyEdges.Store(false)
	current.failed.Store(!classes.open())
	p.Elements = current.refs != snapshot.RefsOff
	outbox.start()
}

//go:nosplit
func object(gc *hook.Worker, o oop.Object) {
	w := &workers[gc.Number%hook.MaxWorkers]
	entry, c := classes.lookUp(o.Key())
	if c == nil || !w.cover(gc, c) {
		return
	}
	size, seen := w.countObject(o, c)
	if size >= asm.BigArray {
		w.arrays.Add(size)
	}
	if current.refs != snapshot.RefsOff && c.known().hasReferences {
		w.examine(gc, o, c, size, seen)
	}
	if kept := c.kept(); entry.Kept.Load() != kept {
		entry.Kept.Store(kept)
	}
}

// below returns a random number in [0, n), for n under 2^32.
//
//go:nosplit
func (w *worker) below(n uint64) uint64 {
	w.random = w.random*6364136223846793005 + 1442695040888963407
	return w.random >> 32 * n >> 32
}

//go:nosplit
func end(complete bool) {
	if complete && !current.failed.Load() {
		outbox.publish()
		return
	}
	// A class may be unloaded by a collection whose pass did not show it to be dead.
	Reset()
}

// Reset forgets every class and frees the memory. No pass may be under way.
//
//go:nosplit
func Reset() {
	classes.free()
	quota.reset()
	growth = heapGrowth{}
	spill.log.free()
	spill.table.free()
	for i := range workerCount.Load() {
		w := &workers[i%hook.MaxWorkers]
		w.freeCounters()
		w.edges.free()
		w.search.scratch.Free()
		w.reads, w.search.cost, w.arrays = 0, cost{}, heapspace.Arrays{}
	}
}
