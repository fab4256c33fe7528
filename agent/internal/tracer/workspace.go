package tracer

import (
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
)

const (
	minRing, maxRing    = 4 << 20, 1 << 30
	minHeapForHugePages = 128 << 20
	memoryPerWorker     = 1 << 20
	memoryPerClass      = 2 << 10
	memoryPerThread     = 40 << 10 // with 50 frames
	// fixedMemory covers the class table and the compressor.
	fixedMemory = 8 << 20
)

// leastMemory returns what a trace takes, with the smallest ring.
func leastMemory(used uint64, workers int) uint64 {
	catalog := uint64(jvm.classCount.U32())*memoryPerClass + uint64(jvm.threadCount.U32())*memoryPerThread
	return catalog + used/32 + uint64(workers)*memoryPerWorker + minRing + fixedMemory
}

// ringSize returns a power of two. A ring that holds the whole graph keeps the disk and the compressor
// out of the pause, so it is that large where memory is plentiful.
func ringSize(wanted, spare uint64) uint64 {
	size := uint64(1) << bits.Len64(min(wanted, maxRing-1))
	for size > minRing && size > spare/4 {
		size /= 2
	}
	return max(size, minRing)
}

// mapping is memory outside Go's heap, of which only what is touched counts.
type mapping []byte

func newMapping(size uint64, sharing, pageAdvice int) (mapping, error) {
	// In a JVM that has called mlockall, a writable mapping would be filled at once.
	m, err := unix.Mmap(-1, 0, int(size), unix.PROT_NONE, sharing|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err == nil {
		_, _ = unix.Munlock(m), unix.Madvise(m, pageAdvice) // a refusal costs only memory or time
		if err = unix.Mprotect(m, unix.PROT_READ|unix.PROT_WRITE); err != nil {
			err = errors.Join(err, unix.Munmap(m))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the JVM cannot map %s for the tracer (%w); raise its limit on memory or address space", inBytes(size), err)
	}
	return m, nil
}

func (m mapping) address() mem.Address { return mem.Of(&m[0]) }

func (m mapping) free() { _ = unix.Munmap(m) } // fails only for a range that is not mapped

func newRing(size uint64, forked bool) (mapping, error) {
	sharing := unix.MAP_PRIVATE
	if forked {
		sharing = unix.MAP_SHARED
	}
	m, err := newMapping(size+uint64(mem.SizeOf[ring]()), sharing, unix.MADV_HUGEPAGE)
	if err == nil {
		mem.At[ring](m.address()).mask = size/uint64(mem.SizeOf[block]()) - 1
	}
	return m, err
}

// newWorkspace returns a tracing, followed by all its tables.
func newWorkspace(used uint64, workers int) (mapping, error) {
	var size mem.Address
	reserve := func(bytes mem.Address) (offset mem.Address) {
		const alignment = 64 << 10 // the largest page
		offset, size = size, (size+bytes+alignment-1)&^(alignment-1)
		return offset
	}
	units := jvm.heap.size>>unitShift + 1
	stretches := units << unitShift / stretchSize
	reserve(mem.SizeOf[tracing]())
	var (
		workerTable = reserve(mem.Address(workers) * mem.SizeOf[worker]())
		summaries   = reserve(stretches * mem.WordSize)
		queued      = reserve(stretches * 4)
		markWords   = reserve(units << unitShift / bytesPerMarkWord * mem.WordSize)
		markUnits   = reserve(units + mem.WordSize)
		entries     = reserve(classTableSize * mem.SizeOf[class]())
		byID        = reserve((maxClasses + 1) * mem.WordSize)
		slots       = reserve(maxAllSlots * 4)
	)
	m, err := newMapping(uint64(size), unix.MAP_PRIVATE, unix.MADV_NOHUGEPAGE)
	if err != nil {
		return nil, err
	}
	// The bitmap is read at random. ZGC's is too sparse for huge pages, and a small one would only grow.
	if !jvm.references.colored && used > minHeapForHugePages {
		_ = unix.Madvise(m[markWords:markUnits], unix.MADV_HUGEPAGE)
	}
	base := m.address()
	t := mem.At[tracing](base)
	t.workers, t.workerCount = base+workerTable, mem.Address(workers)
	t.marks = marks{size: jvm.heap.size, words: base + markWords, summaries: base + summaries, units: base + markUnits}
	t.queue.stretches, t.queue.capacity = base+queued, stretches
	t.classes.entries, t.classes.byID, t.classes.slots = base+entries, base+byID, base+slots
	return m, nil
}
