package tracer

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// heapSpaces tells which parts of the heap are in use. A goroutine may ask too, and gets a near answer.
type heapSpaces struct {
	kind        spaceKind
	heap        mem.Address // the CollectedHeap
	start, size mem.Address // its address range. ZGC's start is in a variable, which startAt is
	startAt     mem.Address
	collections mem.Address // where their count is
	maxHeap     uint64

	table, count     mem.Address // of pointers to spaces, regions or ZGC's pages
	generations      [4]mem.Address
	bottom, top, end mem.Address // offsets in a space or region
	regionSize       mem.Address

	shenandoahState mem.Address // a function
	unforkable      string      // why a child would not have a snapshot of the heap, if so
}

type spaceKind uint8

const (
	oneSpace spaceKind = iota // nothing is known but the address range, as with CMS and Epsilon
	generationSpaces
	regionSpaces
	zGranules
)

func locateSpaces(q *vmvars.Query) heapSpaces {
	h := heapSpaces{heap: q.Word(q.Field("Universe::_collectedHeap")), count: 1, maxHeap: uint64(q.Word(q.Flag("MaxHeapSize")))}
	h.collections = h.heap + q.Field("CollectedHeap::_total_collections")
	reserved := h.heap + q.Field("CollectedHeap::_reserved")
	h.start, h.size = q.Word(reserved+q.Field("MemRegion::_start")), q.Word(reserved+q.Field("MemRegion::_word_size"))*mem.WordSize
	h.regionSize = h.size
	switch {
	case q.Enabled("UseG1GC"):
		h.locateG1(q)
	case q.Enabled("UseShenandoahGC"):
		h.locateShenandoah(q)
	case q.Enabled("UseZGC"):
		h.locateZ(q)
	case q.Enabled("UseParallelGC"):
		h.locateParallel(q)
	case !q.Enabled("UseConcMarkSweepGC") && !q.Enabled("UseEpsilonGC"):
		h.locateSerial(q)
	}
	switch {
	case h.kind == zGranules:
		h.unforkable = "ZGC's heap is shared memory, which a fork does not copy"
	case q.Has("AllocateHeapAt") && q.Word(q.Flag("AllocateHeapAt")) != 0:
		h.unforkable = "the heap is in a file, which a fork does not copy"
	case q.Enabled("UseLargePages") && !q.Enabled("UseTransparentHugePages"):
		h.unforkable = "the heap is in reserved huge pages, of which a fork could run short"
	}
	return h
}

