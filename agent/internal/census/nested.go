package census

import (
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// In a container of very many containers, a sample misses the one hot key whose collection grows.
// Only a look at every entry finds it, which is worth its cost while the heap is growing.

const (
	// maxOutliers is the most inner containers that can be large and still stand out.
	maxOutliers = 256
	// outlierBudget is how many entries a thread may look at for them in one pass.
	outlierBudget = 1 << 18
)

// inner returns the container in an entry of a container of class c, or a nil class.
//
//go:nosplit
func inner(entry oop.Object, c *class) (oop.Object, *class) {
	t := classOf(entry)
	if t != nil && (c.role == hashed || c.role == linked) {
		if entry = follow(entry, t.payload[0]); entry == 0 {
			return 0, nil
		}
		t = classOf(entry)
	}
	if t == nil || t.role < wrapper || t.role == chain {
		return 0, nil
	}
	return entry, t
}

// areContainers reports whether any of the gathered entries holds a container.
//
//go:nosplit
func (s *search) areContainers(c *class, found uint32) bool {
	for i := range found {
		if _, t := inner(s.memory().entries[i%maxEntries], c); t != nil {
			return true
		}
	}
	return false
}

var (
	isOutlierIndirect     = runtimefree.Indirect(isOutlier)
	reachOutliersIndirect = runtimefree.Indirect(reachOutliers)
)

//go:nosplit
func isOutlier(entry oop.Object, c *class) bool {
	o, t := inner(entry, c)
	return t != nil && measure(o, t).isLarge
}

// reachOutliers reaches every entry that holds a large container, or else none, and says which.
//
//go:nosplit
func reachOutliers(w *worker, gc *hook.Worker, v visit, c *class, size uint32) bool {
	s, count := &w.search, uint32(0)
	if !s.thorough || !heapIsGrowing.Load() || c.role >= linked || s.outlierChecks+uint64(size) > outlierBudget {
		return false
	}
	_, span := slots(v.object, c)
	for start := uint32(0); start < span.Count; {
		found, end := s.gatherFrom(v.object, c, start, 1, maxEntries)
		if end == start {
			return false // the application has put a shorter array in its place
		}
		// Empty slots cost something too.
		s.outlierChecks, start = s.outlierChecks+uint64(max(found, (end-start)/16)), end
		for i := range found {
			if entry := s.memory().entries[i%maxEntries]; isOutlierIndirect(entry, c) {
				s.memory().outliers[count%maxOutliers] = entry
				count++
			}
		}
		if count > maxOutliers || s.outlierChecks > 2*outlierBudget || gc.Interrupted() {
			return false
		}
	}
	for i := range count {
		w.reachEntry(visit{s.memory().outliers[i%maxOutliers], v.weight, briefQuota, v.depth}, c)
	}
	return count > 0
}
