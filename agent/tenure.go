package agent

import (
	"slices"
	"sync"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// Generational ZGC's young collections keep whatever a weak JNI reference points to. So a sampled
// object is judged only once it is old, which takes at most maxTenuring of them, or a major
// collection that first promotes everything.
const maxTenuring = 15

var promotesAllFirst = []string{
	"JvmtiEnv ForceGarbageCollection", "System.gc()", "Diagnostic Command", "Allocation Stall",
	"Heap Inspection Initiated GC", "Heap Dump Initiated GC",
}

var weakReferencesKeepYoung = sync.OnceValue(func() bool {
	vm, err := hotSpot()
	if err != nil {
		return false
	}
	q := vm.Query()
	// The flag that chose the mode has gone, along with the other mode; the second is generational ZGC's own.
	return q.Enabled("UseZGC") && (q.Enabled("ZGenerational") || !q.Has("ZGenerational") && q.Has("ZCollectionIntervalMajor"))
})

// recentCollections remembers when the latest collections began.
type recentCollections struct {
	mu     sync.Mutex
	starts []time.Time
}

func (r *recentCollections) add(c snapshot.Collection) {
	const kept = 1024
	r.mu.Lock()
	defer r.mu.Unlock()
	r.starts = append(r.starts[max(len(r.starts)-kept, 0):], c.Time.Add(-c.Duration))
}

// judgedBefore returns the time before which an object must have been allocated for c to clear a
// weak reference to it, if it is garbage.
func (r *recentCollections) judgedBefore(c snapshot.Collection) time.Time {
	began := c.Time.Add(-c.Duration)
	if c.Kind != snapshot.Concurrent || !weakReferencesKeepYoung() || slices.Contains(promotesAllFirst, c.Cause) {
		return began
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := slices.DeleteFunc(slices.Clone(r.starts), func(start time.Time) bool { return !start.Before(began) })
	if len(earlier) < maxTenuring {
		return processStart()
	}
	slices.SortFunc(earlier, time.Time.Compare)
	return earlier[len(earlier)-maxTenuring]
}