func (h *heapSpaces) locateG1(q *vmvars.Query) {
	table := h.heap + q.Field("G1CollectedHeap::_hrm") + q.Field("G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	h.kind = regionSpaces
	h.table, h.count = q.Word(table+q.Field("G1HeapRegionTable::_base")), q.Word(table+q.Field("G1HeapRegionTable::_length"))
	h.bottom = q.Field("G1HeapRegion::_bottom", "HeapRegion::_bottom", "Space::_bottom")
	h.top = q.Field("G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top")
	h.regionSize = q.Word(q.Field("G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes"))
	q.Check(h.count*h.regionSize == h.size, "G1's regions do not cover the heap")
}

func (h *heapSpaces) locateShenandoah(q *vmvars.Query) {
	h.kind = regionSpaces
	h.table, h.count = q.Word(h.heap+q.Field("ShenandoahHeap::_regions")), q.Word(h.heap+q.Field("ShenandoahHeap::_num_regions"))
	h.bottom, h.top = q.Field("ShenandoahHeapRegion::_bottom"), q.Field("ShenandoahHeapRegion::_top")
	h.regionSize = q.Word(q.Field("ShenandoahHeapRegion::RegionSizeBytes"))
	h.shenandoahState = q.Symbol("ShenandoahHeap::gc_state")
	q.Check(h.count*h.regionSize == h.size, "Shenandoah's regions do not cover the heap")
}

func (h *heapSpaces) locateZ(q *vmvars.Query) {
	prefix, generational := zKind(q)
	field := func(name string) mem.Address { return q.Field(prefix + name) }
	h.kind = zGranules
	h.table = q.Word(h.heap + field("CollectedHeap::_heap") + field("Heap::_page_table") + field("PageTable::_map") + field("GranuleMapForPageTable::_map"))
	h.size, h.regionSize = q.Word(q.Symbol(prefix+"AddressOffsetMax")), 1<<(q.Constant(prefix+"GranuleSizeShift")&63)
	h.count = h.size / h.regionSize
	if generational {
		h.startAt = q.Symbol("ZAddressHeapBase")
	} else {
		h.startAt = q.Symbol(prefix + "AddressGoodMask")
	}
}

func (h *heapSpaces) locateParallel(q *vmvars.Query) {
	young, old := q.Word(q.Field("ParallelScavengeHeap::_young_gen")), q.Word(q.Field("ParallelScavengeHeap::_old_gen"))
	h.locateGenerations(q, "PSYoungGen", young, q.Word(old+q.Field("PSOldGen::_object_space")))
	h.bottom, h.top = q.Field("MutableSpace::_bottom", "ImmutableSpace::_bottom"), q.Field("MutableSpace::_top")
	h.end = q.Field("MutableSpace::_end", "ImmutableSpace::_end")
}

func (h *heapSpaces) locateSerial(q *vmvars.Query) {
	youngAt := h.heap + q.Field("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens")
	oldAt := youngAt + mem.WordSize
	if !q.Has("GenCollectedHeap::_gens") {
		oldAt = h.heap + q.Field("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	}
	old := q.Word(q.Word(oldAt) + q.Field("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"))
	h.locateGenerations(q, "DefNewGeneration", q.Word(youngAt), old)
	h.bottom, h.top = q.Field("ContiguousSpace::_bottom", "Space::_bottom"), q.Field("ContiguousSpace::_top")
	h.end = q.Field("ContiguousSpace::_end", "Space::_end")
}

func (h *heapSpaces) locateGenerations(q *vmvars.Query, youngClass string, young, oldSpace mem.Address) {
	h.kind, h.count, h.generations[0] = generationSpaces, mem.Address(len(h.generations)), oldSpace
	for i, name := range []string{"eden", "from", "to"} {
		h.generations[1+i] = q.Word(young + q.Field(youngClass+"::_"+name+"_space"))
	}
}

// first returns the lowest address that an object can have now.
//
//go:nosplit
func (h *heapSpaces) first() mem.Address {
	if h.startAt != 0 {
		return h.startAt.Word()
	}
	return h.start
}

// space returns space i of count. Objects lie from bottom to top, and the rest is free.
//
//go:nosplit
func (h *heapSpaces) space(i mem.Address) (bottom, top, end mem.Address) {
	if h.kind == generationSpaces {
		space := h.generations[i%4]
		return (space + h.bottom).Word(), (space + h.top).Word(), (space + h.end).Word()
	}
	bottom = h.first() + i*h.regionSize
	end = bottom + h.regionSize
	if h.kind == oneSpace {
		return bottom, end, end
	}
	switch region := *mem.Index[mem.Address](h.table, i); {
	case region == 0:
		return bottom, bottom, end
	case h.kind == zGranules:
		return bottom, end, end
	default:
		// On JDK 8 the first region of a humongous object has the top of the whole object.
		return bottom, min((region + h.top).Word(), end), end
	}
}

// used returns the bytes that objects take, dead ones included.
func (h *heapSpaces) used() (total uint64) {
	for i := range h.count {
		if bottom, top, _ := h.space(i); top > bottom {
			total += uint64(top - bottom)
		}
	}
	return total
}

// isMoving reports whether Shenandoah is between marking and the end of its cycle. An object can
// have two addresses then, and on JDK 17 it goes on being moved during a safepoint.
//
//go:nosplit
func (h *heapSpaces) isMoving() bool {
	const hasForwarded, evacuation, updateReferences, weakRoots = 1, 4, 8, 16
	return h.shenandoahState != 0 && mem.Call(h.shenandoahState, h.heap, 0, 0)&(hasForwarded|evacuation|updateReferences|weakRoots) != 0
}

// isInUse reports whether an object can be at an address.
func (h *heapSpaces) isInUse(address mem.Address) bool {
	offset := address - h.first()
	if offset >= h.size {
		return false
	}
	from, to := offset/h.regionSize, offset/h.regionSize+1
	if h.kind == generationSpaces {
		from, to = 0, h.count
	}
	for i := from; i < to; i++ {
		if bottom, top, _ := h.space(i); bottom <= address && address < top {
			return true
		}
	}
	return false
}
