package hook

import (
	"errors"
	"sync"
	"sync/atomic"
)

// cycleRequest starts a concurrent cycle, given JVMTI's ForceGarbageCollection.
type cycleRequest func(force func() error) error

// forceIsConcurrent is for a collector whose forced collection is an ordinary cycle.
func forceIsConcurrent(force func() error) error { return force() }

// HasCycle reports whether RequestCycle works on this JVM.
func (e *Engine) HasCycle() bool {
	return active.cycle != nil && (jvm.cycleFlag == 0 || jvm.cycleFlag.U8() != 0)
}

// requesting lets one request run at a time, and keeps Restore from removing the hook under it.
var requesting sync.Mutex

// RequestCycle starts a concurrent cycle that clears no soft reference, and never a full
// collection. force must call JVMTI's ForceGarbageCollection.
func (e *Engine) RequestCycle(force func() error) error {
	if !e.HasCycle() {
		return errors.New("this collector has no concurrent cycle to ask for")
	}
	return active.cycle(force)
}

// maxCauses is more than any JDK has.
const maxCauses = 64

// cycleRunning is set from the start of a concurrent collection to its end.
var cycleRunning atomic.Bool
