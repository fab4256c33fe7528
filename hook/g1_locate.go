package hook

import (
	"math/bits"
	"slices"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
)

const previous, next = 0, 1

// g1Versions is what differs between releases of G1, besides the slots.
var g1Versions = []struct {
	jdks    jvmversion.Range
	bitmaps int
	marks   mem.Address // which of two bitmaps has a cycle's marks at Cleanup
	cause   string      // one that starts a cycle, and for which G1 neither undoes it nor clears soft references
}{
	{jdk(8, 8), 2, next, "G1 Humongous Allocation"},
	{jdk(11, 11), 2, previous, "G1 Humongous Allocation"},
	{jdk(17, 17), 2, previous, "G1 Periodic Collection"},
	{since(20), 1, 0, "G1 Periodic Collection"},
}

func locateG1(p *planner) {
	table := p.jvm.heap + p.Field("G1CollectedHeap::_hrm") + p.Field("G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	h := g1Heap{
		regions:       p.Word(table + p.Field("G1HeapRegionTable::_base")),
		regionCount:   p.Word(table + p.Field("G1HeapRegionTable::_length")),
		bottom:        p.Field("G1HeapRegion::_bottom", "HeapRegion::_bottom", "Space::_bottom"),
		top:           p.Field("G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top"),
		fullIsScanned: since(11).Contains(p.Version),
	}
	start, words := p.reserved()
	regionSize := p.Word(p.Field("G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes"))
	p.Check(h.regionCount*regionSize == words*mem.WordSize && p.Word(p.Word(h.regions)+h.bottom) == start,
		"G1's regions do not cover the heap")
	h.regionShift = mem.Address(bits.TrailingZeros(uint(regionSize)))
	if h.fullIsScanned {
		h.tag = p.Field("G1HeapRegion::_type", "HeapRegion::_type") + p.Field("G1HeapRegionType::_tag", "HeapRegionType::_tag")
		h.youngMask = uint32(p.Constant("G1HeapRegionType::YoungMask", "HeapRegionType::YoungMask"))
		h.humongousMask = uint32(p.Constant("G1HeapRegionType::HumongousMask", "HeapRegionType::HumongousMask"))
	}
	for _, v := range g1Versions {
		if !v.jdks.Contains(p.Version) {
			continue
		}
		pair := h.findBitmaps(p, v.bitmaps)
		if v.bitmaps == 2 {
			h.choice[Concurrent], h.choice[Full] = pair+v.marks*mem.WordSize, pair+next*mem.WordSize
		}
		h.cycles = locateG1Cycles(p, v.cause)
	}
	if p.Has("HeapRegionType::ArchiveMask") {
		h.archiveMask = uint32(p.Constant("HeapRegionType::ArchiveMask"))
	}
	if !p.HasVtable(g1CleanupOperation) {
		h.remark = p.Vtable("CMRemark", "CMCheckpointRootsFinalClosure")
		h.cleanup = p.Vtable("CMCleanup", "CMCleanUp")
	}
	h.fillers = locateG1Fillers(p, &h)
	p.heap.g1 = h
}

// findBitmaps fills in marks, and with two bitmaps returns where G1 points to the previous and the
// next. VMStructs has none of this, and the offsets change between updates, so it goes by shape:
// the marking object is the one that the heap points to, that points back, and that holds bitmaps
// which cover exactly the heap.
func (h *g1Heap) findBitmaps(p *planner, count int) (pair mem.Address) {
	const objectWords, bitmapWords, backPointerWithin = 64, 9, 4
	start, words := p.reserved()
	shift := mem.Address(bits.TrailingZeros(uint(p.layout.Alignment)))
	for object, fields := range p.pointees(p.Size("G1CollectedHeap"), objectWords) {
		if !slices.Contains(fields[:backPointerWithin], p.jvm.heap) {
			continue
		}
		// A bitmap has the heap's start and size, a shift, and soon after the bits and their number.
		var marks []bitmap
		var places []mem.Address
		for i := range len(fields) - bitmapWords {
			f := fields[i:][:bitmapWords]
			if n := slices.Index(f[4:], words*mem.WordSize>>shift); n >= 0 && f[0] == start && f[1] == words && uint32(f[2]) == uint32(shift-3) {
				marks = append(marks, bitmap{words: f[3+n], start: start, shift: shift})
				places = append(places, object+mem.Address(i)*mem.WordSize)
			}
		}
		if len(marks) != count {
			continue
		}
		copy(h.marks[:], marks)
		if count == 1 {
			return 0
		}
		// A bitmap may start with a vtable pointer. Its commit listener also points to it, in an earlier field,
		// so G1's own previous and next are the last such pair.
		is := func(pointer mem.Address, n int) bool { return places[n]-pointer <= mem.WordSize }
		for i := len(fields) - 2; i >= 0; i-- {
			if a, b := fields[i], fields[i+1]; is(a, 0) && is(b, 1) || is(a, 1) && is(b, 0) {
				h.first = min(a, b)
				return object + mem.Address(i)*mem.WordSize
			}
		}
	}
	p.Check(false, "G1's mark bitmap was not found")
	return 0
}

// pointees yields the first words of each object that a field of the heap, of this size, points to.
func (p *planner) pointees(heapSize mem.Address, words int) func(func(mem.Address, []mem.Address) bool) {
	const maxHeapSize, lowestPointer = 1 << 16, 1 << 16
	return func(yield func(mem.Address, []mem.Address) bool) {
		start, size := p.reserved()
		for _, pointer := range p.Words(p.jvm.heap, int(min(heapSize, maxHeapSize)/mem.WordSize)) {
			if pointer < lowestPointer || pointer%mem.WordSize != 0 || pointer-start <= size*mem.WordSize {
				continue
			}
			if fields, err := p.Memory().Words(pointer, words); err == nil && !yield(pointer, fields) {
				return
			}
		}
	}
}
