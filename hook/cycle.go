package hook

import (
	"errors"
	"sync"
	"sync/atomic"
)

// maxCauses is more than any JDK has.
const maxCauses = 64

// cycleRequests is the state of our own requests for concurrent cycles.
type cycleRequests struct {
	// requesting lets one request run at a time, and keeps Restore from removing the hook under it.
	requesting sync.Mutex
	running    atomic.Bool  // from the start of a concurrent collection to its end
	forcing    atomic.Int32 // requests that wait in forceIsConcurrent

	// The rest is for G1, whose forced collection is a full one unless its cause is swapped.
	swapCause atomic.Bool
	started   atomic.Uint64
	pending   atomic.Int32 // requests whose cycle has not ended; at exit it no longer falls
}

// forceIsConcurrent is for a collector whose forced collection is an ordinary cycle.
func forceIsConcurrent(e *Engine, force func() error) error {
	e.cycles.forcing.Add(1)
	defer e.cycles.forcing.Add(-1)
	return force()
}

// HasCycle reports whether RequestCycle works on this JVM.
func (e *Engine) HasCycle() bool {
	return e.collector.requestCycle != nil && (e.jvm.cycleFlag == 0 || e.jvm.cycleFlag.U8() != 0)
}

// RequestCycle starts a concurrent cycle that clears no soft reference, and never a full
// collection. force must call JVMTI's ForceGarbageCollection.
func (e *Engine) RequestCycle(force func() error) error {
	if !e.HasCycle() {
		return errors.New("this collector has no concurrent cycle to ask for")
	}
	return e.collector.requestCycle(e, force)
}
