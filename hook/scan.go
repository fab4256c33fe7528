package hook

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

type scanState uint8

const (
	noScan      scanState = iota
	scanOffered           // the next worker to come starts it
	scanRunning
	scanDraining // every unit is taken, so no more workers join
)

// bitmapScan is a visit to the objects in the collector's mark bitmap, shared out among the
// collector's workers in units, such as regions.
type bitmapScan struct {
	state    scanState
	endsPass bool
	workers  int
	units    uintptr
	next     atomic.Uintptr
	started  int64
	used     uint64 // of the heap, at the start
}

// offerScan has the next workers that call joinScan visit so many units. The caller holds the lock.
//
//go:nosplit
func (e *Engine) offerScan(units mem.Address, endsPass bool) {
	s := &e.scan
	s.state, s.units, s.endsPass, s.workers = scanOffered, uintptr(units), endsPass, 0
	s.next.Store(0)
}

// onPauseWorker receives a worker's task inside a full collection.
//
//go:nosplit
func (e *Engine) onPauseWorker(*asm.Frame) { e.joinScan(Full, false) }

// joinScan takes part in the offered scan. A concurrent worker joins HotSpot's suspendible thread
// set, so that nothing moves except while it yields.
//
//go:nosplit
func (e *Engine) joinScan(kind Kind, concurrent bool) {
	w := e.currentWorker()
	if w == nil {
		return
	}
	started := mem.ThreadCPU.Now()
	if concurrent {
		w.watchSafepoints(e.jvm.suspendAll)
		mem.Call(e.jvm.join, 0, 0, 0)
	}
	if e.enterScan(w, kind) {
		for unit := e.scan.next.Add(1) - 1; unit < e.scan.units; unit = e.scan.next.Add(1) - 1 {
			if !e.poll(w) || !e.collector.scanUnit(e, w, mem.Address(unit)) {
				e.giveUp(w)
				break
			}
		}
		e.leaveScan(w)
	}
	if concurrent {
		w.watchSafepoints(0)
		mem.Call(e.jvm.leave, 0, 0, 0)
	}
	e.cpuTime.Add(mem.ThreadCPU.Now() - started)
}

//go:nosplit
func (e *Engine) enterScan(w *Worker, kind Kind) bool {
	s := &e.scan
	e.lock.Acquire()
	ok := e.pass.isOpenFor(kind) && (s.state == scanOffered || s.state == scanRunning)
	if ok {
		if s.state == scanOffered {
			s.state, s.started, s.used = scanRunning, mem.Monotonic.Now(), e.jvm.heapUsed()
		}
		s.workers++
		w.pass = e.pass.Number
	}
	e.lock.Release()
	return ok
}

// isCurrent reports whether the pass that a worker entered is still the open one.
//
//go:nosplit
func (e *Engine) isCurrent(w *Worker) bool { return e.pass.current.Load() == w.pass }

//go:nosplit
func (e *Engine) giveUp(w *Worker) {
	if e.isCurrent(w) {
		e.pass.missedObjects.Store(true)
	}
}

// leaveScan ends a worker's share. The last one out closes the scan, and perhaps the pass.
//
//go:nosplit
func (e *Engine) leaveScan(w *Worker) {
	s, endsPass := &e.scan, false
	e.lock.Acquire()
	if e.isCurrent(w) {
		s.workers--
		s.state, endsPass = scanDraining, s.workers == 0 && s.endsPass
		if s.workers == 0 && !s.endsPass {
			s.state = noScan
		}
	}
	e.lock.Release()
	if !endsPass {
		return
	}
	// Finish may yield to a pause, which needs the lock.
	complete := e.passIsSound() && e.finishPass(w)
	e.lock.Acquire()
	switch {
	case !e.isCurrent(w):
	case complete && e.passIsSound():
		e.endPass(true)
	default:
		e.abandonPass()
	}
	e.lock.Release()
}

// yield lets a waiting safepoint happen, and reports whether the pass is still worth finishing.
//
//go:nosplit
func (e *Engine) yield(w *Worker) bool {
	if w.safepointIsWaiting() {
		mem.Call(e.jvm.leave, 0, 0, 0)
		mem.Call(e.jvm.join, 0, 0, 0)
		w.watchSafepoints(e.jvm.suspendAll)
	}
	return e.isCurrent(w) && e.passIsSound() && !e.exiting.Load()
}

// poll is yield for a worker with objects still to visit. It also ends the scan when memory is short.
//
//go:nosplit
func (e *Engine) poll(w *Worker) bool {
	const pollsPerCheck = 8
	w.polls++
	return e.yield(w) && (!w.isConcurrent() || w.polls%pollsPerCheck != 0 || !mustGiveWayIndirect(e))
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

// withoutCounters stands in for the thread when every object must go to Go.
var withoutCounters asm.Thread

// scanRange visits the marked objects from one address, which starts a bitmap word, to another.
// It returns false if the scan must stop.
//
//go:nosplit
func (e *Engine) scanRange(w *Worker, b *bitmap, from, to mem.Address) bool {
	const wordsPerPoll = 512
	shift, thread := b.shift&31, &withoutCounters
	if e.countsInAssembly {
		thread = asm.CurrentThread()
	}
	next := uintptr(b.words + (from-b.start)>>shift/64*mem.WordSize)
	end := uintptr(b.words + (to-b.start+64<<shift-1)>>shift/64*mem.WordSize)
	marks := asm.Marks{Next: next, Start: uintptr(from), Scale: 1 << shift, Paired: b.paired}
	for {
		marks.End = min(marks.Next+wordsPerPoll*mem.WordSize, end)
		for o := asm.CountMarked(thread, &marks); o != 0; o = asm.CountMarked(thread, &marks) {
			if !e.visit(w, oop.Object(o), true) || w.safepointIsWaiting() && !e.yield(w) {
				return false
			}
		}
		if marks.Next >= end {
			return true
		}
		if !e.poll(w) {
			return false
		}
	}
}
