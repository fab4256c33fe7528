package trend

import (
	"slices"
	"time"
)

// Clock places the points of a series. Its axes ascend strictly.
type Clock struct {
	hours, work Series
	// A task on a timer leaks whatever the load is, and one whose structure is copied as it grows
	// does ever more work. So growth has slowed only if it has by the count of points too.
	ordinal Series
	// isSteady says that the work between any two points is the same, as far as it was measured.
	isSteady bool

	time      time.Time
	allocated uint64
}

// Add appends a point, with the bytes allocated so far. If those are always 0, time stands in for work.
func (c *Clock) Add(at time.Time, allocated uint64, ordinal int) {
	hours, work := 0.0, 0.0
	if len(c.hours) > 0 {
		elapsed := max(at.Sub(c.time), time.Millisecond).Hours() // the clock may be set back
		hours, work = c.hours.Last()+elapsed, c.work.Last()+elapsed
		if c.allocated > 0 && allocated > c.allocated {
			work += float64(allocated - c.allocated)
		}
	}
	c.time, c.allocated = at, max(allocated, c.allocated)
	c.hours, c.work, c.ordinal = append(c.hours, hours), append(c.work, work), append(c.ordinal, float64(ordinal))
}

// roundings says how roughly a collector counts the bytes allocated, which matters for a small program.
var roundings = map[string]struct {
	bytes       float64
	hidesIdling bool // an idle stretch counts for as much as a little work does
}{
	"G1":  {1 << 20, false}, // a region counts once it is full
	"ZGC": {4 << 20, true},  // a page counts from its first object, and each cycle starts new ones
}

// AllowForRounding takes the work to be steady if it varies by less than the collector rounds it. Call it after the last Add.
func (c *Clock) AllowForRounding(collector string) {
	var steps Series
	for i := 2; i < len(c.work); i++ { // the first step may be warm-up
		steps = append(steps, c.work[i]-c.work[i-1])
	}
	if len(steps) < 3 || c.allocated == 0 {
		return
	}
	slices.Sort(steps)
	if others := steps[:len(steps)-1]; steps.Last() > 4*others.Last() {
		steps = others // one large array can start a page of many megabytes
	}
	rounding := roundings[collector]
	if c.isSteady = steps.Last()-steps[0] < rounding.bytes; c.isSteady && rounding.hidesIdling {
		c.work = c.ordinal
	}
}

// MaxPoints is how many points Thin keeps.
const MaxPoints = 32

// Thin picks among n points, and returns their indexes. They are spread over the work done and
// over their number, more densely towards the end. Of each stretch it takes the smallest, so that a
// sawtooth shows its troughs and not a beat with the spacing. A point whose size is negative is passed over.
func Thin(n int, measure func(i int) (at time.Time, allocated uint64, size float64)) (chosen []int) {
	var c Clock
	sizes := make(Series, n)
	for i := range n {
		at, allocated, size := measure(i)
		c.Add(at, allocated, i)
		sizes[i] = size
	}
	stretch := -1
	for i := range n {
		place := 0.7*c.work[i]/c.work.Last() + 0.3*float64(i)/float64(n)
		switch at := int((MaxPoints - 2) * (place + place*place) / 2); {
		case n <= MaxPoints || i == 0 || i == n-1:
			chosen = append(chosen, i)
		case sizes[i] < 0:
		case at > stretch:
			chosen, stretch = append(chosen, i), at
		case sizes[i] < sizes[chosen[len(chosen)-1]]:
			chosen[len(chosen)-1] = i
		}
	}
	return chosen
}
