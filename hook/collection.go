package hook

import (
	"sync/atomic"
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

// running is the collections under way. A young one can run inside a concurrent cycle.
var running [kinds]Collection

const queueSize = 4096

// finished carries collections from GC threads, which hold the pass's lock, to one goroutine.
var finished struct {
	ring          [queueSize]Collection
	written, read atomic.Uint64
	dropped       atomic.Uint64
	eventfd       int
}

// lastCause is the cause of the latest collection that had one.
var lastCause mem.Address

// onTraceHeap receives trace_heap(heap, when, tracer), which brackets every collection.
//
//go:nosplit
func onTraceHeap(frame *asm.Frame) {
	const before = 0
	kind, tracer := Young, mem.Address(frame.Args[2]).Word()
	for k := range jvm.tracers {
		for i := range jvm.tracers[k] {
			if jvm.tracers[k][i] == tracer {
				kind = Kind(k)
			}
		}
	}
	pass.lock.Acquire()
	mayBeLast := false
	if uint32(frame.Args[1]) == before {
		startCollection(kind)
	} else {
		endCollection(kind)
		c := &running[kind%kinds]
		mayBeLast = c.Pass != 0 && jvm.exitsOnExhaustion && c.UsedAfter > jvm.maxHeap/10*8
	}
	pass.lock.Release()
	if mayBeLast {
		awaitReader(finished.written.Load())
	}
}

//go:nosplit
func startCollection(kind Kind) {
	// G1's marking thread learns of its cycle when the pause that had the cause is over.
	if cause := causeName(jvm.cause.U32()); lastCause == 0 || !mem.Equal(cause.CText(), "No GC") {
		lastCause = cause
	}
	c := &running[kind%kinds]
	*c = Collection{Kind: kind, cause: lastCause, start: mem.Monotonic.Now(), UsedBefore: heapUsed(), epoch: epoch.Load()}
	if kind == Concurrent {
		cycleRunning.Store(true)
	}
	if kind == Young && pass.open && pass.kind == Concurrent && active.young != nil {
		active.young()
	}
	// A cycle that starts during a full collection has already been aborted by it.
	overtaken := kind == Concurrent && pass.open && pass.kind == Full && passIsSound()
	if kind != Young && !overtaken && (active.beginsLate || beginPass(kind)) && active.begin != nil {
		active.begin(kind)
	}
}

//go:nosplit
func endCollection(kind Kind) {
	switch {
	case !pass.open || pass.kind != kind:
	case kind == Full:
		endPause()
	case walk.state == walkOffered:
		endPass(false) // the cycle was undone before it marked anything
	default:
		abandonPass()
	}
	if kind == Concurrent {
		cycleRunning.Store(false)
	}
	c := &running[kind%kinds]
	if c.epoch != epoch.Load() || c.epoch%2 == 0 || c.start == 0 {
		return // its start was not seen
	}
	c.end, c.wall = mem.Monotonic.Now(), mem.Wall.Now()
	c.UsedAfter, c.Committed = heapUsed(), uint64(mem.Call(jvm.capacity, jvm.heap, 0, 0))
	written := finished.written.Load()
	waiting := written - finished.read.Load()
	if waiting < queueSize {
		finished.ring[written%queueSize] = *c
		finished.written.Store(written + 1)
	} else {
		finished.dropped.Add(1)
	}
	// Waking a thread would lengthen a young pause, and its record can wait for the next poll.
	if c.Kind != Young || waiting == queueSize/4 {
		mem.Signal(finished.eventfd)
	}
	if c.Pass != 0 && AwaitsReader(c.UsedAfter) {
		awaitReader(written + 1)
	}
	c.start = 0
}

// AwaitsReader reports whether a collection that leaves this much in use is held until it has been read.
//
//go:nosplit
func AwaitsReader(used uint64) bool { return jvm.exitsOnExhaustion && used > jvm.maxHeap/10*8 }

// awaitReader holds the collection briefly until its snapshot is on disk, since a JVM that exits
// on OutOfMemoryError does so straight after a collection, and tells no agent.
//
//go:nosplit
func awaitReader(position uint64) {
	const patience = 20 * time.Millisecond
	for deadline := mem.Monotonic.Now() + int64(patience); finished.read.Load() < position && mem.Monotonic.Now() < deadline; {
		mem.Yield()
	}
}

// onStop receives CollectedHeap::stop, which at exit waits for the collector's threads.
//
//go:nosplit
func onStop(*asm.Frame) {
	pass.lock.Acquire()
	walk.exiting.Store(true)
	// The cycle may never be reported as over, but a pass that it completed stands.
	if running[Concurrent].Pass != 0 {
		endCollection(Concurrent)
	}
	pass.lock.Release()
}

//go:nosplit
func heapUsed() uint64 { return uint64(mem.Call(jvm.used, jvm.heap, 0, 0)) }

//go:nosplit
func causeName(cause uint32) mem.Address { return mem.Call(jvm.causeName, mem.Address(cause), 0, 0) }
