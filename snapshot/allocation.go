package snapshot

import "time"

// AllocationCounter works out the bytes that a process has allocated, from the heap's use around
// its collections. That misses what a concurrent cycle frees while the application allocates,
// so for ZGC and Shenandoah it is a lower bound. The zero value is ready.
type AllocationCounter struct {
	total uint64
	used  uint64    // after the last collection
	end   time.Time // of that collection
}

// Add takes the collections in the order of their ends, and returns the total so far.
// It passes over a repeated one, and over a heap walk, which does not know the heap's use.
func (a *AllocationCounter) Add(c Collection) uint64 {
	if c.Kind == Walk || c.Time.Equal(a.end) {
		return a.total
	}
	peak := c.UsedAfter
	// Where another collection ended inside this one, that has counted what was there before.
	if began := c.Began(); c.Kind != Concurrent || !began.Before(a.end) {
		peak = max(peak, c.UsedBefore)
	}
	a.total += peak - min(a.used, peak)
	a.used, a.end = c.UsedAfter, c.Time
	return a.total
}
