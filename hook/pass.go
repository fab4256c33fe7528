package hook

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// passState is the pass under way. A pass is begun, and then either finished or abandoned. The
// functions that change that need the engine's lock.
type passState struct {
	Pass
	open  bool
	kind  Kind   // of the collection that it belongs to
	epoch uint64 // when it began
	// missedObjects is set by a thread that could not do its share.
	missedObjects atomic.Bool
	// current is the number of the open pass, or 0, for workers to poll without the lock.
	current atomic.Uint64
	// rootRegionThreads counts G1's threads that feed the pass through object slots outside a pause.
	rootRegionThreads atomic.Int32
}

//go:nosplit
func (p *passState) isOpenFor(kind Kind) bool { return p.open && p.kind == kind }

// beginPass starts a pass, in place of any that is open. It does not once the hooks are restored.
//
//go:nosplit
func (e *Engine) beginPass(kind Kind) bool {
	e.abandonPass()
	pass := &e.pass
	if pass.epoch = e.epoch.Load(); pass.epoch%2 == 0 {
		return false
	}
	pass.Number++
	pass.Elements, pass.Concurrent, pass.open, pass.kind = false, kind == Concurrent, true, kind
	pass.missedObjects.Store(false)
	e.scan.state = noScan
	for i := range e.visitorCount {
		if begin := e.visitors[i%maxVisitors].Begin; begin != nil {
			begin(&pass.Pass)
		}
	}
	pass.current.Store(pass.Number)
	e.armObjectSlots(true)
	return true
}

// onlyCounts reports whether the open pass wants no more of an object than its class and size.
//
//go:nosplit
func (e *Engine) onlyCounts() bool { return e.countsInAssembly && !e.pass.Elements }

// armObjectSlots arms the slots that feed the open pass, or disarms them all.
//
//go:nosplit
func (e *Engine) armObjectSlots(armed bool) {
	for i := range e.slotCount {
		s, trampoline := &e.slots[i%collectorSlots], &asm.Slots[i%asm.MaxSlots]
		switch {
		case s.object == 0:
		case !armed || s.armed != during(e.pass.kind) || s.unlessElements && e.pass.Elements || s.onlyCounts && !e.onlyCounts():
			trampoline.Arm(false)
		default:
			// A lazy entry that was resolving itself during Apply has overwritten the trampoline.
			if s.Unresolved != 0 {
				s.Address.Swap(s.Original, mem.Address(asm.Trampoline(int(i))))
			}
			trampoline.Arm(true)
		}
	}
}

// finishPass calls each visitor's Finish until it is done. A worker, if there is one, yields in
// between, and then the result is false if the pass was given up meanwhile.
//
//go:nosplit
func (e *Engine) finishPass(w *Worker) bool {
	for i := range e.visitorCount {
		for finish := e.visitors[i%maxVisitors].Finish; finish != nil && !finish(); {
			if w != nil && !e.yield(w) {
				return false
			}
		}
	}
	return true
}

// passIsSound reports whether the pass has missed no object so far.
//
//go:nosplit
func (e *Engine) passIsSound() bool {
	return !e.pass.missedObjects.Load() && e.pass.epoch == e.epoch.Load()
}

//go:nosplit
func (e *Engine) endPass(complete bool) {
	pass := &e.pass
	pass.open = false
	pass.current.Store(0)
	e.armObjectSlots(false)
	for pass.rootRegionThreads.Load() > 0 {
		mem.Yield()
	}
	for i := range e.visitorCount {
		if end := e.visitors[i%maxVisitors].End; end != nil {
			end(complete)
		}
	}
	if complete {
		e.running[pass.kind%kinds].Pass = pass.Number
		e.schedule.noteComplete()
	}
}

// abandonPass gives up the open pass, if there is one.
//
//go:nosplit
func (e *Engine) abandonPass() {
	if e.pass.open {
		e.running[e.pass.kind%kinds].Abandoned = e.pass.epoch == e.epoch.Load()
		e.endPass(false)
	}
}

// endPassOfPause closes the pass of a stop-the-world collection, which is over.
//
//go:nosplit
func (e *Engine) endPassOfPause() {
	if !e.passIsSound() || e.scan.state != noScan {
		e.abandonPass()
		return
	}
	started := mem.ThreadCPU.Now()
	e.endPass(e.finishPass(nil))
	e.cpuTime.Add(mem.ThreadCPU.Now() - started)
}
