// Package process measures the JVM apart from its objects: each kind of memory, threads, file
// descriptors and CPU time, with their limits.
package process

import (
	"sync"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// readingInterval is the time between the readings that have no snapshot.
const readingInterval = time.Minute

// meter holds what is known of the process. It outlasts a session, so that the count of
// allocated bytes goes on after a new attach.
var meter struct {
	sync.Mutex
	allocation snapshot.AllocationCounter
	figures    snapshot.Process // the newest value of each
	usedHeap   uint64           // after the last collection

	kernel   kernel
	counters perfCounters
	code     ration
	buffers  *bufferPools // nil until they are found
}

// Probe adds the process's figures to each snapshot, and records them once a minute. It is always on.
type Probe struct {
	record func(*snapshot.Reading)
	stop   chan struct{} // nil until it is configured
}

// New returns a probe that gives its readings to record.
func New(record func(*snapshot.Reading)) *Probe { return &Probe{record: record} }

// Configure starts the readings.
func (p *Probe) Configure(t *jvmti.Thread, _ options.Options) error {
	if p.stop != nil {
		return nil
	}
	findBuffersOnce(t)
	p.stop = make(chan struct{})
	guard.Every(readingInterval, p.stop, p.recordReading)
	return nil
}

// Stop ends the readings.
func (p *Probe) Stop(*jvmti.Thread) {
	if p.stop != nil {
		close(p.stop)
	}
}

func (p *Probe) recordReading() {
	reading := snapshot.Reading{Time: time.Now()}
	measure(&reading.Process)
	p.record(&reading)
}

// Observe follows the heap's size and the bytes allocated.
func (*Probe) Observe(c snapshot.Collection) {
	meter.Lock()
	defer meter.Unlock()
	meter.figures.Allocated = meter.allocation.Add(c)
	meter.figures.HeapCommitted, meter.usedHeap = c.Committed, c.UsedAfter
}

// Contribute adds the process's figures.
func (p *Probe) Contribute(s *snapshot.Snapshot) {
	p.Observe(s.Collection)
	measure(&s.Process)
}

// measure fills p, and keeps the figures that other probes have put there.
func measure(p *snapshot.Process) {
	meter.Lock()
	defer meter.Unlock()
	figures := &meter.figures
	figures.ThreadsLive = p.ThreadsLive // in case HotSpot's counters are off
	vm, _ := hotspot.VM()
	if vm != nil {
		meter.counters.read(figures, vm)
		readMetaspace(figures)
		readFlagLimits(&figures.Limits, vm)
		meter.code.spend(func() {
			if bytes, err := codeCacheBytes(vm.Query()); err == nil {
				figures.CompiledCode = bytes
			}
		})
	}
	if meter.buffers != nil {
		meter.buffers.read(figures, meter.usedHeap)
	}
	meter.kernel.read(figures, vm)

	others := *p
	*p = *figures
	p.OffHeap, p.Threads, p.Monitors = others.OffHeap, others.Threads, others.Monitors
}

func findBuffersOnce(t *jvmti.Thread) {
	meter.Lock()
	defer meter.Unlock()
	vm, err := hotspot.VM()
	if err != nil || meter.buffers != nil {
		return
	}
	// Finding them may load three small classes, which must not be what fills the metaspace.
	const metaspaceRoom = 1 << 20
	figures := &meter.figures
	readFlagLimits(&figures.Limits, vm)
	if figures.Limits.Metaspace > 0 {
		meter.counters.read(figures, vm)
		if readMetaspace(figures); figures.MetaspaceTaken+metaspaceRoom > figures.Limits.Metaspace {
			return
		}
	}
	meter.buffers, _ = findBufferPools(t, vm) // without them, their figures say "not measured"
}
