package leaks

import (
	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
)

// Few snapshots have references once nothing grows, and most of what they say is an estimate. So among
// thousands of fields some rise by chance. The classes' counts are exact and in every snapshot, and so have the last word.

// growsByCount reports whether a class grows at about the pace of an estimate, or faster.
func (h *history) growsByCount(c *class, bytesPerHour float64) bool {
	const estimateError = 4
	all := h.counts()
	counted := all.byName[c.key]
	if counted == nil {
		return false
	}
	least, size := 1.0, max(counted.bytes.Last()/max(counted.objects.Last(), 1), 1)
	if c.role != application && !c.isLoader && !c.isThread {
		least = leastBytes / 2 // strings and the like creep up in any JVM
	}
	byBytes, byObjects := all.clock.FitCapacity(counted.bytes, least), all.clock.Fit(counted.objects, max(least/size, 1))
	return max(byBytes.PerHour, size*byObjects.PerHour) > bytesPerHour/estimateError
}

// hasStoppedSince reports whether the count of a class grew with a finding up to the newest snapshot with references,
// and the later ones show the end of that.
func (h *history) hasStoppedSince(f *finding, c *class) bool {
	if c == nil || f.inBytes || h.clock.Fit(c.objects, max(f.Gain/4, leastObjects)).Shape != trend.Growing {
		return false
	}
	all := h.counts()
	counted := all.byName[c.key]
	if counted == nil || all == h || all.newest().Index == h.newest().Index {
		return false
	}
	return all.clock.Fit(counted.objects, leastObjects).Shape != trend.Growing
}
