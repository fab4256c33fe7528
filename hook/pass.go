package hook

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// pass is the pass under way. The lock guards its changes of state.
var pass struct {
	Pass
	lock    mem.Lock
	open    bool
	kind    Kind   // of the collection that it belongs to
	epoch   uint64 // when it began
	spoiled atomic.Bool
	// current is the number of the open pass, or 0, for walkers to poll.
	current atomic.Uint64
	// scanners counts the threads that feed the pass through object slots outside a pause.
	scanners atomic.Int32
}

// epoch rises at each Apply and Restore, so it is odd while the engine runs. A pass that outlives
// its epoch has missed objects.
var epoch atomic.Uint64

// beginPass starts a pass, in place of any that is open. The caller holds the lock.
//
//go:nosplit
func beginPass(kind Kind) bool {
	abandonPass()
	if pass.epoch = epoch.Load(); pass.epoch%2 == 0 {
		return false
	}
	pass.Number++
	pass.Elements, pass.Concurrent, pass.open, pass.kind = false, kind == Concurrent, true, kind
	pass.spoiled.Store(false)
	walk.state = noWalk
	for i := range visitorCount {
		if begin := visitors[i%maxVisitors].Begin; begin != nil {
			begin(&pass.Pass)
		}
	}
	pass.current.Store(pass.Number)
	armObjectSlots(true)
	return true
}

//go:nosplit
func armObjectSlots(armed bool) {
	for i := range slotCount {
		s, trampoline := &installed[i%asm.MaxSlots], &asm.Slots[i%asm.MaxSlots]
		switch {
		case trampoline.Object == 0:
		case !armed || s.during != pass.kind || s.blind && pass.Elements:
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

// finishPass gives the visitors their last turns. It returns false if w had to give up.
//
//go:nosplit
func finishPass(w *Worker) bool {
	for i := range visitorCount {
		for finish := visitors[i%maxVisitors].Finish; finish != nil && !finish(); {
			if w != nil && !w.yield() {
				return false
			}
		}
	}
	return true
}

//go:nosplit
func passIsSound() bool { return !pass.spoiled.Load() && pass.epoch == epoch.Load() }

// endPass closes the open pass. The caller holds the lock.
//
//go:nosplit
func endPass(complete bool) {
	pass.open = false
	pass.current.Store(0)
	armObjectSlots(false)
	for pass.scanners.Load() > 0 {
		mem.Yield()
	}
	for i := range visitorCount {
		if end := visitors[i%maxVisitors].End; end != nil {
			end(complete)
		}
	}
	if complete {
		running[pass.kind%kinds].Pass = pass.Number
	}
}

// abandonPass gives up the open pass, if there is one. The caller holds the lock.
//
//go:nosplit
func abandonPass() {
	if pass.open {
		running[pass.kind%kinds].Abandoned = pass.epoch == epoch.Load()
		endPass(false)
	}
}

// endPause closes the pass of a stop-the-world collection, which is over. The caller holds the lock.
//
//go:nosplit
func endPause() {
	if !passIsSound() || walk.state != noWalk {
		abandonPass()
		return
	}
	started := mem.ThreadCPU.Now()
	endPass(finishPass(nil))
	cpuTime.Add(mem.ThreadCPU.Now() - started)
}
