package heapspace

// packing is how a collector places objects. None lies across two regions, unless it has them to itself.
type packing struct {
	shared [2]sharedRegion // by rising size
	unit   uint64          // what a larger object's size is rounded up to; 0 if the heap has no regions
}

// sharedRegion is a kind of region, or ZGC page, that holds many objects.
type sharedRegion struct{ size, largestObject uint64 }

// collectorPacking is this JVM's. NewGauge sets it, before any pass begins.
var collectorPacking packing

// footprint returns the space that an object takes among others of its size. For a mix of sizes that
// is right on average.
//
//go:nosplit
func (p *packing) footprint(size uint64) uint64 {
	for i := range p.shared {
		if region := &p.shared[i]; size != 0 && size <= region.largestObject {
			if fitting := region.size / size; fitting != 0 {
				return region.size / fitting
			}
		}
	}
	if unit := p.unit; unit != 0 {
		return (size + unit - 1) / unit * unit
	}
	return size
}

// Arrays sums up the large arrays that one thread has seen in a pass.
type Arrays struct {
	Waste   uint64 // the space that they make unusable
	Largest uint64
}

// Add takes an array's size in bytes. A small one wastes next to nothing, and may be left out.
//
//go:nosplit
func (a *Arrays) Add(size uint64) {
	a.Merge(Arrays{Waste: collectorPacking.footprint(size) - size, Largest: size})
}

// Merge adds another thread's sums.
//
//go:nosplit
func (a *Arrays) Merge(other Arrays) {
	a.Waste += other.Waste
	a.Largest = max(a.Largest, other.Largest)
}
