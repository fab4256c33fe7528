package census

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// To map or unmap memory, a thread needs the whole address space to itself. It can wait a long time
// for that, as when the application frees gigabytes. So GC threads cut their tables from a spare
// mapping, and a goroutine replaces that, and unmaps what they have given back, between passes.

// memoryPool hands out zeroed pages.
type memoryPool struct {
	lock      mem.Lock
	next, end mem.Address // what is left of the spare mapping
	returned  mem.Address // the first of a list of returnedBlock
	inUse     mem.Address
	// mappedLate counts the blocks that the spare mapping had no room for.
	mappedLate atomic.Uint64
}

type returnedBlock struct{ next, size mem.Address }

var (
	pool     memoryPool
	pageSize = mem.Address(os.Getpagesize())
)

//go:nosplit
func wholePages(size mem.Address) mem.Address { return (size + pageSize - 1) &^ (pageSize - 1) }

// take returns zeroed memory, or 0. If a pass needs more than was foreseen, it is mapped here,
// since a rare wait is better than a lost snapshot.
//
//go:nosplit
func (p *memoryPool) take(size mem.Address) (block mem.Address) {
	size = wholePages(size)
	p.lock.Acquire()
	if size <= p.end-p.next {
		block, p.next = p.next, p.next+size
	} else {
		block = mem.Map(size)
		p.mappedLate.Add(1)
	}
	if block != 0 {
		p.inUse += size
	}
	p.lock.Release()
	return block
}

// extend adds to the block that ends at an address, which it can only for the last one taken.
//
//go:nosplit
func (p *memoryPool) extend(end, size mem.Address) bool {
	p.lock.Acquire()
	ok := end != 0 && end == p.next && size <= p.end-p.next
	if ok {
		p.next, p.inUse = p.next+size, p.inUse+size
	}
	p.lock.Release()
	return ok
}

//go:nosplit
func (p *memoryPool) giveBack(block, size mem.Address) {
	if block == 0 {
		return
	}
	size = wholePages(size)
	p.lock.Acquire()
	*mem.At[returnedBlock](block) = returnedBlock{p.returned, size}
	p.returned, p.inUse = block, p.inUse-size
	p.lock.Release()
}

// The next two are nosplit so that their goroutine is not preempted while it holds the lock.

//go:nosplit
func (p *memoryPool) takeReturned() (returned, spare, spareSize, inUse mem.Address) {
	p.lock.Acquire()
	returned, spare, spareSize, inUse = p.returned, p.next, p.end-p.next, p.inUse
	p.returned = 0
	p.lock.Release()
	return returned, spare, spareSize, inUse
}

//go:nosplit
func (p *memoryPool) swapSpare(spare, size mem.Address) (old, oldSize mem.Address) {
	p.lock.Acquire()
	old, oldSize = p.next, p.end-p.next
	p.next, p.end = spare, spare+size
	p.lock.Release()
	return old, oldSize
}

// replaceSpare maps a spare of this size, and makes so much at its start resident.
func (p *memoryPool) replaceSpare(size, resident mem.Address) {
	if spare := mem.Map(size); spare != 0 || size == 0 {
		for at := mem.Address(0); at < min(resident, size); at += pageSize {
			*mem.At[uint8](spare + at) = 0
		}
		mem.Unmap(p.swapSpare(spare, size))
	}
}

func unmapAll(block mem.Address) (total mem.Address) {
	for block != 0 {
		header := *mem.At[returnedBlock](block)
		mem.Unmap(block, header.size)
		block, total = header.next, total+header.size
	}
	return total
}

// reserving is the goroutines' side of the pool.
var reserving struct {
	sync.Mutex
	passes uint64 // at the last call of Reserve
	// passing is what the latest passes took and gave back, and so the next will want again.
	passing mem.Address
}

// loadedClasses sizes the tables of a first pass, which then need not grow.
var loadedClasses atomic.Uint32

// Reserve maps what the next pass will need, in a JVM with so many classes and GC threads. Call it
// before the first pass, and then every second or so.
func Reserve(classes, threads uint32) {
	const (
		leastSpare        = 2 << 20
		perClass          = 640
		firstPassPerClass = 512
		perThread         = 192 << 10
		perClassAndThread = 16
	)
	loadedClasses.Store(classes)
	reserving.Lock()
	defer reserving.Unlock()
	returned, spare, spareSize, inUse := pool.takeReturned()
	freed := unmapAll(returned)
	if passes := outbox.published.Load(); passes != reserving.passes {
		reserving.passes, reserving.passing = passes, freed
	}
	needed := logSize*mem.SizeOf[edge]() + mem.Address(classes)*(perClass+perClassAndThread*mem.Address(threads)) + perThread*mem.Address(threads)
	wanted := leastSpare + max(needed-min(inUse, needed), reserving.passing)
	// If the spare mapping is resident, the application has called mlockall since it was made.
	if spareSize < wanted-leastSpare/4 || spareSize > 2*wanted || mem.IsResident(spare+spareSize-pageSize) {
		// A first pass fills its tables under a lock, where each page fault would hold up every thread.
		var resident mem.Address
		if inUse == 0 {
			resident = mem.Address(classes) * firstPassPerClass
		}
		pool.replaceSpare(wholePages(wanted), resident)
	}
}

// Release forgets every class and unmaps all the memory. No pass may be under way.
func Release() {
	reserving.Lock()
	defer reserving.Unlock()
	forgetClasses()
	classes.free()
	spill.log.free()
	if m := &outbox.messages[0]; m.pass.Load() == 0 { // otherwise the decoder may be reading it
		m.buffer.free()
	}
	for i := range workerCount.Load() {
		workers[i].free()
	}
	returned, _, _, _ := pool.takeReturned()
	unmapAll(returned)
	pool.replaceSpare(0, 0)
	reserving.passing = 0
}

// buffer is zeroed memory from the pool that one thread can grow. Growing may move it.
type buffer struct {
	base, size mem.Address
}

// reserve makes the buffer at least size bytes long, and reports whether it could.
//
//go:nosplit
func (b *buffer) reserve(size mem.Address) bool { return size <= b.size || growBufferIndirect(b, size) }

var growBufferIndirect = runtimefree.Indirect((*buffer).grow)

//go:nosplit
func (b *buffer) grow(size mem.Address) bool {
	if more := wholePages(max(size-b.size, b.size/8)); pool.extend(b.base+b.size, more) {
		b.size += more
		return true
	}
	size = wholePages(max(size, b.size+b.size/2))
	base := pool.take(size)
	if base == 0 {
		return false
	}
	// A page that is only read takes no memory, so zeros are not copied.
	for i := range b.size / mem.WordSize {
		if word := *mem.Index[uint64](b.base, i); word != 0 {
			*mem.Index[uint64](base, i) = word
		}
	}
	b.free()
	b.base, b.size = base, size
	return true
}

//go:nosplit
func (b *buffer) free() {
	pool.giveBack(b.base, b.size)
	*b = buffer{}
}

// zero clears memory without touching the pages that are still clear.
//
//go:nosplit
func zero(start, size mem.Address) {
	for i := range size / mem.WordSize {
		if word := mem.Index[uint64](start, i); *word != 0 {
			*word = 0
		}
	}
}
