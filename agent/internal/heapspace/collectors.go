package heapspace

import (
	"math/bits"

	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// collector is how one collector uses its heap.
type collector struct {
	// packing is nil if the heap has no regions.
	packing func(*vmvars.Query, snapshot.Header) packing
	// reserve is the part of the maximum heap that live objects cannot fill. It may change over time.
	reserve func(q *vmvars.Query, maxHeap uint64) uint64
}

var collectors = map[string]collector{
	"Serial":     {reserve: fixedSurvivorSpaces},
	"CMS":        {reserve: fixedSurvivorSpaces},
	"Parallel":   {reserve: adaptiveSurvivorSpaces},
	"G1":         {packing: regions(g1RegionSize), reserve: g1Reserve},
	"Shenandoah": {packing: regions(shenandoahRegionSize), reserve: evacuationReserve},
	"ZGC":        {packing: zgcPages, reserve: zgcReserve},
}

func flag(q *vmvars.Query, name string) uint64 { return uint64(q.Word(q.Flag(name))) }

// smallFlag reads a flag that has 32 bits in some JDKs and 64 in others. Both machines are little-endian.
func smallFlag(q *vmvars.Query, name string) uint64 { return q.Uint(q.Flag(name), 4) }

func fixedSurvivorSpaces(q *vmvars.Query, maxHeap uint64) uint64 {
	young := flag(q, "MaxNewSize")
	if young >= maxHeap {
		young = maxHeap / (smallFlag(q, "NewRatio") + 1)
	}
	return 2 * young / (smallFlag(q, "SurvivorRatio") + 2)
}

// adaptiveSurvivorSpaces reads the spaces, since Parallel grows each up to a third of the young generation.
// Once the old generation is full there are only full collections, and those leave them as they are.
func adaptiveSurvivorSpaces(q *vmvars.Query, _ uint64) (size uint64) {
	young := q.Word(q.Field("ParallelScavengeHeap::_young_gen"))
	for _, name := range []string{"PSYoungGen::_from_space", "PSYoungGen::_to_space"} {
		space := q.Word(young + q.Field(name))
		bottom := q.Word(space + q.Field("MutableSpace::_bottom", "ImmutableSpace::_bottom"))
		end := q.Word(space + q.Field("MutableSpace::_end", "ImmutableSpace::_end"))
		size += uint64(end - bottom)
	}
	return size
}

func g1RegionSize(q *vmvars.Query) uint64 {
	return uint64(q.Word(q.Field("G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes")))
}

// g1Reserve is a region for eden, and one for what compaction and class sharing leave unfilled.
func g1Reserve(q *vmvars.Query, _ uint64) uint64 { return 2 * g1RegionSize(q) }

func shenandoahRegionSize(q *vmvars.Query) uint64 {
	return uint64(q.Word(q.Field("ShenandoahHeapRegion::RegionSizeBytes")))
}

func evacuationReserve(q *vmvars.Query, maxHeap uint64) uint64 {
	return maxHeap / 100 * smallFlag(q, "ShenandoahEvacReserve")
}

func regions(regionSize func(*vmvars.Query) uint64) func(*vmvars.Query, snapshot.Header) packing {
	return func(q *vmvars.Query, _ snapshot.Header) packing {
		size := regionSize(q)
		return packing{shared: [2]sharedRegion{{size, size}}, unit: size}
	}
}

const zgcSmallPage, zgcLargestMediumPage = 2 << 20, 32 << 20

// zgcPages follows ZHeuristics::set_medium_page_size, whose results VMStructs lacks. An object may
// take up to an eighth of a small or medium page.
func zgcPages(_ *vmvars.Query, header snapshot.Header) packing {
	const mediumPagesScaleSince = 14
	medium := uint64(zgcLargestMediumPage)
	if version, err := jvmversion.Parse(header.Version); err != nil || version.Feature >= mediumPagesScaleSince {
		medium = min(medium, 1<<bits.Len64(header.MaxHeap/32)/2)
	}
	return packing{shared: [2]sharedRegion{{zgcSmallPage, zgcSmallPage / 8}, {medium, medium / 8}}, unit: zgcSmallPage}
}

// zgcReserve is a page to relocate objects to.
func zgcReserve(*vmvars.Query, uint64) uint64 { return zgcSmallPage }
