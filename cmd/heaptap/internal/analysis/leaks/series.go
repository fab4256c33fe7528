package leaks

import (
	"slices"
	"sort"
)

// series is one measure at each of the snapshots under analysis.
type series []float64

func (y series) last() float64 { return y[len(y)-1] }

// drawdown is the deepest fall from an earlier peak. It stands for the series' noise.
func (y series) drawdown() float64 {
	peak, deepest := y[0], 0.0
	for _, v := range y {
		peak = max(peak, v)
		deepest = max(deepest, peak-v)
	}
	return deepest
}

// floor is the part of the series that is never given back.
func (y series) floor() series {
	floor := slices.Clone(y)
	for i := len(floor) - 2; i >= 0; i-- {
		floor[i] = min(floor[i], floor[i+1])
	}
	return floor
}

// interpolate reads y at a place on the ascending axis x.
func (y series) interpolate(x series, at float64) float64 {
	i := min(max(sort.SearchFloat64s(x, at), 1), len(x)-1)
	return y[i-1] + (y[i]-y[i-1])*(at-x[i-1])/(x[i]-x[i-1])
}

// thirds is the rise of y in each third of the axis x.
func (y series) thirds(x series) (early, middle, late float64) {
	third := (x.last() - x[0]) / 3
	a, b := y.interpolate(x, x[0]+third), y.interpolate(x, x[0]+2*third)
	return a - y[0], b - a, y.last() - b
}

// levelsOff reports whether y rises by less in each stretch of the axis x than in the one before,
// down to well under half of its first pace. A cache fills like that, as ever more of its look-ups hit.
// A leak whose every insertion searches it slows down too, but only as a square root does.
func (y series) levelsOff(x series) bool {
	const stretches, eachKeeps, ofFirst, ofMiddle = 5, 0.95, 0.42, 0.72
	var rises [stretches]float64
	below := y[0]
	for i := range rises {
		above := y.interpolate(x, x[0]+(x.last()-x[0])*float64(i+1)/stretches)
		if rises[i], below = above-below, above; i > 0 && rises[i] >= eachKeeps*rises[i-1] {
			return false
		}
	}
	first, middle, last := rises[0], rises[stretches/2], rises[stretches-1]
	return middle < evenPace*first && last < min(ofFirst*first, ofMiddle*middle)
}

// climbsInCycles reports whether y repeats itself with a short period, each time higher by the same
// amount. Noise is never so regular, so a few teeth of a saw are enough.
func (y series) climbsInCycles(least float64) bool {
	const longestPeriod, leastCycles = 4, 3
	for period := 2; period <= min(longestPeriod, len(y)/leastCycles); period++ {
		lowest, highest := y[period]-y[0], y[period]-y[0]
		for i := period; i < len(y) && lowest >= evenPace*highest; i++ {
			lowest, highest = min(lowest, y[i]-y[i-period]), max(highest, y[i]-y[i-period])
		}
		if lowest >= evenPace*highest && lowest*float64(len(y)/period) >= least {
			return true
		}
	}
	return false
}
