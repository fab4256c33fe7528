package agent

/*
#include "stacks.h"

extern heaptap_sampler heaptap_heap;
extern uint64_t heaptap_min_size, heaptap_max_size;
void heaptap_on_sampled_alloc(void *, void *, void *, void *, void *, int64_t);
*/
import "C"

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/alloc/sites"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/capture"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// The bounds of the sampling interval, which grows with the allocation rate.
const leastHeapInterval, mostHeapInterval = 32 << 10, 256 << 20

// allocations is option alloc.
type allocations struct {
	session *session
	// exactFromStart means that no thread ever drew a longer distance to its next sample.
	exactFromStart  bool
	changedInterval bool
	current         atomic.Pointer[sampling]
}

// sampling lasts from when alloc is turned on until it is turned off.
type sampling struct {
	env     *jvmti.Env
	queue   *queue
	sweeper *sweeper
	redraw  redraw
	// exactFrom is the size from which no allocation is missed.
	exactFrom uint64

	// The queue guards these.
	table  *sites.Table
	window options.SizeRange
	opened time.Time
}

func heapIntervals(settings options.Options) (least, most uint64) {
	if settings.AllocExact == 0 {
		return leastHeapInterval, mostHeapInterval
	}
	interval := min(options.CertainInterval(settings.AllocExact), mostHeapInterval)
	return interval, interval
}

// load sets the interval before the first thread exists. A JVM that refuses is told of in configure.
func (a *allocations) load(t *jvmti.Thread, settings options.Options) {
	if settings.Alloc == (options.SizeRange{}) && settings.AllocExact == 0 {
		return
	}
	interval, _ := heapIntervals(settings)
	a.changedInterval = setInterval(t, interval) == nil
	a.exactFromStart = a.changedInterval && settings.AllocExact > 0
}

// setInterval holds the sampler, which only one agent can, no longer than it must.
func setInterval(t *jvmti.Thread, interval uint64) error {
	env, err := listenApart(t, nil, jvmti.CanGenerateSampledObjectAllocEvents)
	if err != nil {
		return err
	}
	return errors.Join(t.In(env).SetHeapSamplingInterval(interval), t.In(env).DisposeEnvironment())
}

func (a *allocations) configure(t *jvmti.Thread, settings options.Options) error {
	s := a.current.Load()
	switch {
	case settings.Alloc == options.SizeRange{}:
		a.pause(t)
	case s == nil:
		if err := a.start(t, settings); err != nil {
			return fmt.Errorf("option alloc is off: %w", err)
		}
	case s.window != settings.Alloc:
		a.session.sink.window(s.moveWindow(settings.Alloc))
	}
	return nil
}

func checkSampler() error {
	vm, err := hotSpot()
	if err != nil {
		return err
	}
	if !vm.Query().Enabled("UseTLAB") {
		return errors.New("HotSpot samples allocations in its thread-local buffers; remove -XX:-UseTLAB")
	}
	return nil
}

func (a *allocations) start(t *jvmti.Thread, settings options.Options) (err error) {
	if !t.OffersVersion(11) {
		return errors.New("allocation sampling needs JDK 11 or later")
	}
	if err := checkSampler(); err != nil {
		return err
	}
	s := &sampling{exactFrom: math.MaxUint64, window: settings.Alloc}
	s.env, err = listenApart(t, nil, append(stackCapabilities, jvmti.CanGenerateSampledObjectAllocEvents)...)
	if errors.Is(err, jvmti.ErrNotAvailable) {
		return errors.New("another agent holds the JVM's only allocation sampler; stop that profiler, then set alloc again")
	} else if err != nil {
		return err
	}
	t, a.changedInterval = t.In(s.env), true
	least, most := heapIntervals(settings)
	s.table = newSiteTable(snapshot.HeapSite, &C.heaptap_heap, least, most)
	s.sweeper = newSweeper(s.table)
	s.queue = openQueue(queueOf(&C.heaptap_heap), s.receive)
	filterSizes(s.window)

	var unfixed error
	if s.redraw, unfixed = startRedraw(t, a.session.path(settings.DebugFile)); unfixed != nil {
		logf("cannot correct this JVM's allocation sampler, so estimates may be off by a fifth: %v", unfixed)
	}
	err = s.sweeper.start(s.queue)
	if err == nil {
		err = errors.Join(t.SetHeapSamplingInterval(least), t.Listen(jvmti.SampledObjectAlloc, uintptr(C.heaptap_on_sampled_alloc)))
	}
	if err == nil && a.exactFromStart && (unfixed == nil || t.OffersVersion(samplerMissesNoneSince)) {
		// A thread reports nothing until it takes a new allocation buffer, and a collection ends the old ones.
		err = t.ForceGarbageCollection()
		s.exactFrom = settings.AllocExact
	}
	if err != nil {
		s.end(t)
		return err
	}
	s.queue.with(func() { s.openWindow(s.window) })
	a.current.Store(s)
	return nil
}

