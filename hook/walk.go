package hook

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

type walkState uint8

const (
	noWalk      walkState = iota
	walkOffered           // the next worker to come starts it
	walkRunning
	walkDraining // every unit is taken, so no more workers join
)

// walk is a visit to the objects in the collector's mark bitmap, shared out among the collector's
// workers in units, such as regions. The pass's lock guards the plain fields.
var walk struct {
	state    walkState
	endsPass bool
	workers  int
	units    uintptr
	next     atomic.Uintptr
	started  int64
	used     uint64 // of the heap, at the start
	exiting  atomic.Bool
}

// cpuTime is what GC threads have spent in walks and in Finish, in nanoseconds.
var cpuTime atomic.Int64

// offerWalk has the next workers that call joinWalk visit so many units. The caller holds the lock.
//
//go:nosplit
func offerWalk(units mem.Address, endsPass bool) {
	walk.state, walk.units, walk.endsPass, walk.workers = walkOffered, uintptr(units), endsPass, 0
	walk.next.Store(0)
}

// onPauseWorker receives a worker's task inside a full collection.
//
//go:nosplit
func onPauseWorker(*asm.Frame) { joinWalk(Full, false) }

// joinWalk takes part in the offered walk. A concurrent worker joins HotSpot's suspendible thread
// set, so that nothing moves except while it yields.
//
//go:nosplit
func joinWalk(kind Kind, concurrent bool) {
	w, _ := currentWorker()
	if w == nil {
		return
	}
	started := mem.ThreadCPU.Now()
	if w.setConcurrent(concurrent); concurrent {
		mem.Call(jvm.join, 0, 0, 0)
	}
	if w.enter(kind) {
		for unit := walk.next.Add(1) - 1; unit < walk.units; unit = walk.next.Add(1) - 1 {
			if !w.carryOn() || !active.walk(w, mem.Address(unit)) {
				w.spoil()
				break
			}
		}
		w.leave()
	}
	if w.setConcurrent(false); concurrent {
		mem.Call(jvm.leave, 0, 0, 0)
	}
	cpuTime.Add(mem.ThreadCPU.Now() - started)
}

//go:nosplit
func (w *Worker) enter(kind Kind) bool {
	pass.lock.Acquire()
	ok := pass.open && pass.kind == kind && (walk.state == walkOffered || walk.state == walkRunning)
	if ok {
		if walk.state == walkOffered {
			walk.state, walk.started, walk.used = walkRunning, mem.Monotonic.Now(), heapUsed()
		}
		walk.workers++
		w.pass = pass.Number
	}
	pass.lock.Release()
	return ok
}

//go:nosplit
func (w *Worker) spoil() {
	if pass.current.Load() == w.pass {
		pass.spoiled.Store(true)
	}
}

// leave ends a worker's share of the walk. The last one out closes the walk, and perhaps the pass.
//
//go:nosplit
func (w *Worker) leave() {
	pass.lock.Acquire()
	last := false
	if pass.current.Load() == w.pass {
		walk.workers--
		walk.state, last = walkDraining, walk.workers == 0
	}
	if last && !walk.endsPass {
		walk.state, last = noWalk, false
	}
	pass.lock.Release()
	if !last {
		return
	}
	// Finish may yield to a pause, which needs the lock.
	complete := passIsSound() && finishPass(w)
	pass.lock.Acquire()
	switch {
	case pass.current.Load() != w.pass:
	case complete && passIsSound():
		endPass(true)
	default:
		abandonPass()
	}
	pass.lock.Release()
}

// yield lets a waiting safepoint happen, and reports whether the pass is still worth finishing.
//
//go:nosplit
func (w *Worker) yield() bool {
	if w.isAwaited() {
		mem.Call(jvm.leave, 0, 0, 0)
		mem.Call(jvm.join, 0, 0, 0)
		w.setConcurrent(true)
	}
	return pass.current.Load() == w.pass && passIsSound() && !walk.exiting.Load()
}

// carryOn is yield for a worker with objects still to visit, which also gives way to reclaiming.
//
//go:nosplit
func (w *Worker) carryOn() bool {
	const pollsPerCheck = 8
	w.polls++
	return w.yield() && (!w.concurrent || w.polls%pollsPerCheck != 0 || !memoryIsShortIndirect())
}

// The pointer keeps the deepest chain of calls within Go's limit, with arm64's larger frames too.
var memoryIsShortIndirect = runtimefree.Indirect(memoryIsShort)

// memoryIsShort reports whether the application is using up the last of the heap while the walk
// keeps the collector from freeing any. A heap that is full but quiet can be walked.
//
//go:nosplit
func memoryIsShort() bool {
	const grace = 2 * time.Millisecond
	used := heapUsed()
	if used <= walk.used || used < jvm.maxHeap/4*3 || mem.Monotonic.Now()-walk.started < int64(grace) {
		return false
	}
	// Collectors keep about a twentieth in reserve. Stop while most of the rest is still free.
	free := jvm.maxHeap - min(used+jvm.maxHeap/20, jvm.maxHeap)
	return used-walk.used > max(free/4, jvm.maxHeap/500)
}

// bitmap is a collector's mark bits.
type bitmap struct {
	words  mem.Address // the bits
	start  mem.Address // the address that bit 0 stands for
	shift  mem.Address // log2 of the bytes for each bit
	paired bool        // an object has two bits, and either means that it is live
}

// has reports whether a live object starts at exactly this address.
//
//go:nosplit
func (b *bitmap) has(at mem.Address) bool {
	bit := (at - b.start) >> (b.shift & 31)
	mask := uint64(1)
	if b.paired {
		mask = 0b11 &^ -uint64(bit%2)
	}
	return b.start+bit<<(b.shift&31) == at && *mem.Index[uint64](b.words, bit/64)>>(bit%64)&mask != 0
}

// countsNothing is a thread without counters, so that every object goes to Go.
var countsNothing asm.Thread

// scan visits the marked objects from one address, which starts a bitmap word, to another.
// It returns false if the walk must stop.
//
//go:nosplit
func (w *Worker) scan(b *bitmap, from, to mem.Address) bool {
	const wordsPerPoll = 512
	shift, thread := b.shift&31, &countsNothing
	if countInAssembly {
		thread = asm.CurrentThread()
	}
	next := uintptr(b.words + (from-b.start)>>shift/64*mem.WordSize)
	end := uintptr(b.words + (to-b.start+64<<shift-1)>>shift/64*mem.WordSize)
	marks := asm.Marks{Next: next, Start: uintptr(from), Scale: 1 << shift, Paired: b.paired}
	for {
		marks.End = min(marks.Next+wordsPerPoll*mem.WordSize, end)
		for o := asm.CountMarked(thread, &marks); o != 0; o = asm.CountMarked(thread, &marks) {
			if !w.visit(oop.Object(o), true) || w.isAwaited() && !w.yield() {
				return false
			}
		}
		if marks.Next >= end {
			return true
		}
		if !w.carryOn() {
			return false
		}
	}
}
