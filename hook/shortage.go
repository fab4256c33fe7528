package hook

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// A concurrent scan keeps the collector from freeing memory, so it gives way when that is short.
// Where a shortage ends in a full GC, that gives the snapshot. Where threads only stall, it can
// last for hours with none, so there a scan that is due or was asked for runs to its end.

// passSchedule is when the next complete pass is due.
type passSchedule struct {
	interval atomic.Int64 // 0 for never
	due      atomic.Int64 // by the monotonic clock
	last     atomic.Int64 // when one last ended, by the same clock
}

// SetInterval says how often a complete pass is wanted, with 0 for no wish.
func (e *Engine) SetInterval(interval time.Duration) { e.schedule.interval.Store(int64(interval)) }

// noteComplete has the next one due early, so that a cycle of the JVM's own gives it and none need be asked for.
//
//go:nosplit
func (s *passSchedule) noteComplete() {
	now := mem.Monotonic.Now()
	s.last.Store(now)
	s.due.Store(now + s.interval.Load()/4*3)
}

//go:nosplit
func (s *passSchedule) isDue() bool {
	return s.interval.Load() != 0 && mem.Monotonic.Now() >= s.due.Load()
}

// canSpareScan reports whether the heap is nearly full, and there is a recent snapshot of it.
//
//go:nosplit
func (e *Engine) canSpareScan() bool {
	const recent = 10 * time.Second
	last := e.schedule.last.Load()
	return last != 0 && mem.Monotonic.Now()-last < int64(recent) && !e.schedule.isDue() && e.jvm.heapUsed() >= e.jvm.maxHeap/4*3
}

var mustGiveWayIndirect = runtimefree.Indirect((*Engine).mustGiveWay)

//go:nosplit
func (e *Engine) mustGiveWay() bool {
	if e.collector.stallsWhenFull && (e.cycles.forcing.Load() > 0 || e.schedule.isDue()) {
		return false
	}
	return e.memoryIsShort()
}

// memoryIsShort reports whether the application is using up the last of the heap. One that is
// full but quiet can be scanned.
//
//go:nosplit
func (e *Engine) memoryIsShort() bool {
	const grace = 2 * time.Millisecond
	used, maxHeap := e.jvm.heapUsed(), e.jvm.maxHeap
	if used <= e.scan.used || used < maxHeap/4*3 || mem.Monotonic.Now()-e.scan.started < int64(grace) {
		return false
	}
	// Collectors keep about a twentieth in reserve. Stop while most of the rest is still free.
	free := maxHeap - min(used+maxHeap/20, maxHeap)
	return used-e.scan.used > max(free/4, maxHeap/500)
}
