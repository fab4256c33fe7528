// Package alloc is option alloc: it samples heap allocations, and follows each sample until it dies.
package alloc

/*
#include "../stacks/stacks.h"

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
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/agent/internal/probe/sites"
	"github.com/heaptap/heaptap/agent/internal/probe/stacks"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/snapshot"
)

// The bounds of the sampling interval, which grows with the allocation rate.
const leastHeapInterval, mostHeapInterval = 32 << 10, 256 << 20

var sampler = stacks.SamplerAt(unsafe.Pointer(&C.heaptap_heap))

// New returns the probe, which gives the totals of each allocation window to record. debugFile
// has libjvm's symbols, or is empty.
func New(debugFile string, record func(*snapshot.Window)) *Probe {
	return &Probe{debugFile: debugFile, record: record}
}

// Probe is option alloc.
type Probe struct {
	debugFile string
	record    func(*snapshot.Window)
	recent    recentCollections
	// exactFromStart means that no thread ever drew a longer distance to its next sample.
	exactFromStart  bool
	changedInterval bool
	current         atomic.Pointer[sampling]
}

// sampling lasts from when alloc is turned on until it is turned off.
type sampling struct {
	env      *jvmti.Env
	queue    *queue.Queue
	liveness *livenessChecker
	fix      samplerFix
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

// Load sets the interval before the first thread exists. If the JVM refuses, Configure reports it.
func (p *Probe) Load(t *jvmti.Thread, settings options.Options) {
	if settings.Alloc == (options.SizeRange{}) && settings.AllocExact == 0 {
		return
	}
	interval, _ := heapIntervals(settings)
	p.changedInterval = setInterval(t, interval) == nil
	p.exactFromStart = p.changedInterval && settings.AllocExact > 0
}

// setInterval gives the sampling capability back at once, since only one agent can hold it.
func setInterval(t *jvmti.Thread, interval uint64) error {
	env, err := t.ListenInNewEnv(nil, jvmti.CanGenerateSampledObjectAllocEvents)
	if err != nil {
		return err
	}
	return errors.Join(t.In(env).SetHeapSamplingInterval(interval), t.In(env).DisposeEnvironment())
}

// Configure turns sampling on or off, or moves its window of sizes.
func (p *Probe) Configure(t *jvmti.Thread, settings options.Options) error {
	s := p.current.Load()
	switch {
	case settings.Alloc == options.SizeRange{}:
		p.pause(t)
	case s == nil:
		if err := p.start(t, settings); err != nil {
			return fmt.Errorf("option alloc is off: %w", err)
		}
	case s.window != settings.Alloc:
		p.record(s.moveWindow(settings.Alloc))
	}
	return nil
}

// corruptsMemory is true of the updates in which sampling beside virtual threads crashes the JVM. Any
// program may start one at any time.
func corruptsMemory(v jvmversion.Version) bool { return v.Feature == 21 && v.Update < 2 }

func checkSampler(t *jvmti.Thread) error {
	if version, err := hotspot.Version(t); err == nil && corruptsMemory(version) {
		return fmt.Errorf("the sampler of JDK %v corrupts the JVM's memory when virtual threads run; update to 21.0.2 or later", version)
	}
	vm, err := hotspot.VM()
	if err != nil {
		return err
	}
	if !vm.Query().Enabled("UseTLAB") {
		return errors.New("HotSpot samples allocations in its thread-local buffers; remove -XX:-UseTLAB")
	}
	return nil
}

func (p *Probe) start(t *jvmti.Thread, settings options.Options) (err error) {
	if !t.OffersVersion(11) {
		return errors.New("allocation sampling needs JDK 11 or later")
	}
	if err := errors.Join(checkSampler(t), stacks.Prepare()); err != nil {
		return err
	}
	s := &sampling{exactFrom: math.MaxUint64, window: settings.Alloc}
	s.env, err = t.ListenInNewEnv(nil, append(stacks.Capabilities, jvmti.CanGenerateSampledObjectAllocEvents)...)
	if errors.Is(err, jvmti.ErrNotAvailable) {
		return errors.New("another agent holds the JVM's only allocation sampler; stop that profiler, then set alloc again")
	} else if err != nil {
		return err
	}
	t, p.changedInterval = t.In(s.env), true
	least, most := heapIntervals(settings)
	s.table = sampler.NewTable(snapshot.HeapSite, least, most)
	s.liveness = newLivenessChecker(s.table)
	s.queue = sampler.OpenQueue(s.receive)
	filterSizes(s.window)

	var unfixed error
	if s.fix, unfixed = fixSampler(t, p.debugFile); unfixed != nil {
		log.Printf("cannot correct this JVM's allocation sampler, so estimates may be off by a fifth: %v", unfixed)
	}
	err = s.liveness.start(s.queue)
	if err == nil {
		err = errors.Join(t.SetHeapSamplingInterval(least), t.Listen(jvmti.SampledObjectAlloc, uintptr(C.heaptap_on_sampled_alloc)))
	}
	if err == nil && p.exactFromStart && (unfixed == nil || t.OffersVersion(samplerMissesNoneSince)) {
		// A thread reports nothing until it takes a new allocation buffer, and a collection ends the old ones.
		err = t.ForceGarbageCollection()
		s.exactFrom = settings.AllocExact
	}
	if err != nil {
		s.end(t)
		return err
	}
	s.queue.With(func() { s.openWindow(s.window) })
	p.current.Store(s)
	return nil
}

func filterSizes(sizes options.SizeRange) {
	atomic.StoreUint64((*uint64)(&C.heaptap_min_size), sizes.Min)
	atomic.StoreUint64((*uint64)(&C.heaptap_max_size), sizes.Max)
}

func (s *sampling) receive(r *queue.Record) {
	if r.Kind == queue.Begin && (r.Amount < s.window.Min || r.Amount > s.window.Max) {
		s.table.Discard(r)
	} else {
		s.table.Receive(r)
	}
	s.liveness.wakeIfDue()
}

func (s *sampling) openWindow(sizes options.SizeRange) {
	s.window, s.opened = sizes, time.Now()
	if max(sizes.Min, 1) < s.exactFrom {
		s.table.Estimate()
	}
}

func (s *sampling) closeWindow() *snapshot.Window {
	totals := s.table.CloseWindow(max(s.window.Min, 1) >= s.exactFrom && s.queue.Lost() == 0)
	totals.From, totals.To, totals.MinSize, totals.MaxSize = s.opened, time.Now(), s.window.Min, s.window.Max
	return totals
}

// moveWindow returns the totals of the old window. While it moves, C lets the sizes of both
// through and receive sorts them, so an allocation that lies in both is counted in just one.
func (s *sampling) moveWindow(sizes options.SizeRange) (totals *snapshot.Window) {
	filterSizes(options.SizeRange{Min: min(s.window.Min, sizes.Min), Max: max(s.window.Max, sizes.Max)})
	s.queue.With(func() {
		totals = s.closeWindow()
		s.openWindow(sizes)
	})
	filterSizes(sizes)
	return totals
}

// Observe notes when a collection began.
func (p *Probe) Observe(c snapshot.Collection) { p.recent.add(c) }

// Contribute adds the sites.
func (p *Probe) Contribute(to *snapshot.Snapshot) {
	s := p.current.Load()
	if s == nil {
		return
	}
	s.liveness.checkAfter(p.recent.collectedBefore(to.Collection), livenessPatience(to))
	s.queue.With(func() {
		if s.queue.Lost() > 0 {
			s.table.Estimate()
		}
		to.Sites = s.table.AppendSites(to.Sites)
	})
}

// livenessPatience is how long a snapshot waits for its live figures. Where the JVM may exit straight
// after this collection, it is the collection that waits for the snapshot.
func livenessPatience(s *snapshot.Snapshot) time.Duration {
	if hook.AwaitsReader(s.UsedAfter) {
		return 0
	}
	return 250 * time.Millisecond
}

// Stop leaves the interval as another profiler would expect to find it.
func (p *Probe) Stop(t *jvmti.Thread) {
	const hotSpotInterval = 512 << 10
	p.pause(t)
	if p.changedInterval && !bridge.Exiting() {
		_ = setInterval(t, hotSpotInterval)
	}
}

func (p *Probe) pause(t *jvmti.Thread) {
	if s := p.current.Swap(nil); s != nil {
		s.end(t)
		var totals *snapshot.Window
		s.queue.With(func() { totals = s.closeWindow() })
		p.record(totals)
	}
}

func (s *sampling) end(t *jvmti.Thread) {
	// On JDK 11 only this takes the sampler off the allocation path.
	_ = t.In(s.env).Ignore(jvmti.SampledObjectAlloc)
	_ = t.In(s.env).DisposeEnvironment()
	s.fix.stop()
	s.queue.Close()
	s.liveness.stop()
}
