// Package census is heaptap's own visitor. It counts every live object by class, samples the
// references between them, and finds what each field holds inside collections.
//
// Everything marked //go:nosplit runs on GC threads, under package hook's rules, and keeps its data
// outside Go's heap. At the end of a pass it leaves a message, which a Decoder makes into a snapshot.
package census

import (
	"math"
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// Visitor returns the census. A process has one.
func Visitor() hook.Visitor {
	return hook.Visitor{
		Begin: begin, Object: object, Elements: elements, Finish: finish, End: end,
		Indirect: []any{moduleIndirect, addClassIndirect, learnIndirect, searchIndirect, makeRoomIndirect, readSpanIndirect, fieldsIndirect, counterValueIndirect},
	}
}

var wantedRefs atomic.Uint32

// SetRefs chooses how references are collected, from the next pass on.
func SetRefs(mode snapshot.RefsMode) { wantedRefs.Store(uint32(mode)) }

// current is the pass under way.
var current struct {
	number uint64
	cycles uint32 // counts the concurrent passes
	refs   snapshot.RefsMode
	// tooManyEdges is set when the references are given up, for being more than MaxEdges.
	tooManyEdges atomic.Bool
	// failed is set when there is no memory, or there are too many classes.
	failed atomic.Bool
}

// worker is one GC thread's share of the census.
type worker struct {
	counters mem.Buffer  // an asm.Counter for each class
	thread   mem.Address // its asm.Thread
	edges    edgeTable
	random   uint64
	reads    uint64 // of rare classes' instances, since the last Reset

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
	refs := snapshot.RefsMode(wantedRefs.Load())
	if (refs == snapshot.RefsExact) != (current.refs == snapshot.RefsExact) {
		Reset() // the class table tells the trampoline which objects are wanted in Go
	}
	current.number, current.refs = p.Number, refs
	if p.Concurrent {
		current.cycles++
	}
	current.tooManyEdges.Store(false)
	current.failed.Store(!classes.open())
	p.Elements = current.refs != snapshot.RefsOff
	outbox.start()
}

//go:nosplit
func object(gc *hook.Worker, o oop.Object) {
	w := &workers[gc.Number%hook.MaxWorkers]
	index, ok := classes.indexOf(o.Key())
	if !ok || uintptr(index) >= w.classLimit() && !w.addCounters(gc, index) {
		return
	}
	c, counter := classes.at(index), mem.Index[asm.Counter](w.counters.Base, mem.Address(index))
	if counter.Objects == math.MaxUint32 {
		c.carried.Add(math.MaxUint32)
		counter.Objects, counter.Limit = 0, 0
	}
	size := c.shape.FixedSize()
	if size == 0 {
		size = o.SizeAs(c.shape)
		counter.Bytes += size
	}
	counter.Objects++
	if current.refs == snapshot.RefsOff || !c.known().hasReferences {
		counter.Limit = math.MaxUint32
		return
	}
	if current.refs == snapshot.RefsExact {
		if c.shape.IsArray() {
			return
		}
		if w.countFields(o, c); counter.Objects <= counter.Limit && c.role != mirror {
			return
		}
	}
	w.examine(gc, o, c, counter, size)
}

const counterSize = 16 // of an asm.Counter

//go:nosplit
func (w *worker) classLimit() uintptr { return uintptr(w.counters.Size) / counterSize }

//go:nosplit
func (w *worker) addCounters(gc *hook.Worker, index uint32) bool {
	if !w.counters.Reserve(mem.Address(index+1) * counterSize) {
		current.failed.Store(true)
		return false
	}
	thread := asm.CurrentThread()
	thread.Counters, thread.Classes = uintptr(w.counters.Base), w.classLimit()
	w.thread, w.random = mem.Of(thread), w.random+uint64(gc.Number)
	for count := workerCount.Load(); count <= uint32(gc.Number) && !workerCount.CompareAndSwap(count, uint32(gc.Number)+1); {
		count = workerCount.Load()
	}
	return true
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
	spill.table.free()
	for i := range workerCount.Load() {
		w := &workers[i%hook.MaxWorkers]
		if w.thread != 0 {
			mem.At[asm.Thread](w.thread).Classes = 0
		}
		w.counters.Free()
		w.edges.free()
		w.search.scratch.Free()
		w.reads, w.search.steps, w.search.links = 0, 0, 0
	}
}
