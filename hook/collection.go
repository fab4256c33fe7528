package hook

import (
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// Kind is a kind of collection.
type Kind uint8

// The kinds. Only Full and Concurrent have passes.
const (
	Young Kind = iota
	Full
	Concurrent
	kinds
)

// Collection is one finished garbage collection.
type Collection struct {
	Kind                             Kind
	Pass                             uint64 // the number of its complete pass, or 0
	Abandoned                        bool   // it had a pass, which was given up
	UsedBefore, UsedAfter, Committed uint64

	cause      mem.Address // a constant string in libjvm
	start, end int64       // by the monotonic clock
	wall       int64
	epoch      uint64
}

// Cause returns HotSpot's name for what set off the collection.
func (c *Collection) Cause() string { return c.cause.CText() }

// Time returns when the collection ended.
func (c *Collection) Time() time.Time { return time.Unix(0, c.wall) }

// Duration returns how long the collection took.
func (c *Collection) Duration() time.Duration { return time.Duration(c.end - c.start) }

// onTraceHeap receives trace_heap(heap, when, tracer), which HotSpot calls before and after every collection.
//
//go:nosplit
func (e *Engine) onTraceHeap(frame *asm.Frame) {
	const before = 0
	kind := e.jvm.kindOf(mem.Address(frame.Args[2]))
	var awaited uint64
	e.lock.Acquire()
	if uint32(frame.Args[1]) == before {
		e.startCollection(kind)
	} else {
		awaited = e.endCollection(kind)
	}
	e.lock.Release()
	if awaited != 0 {
		e.finished.awaitReader(awaited)
	}
}

// kindOf tells a collection's kind by the class of its GCTracer.
//
//go:nosplit
func (j *addresses) kindOf(tracer mem.Address) Kind {
	for kind := range j.tracers {
		for i := range j.tracers[kind] {
			if j.tracers[kind][i] == tracer.Word() {
				return Kind(kind)
			}
		}
	}
	return Young
}

//go:nosplit
func (e *Engine) startCollection(kind Kind) {
	// G1's marking thread learns of its cycle when the pause that had the cause is over.
	if cause := e.jvm.nameOfCause(e.jvm.cause.U32()); e.lastCause == 0 || !mem.Equal(cause.CText(), "No GC") {
		e.lastCause = cause
	}
	e.running[kind%kinds] = Collection{
		Kind: kind, cause: e.lastCause, start: mem.Monotonic.Now(), UsedBefore: e.jvm.heapUsed(), epoch: e.epoch.Load(),
	}
	switch kind {
	case Young:
		if e.collector.beforeYoung != nil && e.pass.isOpenFor(Concurrent) {
			e.collector.beforeYoung(e)
		}
		return
	case Concurrent:
		e.cycles.running.Store(true)
		if e.pass.isOpenFor(Full) && e.passIsSound() {
			return // the full collection has already aborted this cycle
		}
	}
	if (e.collector.beginsLate || e.beginPass(kind)) && e.collector.begin != nil {
		e.collector.begin(e, kind)
	}
}

// endCollection queues the collection. If that must wait for the reader, it returns its position.
//
//go:nosplit
func (e *Engine) endCollection(kind Kind) (awaited uint64) {
	switch {
	case kind == Young && e.collector.afterYoung != nil:
		e.collector.afterYoung(e)
	case !e.pass.isOpenFor(kind):
	case kind == Full:
		e.endPassOfPause()
	case e.scan.state == scanOffered:
		e.endPass(false) // the cycle was undone before it marked anything
	default:
		e.abandonPass()
	}
	if kind == Concurrent {
		e.cycles.running.Store(false)
	}
	c := &e.running[kind%kinds]
	if c.epoch != e.epoch.Load() || !e.isApplied() || c.start == 0 {
		return 0 // its start was not seen
	}
	c.end, c.wall = mem.Monotonic.Now(), mem.Wall.Now()
	c.UsedAfter, c.Committed = e.jvm.heapUsed(), uint64(mem.Call(e.jvm.capacity, e.jvm.heap, 0, 0))
	position := e.finished.push(c)
	c.start = 0
	if c.Pass == 0 || !e.jvm.mayExitAfter(c.UsedAfter) {
		return 0
	}
	return position
}

// AwaitsReader reports whether a collection that leaves this much in use is held, for up to 20 ms,
// until it has been read.
//
//go:nosplit
func AwaitsReader(used uint64) bool { return engine.jvm.mayExitAfter(used) }

// mayExitAfter reports whether a collection that leaves this much in use may be the last. A JVM
// that exits on OutOfMemoryError does so straight after a collection, and tells no agent.
//
//go:nosplit
func (j *addresses) mayExitAfter(used uint64) bool { return j.exitsOnExhaustion && used > j.nearlyFull }

// onStop receives CollectedHeap::stop, which at exit waits for the collector's threads.
//
//go:nosplit
func (e *Engine) onStop(*asm.Frame) {
	e.lock.Acquire()
	e.exiting.Store(true)
	// The cycle may never be reported as over, but a pass that it completed stands.
	if e.running[Concurrent].Pass != 0 {
		e.endCollection(Concurrent)
	}
	e.lock.Release()
}

//go:nosplit
func (j *addresses) heapUsed() uint64 { return uint64(mem.Call(j.used, j.heap, 0, 0)) }

//go:nosplit
func (j *addresses) nameOfCause(cause uint32) mem.Address {
	return mem.Call(j.causeName, mem.Address(cause), 0, 0)
}
