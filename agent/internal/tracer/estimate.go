package tracer

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/mem"
)

// What a trace costs, a little above what the benchmark's graph suite measures.
const (
	fixedCost        = 10 * time.Millisecond
	costPerObject    = 25 * time.Nanosecond
	costPerReference = 8 * time.Nanosecond
	costPerColored   = 20 * time.Nanosecond // a reference of ZGC's
	costPerClass     = 4 * time.Microsecond
	costPerThread    = 100 * time.Microsecond
	forkFixedCost    = 2 * time.Millisecond
	forkCostPerMB    = 15 * time.Microsecond

	fixedFileSize, filePerClass, filePerThread = 128 << 10, 150, 500

	maxWorkers       = 8
	objectsPerWorker = 250_000 // fewer do not pay for a thread
	// memoryReserve is left free beside a child's worst case, and a child is ended when less is.
	memoryReserve = 64 << 20
	threadReserve = 16 // left for the application
)

// Estimate is what a capture would take now. It counts the dead objects that no collection has freed yet.
type Estimate struct {
	HeapUsed, Objects uint64
	FileSize          uint64
	Pause             time.Duration // without a fork
	ForkedPause       time.Duration
	CPU               time.Duration // of tracing and compressing, either way
	NoFork            string        // why the JVM cannot be forked, or empty

	workers    int
	streamSize uint64 // before compression
	forkMemory uint64 // the most that a child can add
	room       limits.Usage
}

// Estimate looks at a sample of the heap, which takes a few milliseconds and no pause.
func (tr *Tracer) Estimate() Estimate {
	e := Estimate{HeapUsed: jvm.heap.used(), workers: 1, NoFork: jvm.heap.unforkable}
	var references uint64
	e.Objects, references = sampleHeap(e.HeapUsed)
	names := uint64(jvm.classCount.U32())*filePerClass + uint64(jvm.threadCount.U32())*filePerThread
	e.streamSize, e.FileSize = 4*names+6*e.Objects+4*references, fixedFileSize+names+e.Objects+3*references

	threads, err := limits.Threads(os.Getpid())
	spareThreads := err != nil || threads.Room() > threadReserve+maxWorkers
	perReference := costPerReference
	if jvm.references.colored {
		perReference = costPerColored
	} else if spareThreads { // ZGC's barrier works only on the JVM's own threads
		e.workers = max(1, min(jvm.processors, maxWorkers, int(e.Objects/objectsPerWorker)))
	}
	// Several workers gain nothing on a linked list, so the estimate does not count on them.
	e.Pause = fixedCost + time.Duration(jvm.classCount.U32())*costPerClass + time.Duration(jvm.threadCount.U32())*costPerThread +
		time.Duration(e.Objects)*costPerObject + time.Duration(references)*perReference
	e.CPU = 2 * e.Pause

	// With no limit that can be read, the smallest workspace is tried, and no fork.
	if e.room, err = limits.Memory(os.Getpid()); err != nil {
		e.room = limits.Usage{Limit: leastMemory(e.HeapUsed, e.workers), Name: "memory"}
	}
	if e.NoFork != "" {
		return e
	}
	copied, copyErr := memoryToCopy()
	e.ForkedPause = forkFixedCost + time.Duration(copied>>20)*forkCostPerMB
	e.forkMemory = copied + leastMemory(e.HeapUsed, 1) + memoryReserve
	switch {
	case err != nil || copyErr != nil:
		e.NoFork = "the free memory cannot be read from /proc"
	case !spareThreads:
		e.NoFork = "the JVM is near its limit on processes (" + threads.Name + ")"
	default:
		e.checkForkFits(0)
	}
	return e
}

// checkForkFits sets NoFork unless the worst case fits beside some more bytes.
func (e *Estimate) checkForkFits(more uint64) {
	if need := e.forkMemory + more; e.NoFork == "" && need > e.room.Room() {
		e.NoFork = fmt.Sprintf("a fork could need %s, and %s is left (%s)", inBytes(need), inBytes(e.room.Room()), e.room.Name)
	}
}

// memoryToCopy returns the private memory that a child would share, all of which the JVM could then rewrite.
func memoryToCopy() (uint64, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	status, err := self.NewStatus()
	if err != nil {
		return 0, err
	}
	var free freeRanges
	free.find()
	total := status.RssAnon + status.VmSwap
	for _, r := range free.ranges[:free.count] {
		total -= min(total, mem.ResidentBytes(r.start, r.end))
	}
	return total, nil
}

func inBytes(n uint64) string { return humanize.Bytes(n) }
