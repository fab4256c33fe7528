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
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// Visitor returns the census. A process has one.
func Visitor() hook.Visitor {
	return hook.Visitor{Begin: begin, Object: object, Elements: elements, Finish: finish, End: end, IsCensus: true}
}

var wantedRefs atomic.Uint32

// SetRefs chooses how references are collected, from the next pass on.
func SetRefs(mode snapshot.RefsMode) { wantedRefs.Store(uint32(mode)) }

// current is the pass under way.
var current struct {
	number     uint64
	concurrent bool
	cycles     uint32 // counts the concurrent passes
	// setting is the option refs, and refs is what this pass does, which may be to skip them.
	setting, refs snapshot.RefsMode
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
	reads   uint64 // of rare classes' instances, since the classes were last forgotten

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
	setting := snapshot.RefsMode(wantedRefs.Load())
	if setting != current.setting {
		forgetClassesIndirect()
	}
	if classes.count == 0 {
		schedule.restart()
	}
	refs := setting
	if setting == snapshot.RefsSampled && schedule.maySkip(p.Concurrent) {
		refs = snapshot.RefsOff
	}
	// The last pass left the thresholds right for another like it.
	isAlike := p.Concurrent == current.concurrent && (p.Concurrent || refs == current.refs)
	current.number, current.concurrent, current.setting, current.refs = p.Number, p.Concurrent, setting, refs
	if p.Concurrent {
		current.cycles++
	}
	current.tooManyEdges.Store(false)
	current.failed.Store(!classes.open())
	if !isAlike {
		classes.prepareAll()
	}
	p.Elements = refs != snapshot.RefsOff
	outbox.start()
}

// isSkipping reports whether this pass goes without the references that others read.
//
//go:nosplit
func isSkipping() bool { return current.refs != current.setting }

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
	if current.refs != snapshot.RefsOff && c.withTraits().hasReferences {
		w.examine(gc, o, c, size, seen)
	}
	if threshold := c.threshold(); entry.Threshold.Load() != threshold {
		entry.Threshold.Store(threshold)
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
		schedule.notePass(isSkipping())
		outbox.publish()
		return
	}
	// A class may be unloaded by a collection whose pass did not show it to be dead.
	forgetClassesIndirect()
}

var forgetClassesIndirect = runtimefree.Indirect(forgetClasses)

// forgetClasses empties every table, and keeps its memory. No pass may be under way.
//
//go:nosplit
func forgetClasses() {
	classes.clear()
	quota.reset()
	spill.log.clear()
	spill.table.free()
	for i := range workerCount.Load() {
		w := &workers[i%hook.MaxWorkers]
		w.clearCounters()
		w.edges.clear()
		w.reads, w.search.cost, w.arrays, w.array = 0, cost{}, heapspace.Arrays{}, 0
	}
}

func (w *worker) free() {
	w.freeCounters()
	w.edges.free()
	w.search.scratch.free()
}
