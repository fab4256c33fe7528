package alloc

import (
	"slices"
	"sync"
	"time"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/snapshot"
)

// Generational ZGC's young collections keep whatever a weak JNI reference points to. So a sampled
// object can be found dead only once it is old, which takes at most maxTenuring of them, or a major
// collection that first promotes everything.
const maxTenuring = 15

var promotesAllFirst = []string{
	"JvmtiEnv ForceGarbageCollection", "System.gc()", "Diagnostic Command", "Allocation Stall",
	"Heap Inspection Initiated GC", "Heap Dump Initiated GC",
}

var weakReferencesKeepYoung = sync.OnceValue(func() bool {
	vm, err := hotspot.VM()
	if err != nil {
		return false
	}
	q := vm.Query()
	// ZGenerational went with the other mode. Only generational ZGC has ZCollectionIntervalMajor.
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
	r.starts = append(r.starts[max(len(r.starts)-kept, 0):], c.Began())
}

// collectedBefore returns the time before which an object must have been allocated for c to clear a
// weak reference to it, if it is garbage.
func (r *recentCollections) collectedBefore(c snapshot.Collection) time.Time {
	began := c.Began()
	if c.Kind != snapshot.Concurrent || !weakReferencesKeepYoung() || slices.Contains(promotesAllFirst, c.Cause) {
		return began
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := slices.DeleteFunc(slices.Clone(r.starts), func(start time.Time) bool { return !start.Before(began) })
	if len(earlier) < maxTenuring {
		return hotspot.ProcessStart()
	}
	slices.SortFunc(earlier, time.Time.Compare)
	return earlier[len(earlier)-maxTenuring]
}