func filterSizes(sizes options.SizeRange) {
	atomic.StoreUint64((*uint64)(&C.heaptap_min_size), sizes.Min)
	atomic.StoreUint64((*uint64)(&C.heaptap_max_size), sizes.Max)
}

func (s *sampling) receive(r *capture.Record) {
	if r.Kind == capture.Begin && (r.Amount < s.window.Min || r.Amount > s.window.Max) {
		s.table.Discard(r)
	} else {
		s.table.Receive(r)
	}
	s.sweeper.wakeIfDue()
}

func (s *sampling) openWindow(sizes options.SizeRange) {
	s.window, s.opened = sizes, time.Now()
	if max(sizes.Min, 1) < s.exactFrom {
		s.table.Estimate()
	}
}

func (s *sampling) closeWindow() *snapshot.Window {
	totals := s.table.CloseWindow(max(s.window.Min, 1) >= s.exactFrom && s.queue.lost() == 0)
	totals.From, totals.To, totals.MinSize, totals.MaxSize = s.opened, time.Now(), s.window.Min, s.window.Max
	return totals
}

// moveWindow returns the totals of the old window. While it moves, C lets the sizes of both
// through and receive sorts them, so an allocation that lies in both is counted in just one.
func (s *sampling) moveWindow(sizes options.SizeRange) (totals *snapshot.Window) {
	filterSizes(options.SizeRange{Min: min(s.window.Min, sizes.Min), Max: max(s.window.Max, sizes.Max)})
	s.queue.with(func() {
		totals = s.closeWindow()
		s.openWindow(sizes)
	})
	filterSizes(sizes)
	return totals
}

func (a *allocations) contribute(to *snapshot.Snapshot) {
	s := a.current.Load()
	if s == nil {
		return
	}
	s.sweeper.sweepAfter(a.session.sink.recent.judgedBefore(to.Collection), sweepPatience(to))
	s.queue.with(func() {
		if s.queue.lost() > 0 {
			s.table.Estimate()
		}
		to.Sites = s.table.AppendSites(to.Sites)
	})
}

// sweepPatience is how long a snapshot waits for its live figures. Where the JVM may exit straight
// after this collection, it is the collection that waits for the snapshot.
func sweepPatience(s *snapshot.Snapshot) time.Duration {
	if hook.AwaitsReader(s.UsedAfter) {
		return 0
	}
	return 250 * time.Millisecond
}

// stop leaves the interval as another profiler would expect to find it.
func (a *allocations) stop(t *jvmti.Thread) {
	const hotSpotInterval = 512 << 10
	a.pause(t)
	if a.changedInterval && !exiting.Load() {
		_ = setInterval(t, hotSpotInterval)
	}
}

func (a *allocations) pause(t *jvmti.Thread) {
	if s := a.current.Swap(nil); s != nil {
		s.end(t)
		var totals *snapshot.Window
		s.queue.with(func() { totals = s.closeWindow() })
		a.session.sink.window(totals)
	}
}

func (s *sampling) end(t *jvmti.Thread) {
	// On JDK 11 only this takes the sampler off the allocation path.
	_ = t.In(s.env).Ignore(jvmti.SampledObjectAlloc)
	_ = t.In(s.env).DisposeEnvironment()
	s.redraw.stop()
	s.queue.close()
	s.sweeper.stop()
}
