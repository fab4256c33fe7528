// Package trend says whether a series is flat, levelling off, stepped or growing. It fits one
// curve, the part of the series that is never given back, and reads it against the work done.
package trend

import (
	"slices"
)

// Shape is what a series does in the end.
type Shape uint8

// The shapes.
const (
	Flat      Shape = iota // noise and sawtooths too
	Stepped                // it rose, and has stopped
	Levelling              // it rises ever more slowly, and has lost over half its pace
	Growing
)

// Fit is a series' shape, and its rise from the point Start to the point End.
type Fit struct {
	Shape      Shape
	Start, End int
	Gain       float64 // of a Growing series, without a single leap
	PerHour    float64 // 0 unless it is Growing
	Slows      bool    // it is Growing, but ever more slowly
}

// shortestRise is in points. Of the six that a verdict takes, the first may be warm-up.
const shortestRise = 5

// rhythm is how often a series must rise, and how many of its usual pauses it may stand still for.
type rhythm struct {
	rises    int
	patience float64
}

// Fit judges y. A gain of less than least is Flat.
func (c *Clock) Fit(y Series, least float64) Fit { return c.fit(y, least, rhythm{3, 1.5}) }

// FitCapacity is Fit for the size of a buffer. That doubles when it is full, so it rises seldom, and pauses twice as long each time.
func (c *Clock) FitCapacity(y Series, least float64) Fit {
	if y.withoutSpike().Noise() == 0 && y.Last() > 2*y[0] && y[0] > 0 {
		return c.fit(y, least, rhythm{2, 2.2})
	}
	return c.Fit(y, least)
}

func (c *Clock) fit(y Series, least float64, r rhythm) Fit {
	if len(y) < 2 || y.Last()-slices.Min(y) < least {
		return Fit{}
	}
	y = y.withoutSpike()
	floor := y.floor()
	all := floor.rises(c.work)
	whole := Fit{Shape: Stepped, Start: all[0] - 1, End: len(y) - 1, Gain: floor.Last() - floor[0]}
	slows, levels := c.slowing(floor, all)
	// A leak may begin late, or show only once a larger warm-up is over.
	for start := 0; !levels && start+min(shortestRise+len(y)/12, len(y)) <= len(y); start++ {
		if fit, ok := c.growth(y, floor, start, least, r); ok {
			fit.Slows = slows
			return fit
		}
	}
	if whole.Gain < 2*y.Noise() {
		return Fit{}
	}
	if levels {
		whole.Shape = Levelling
	}
	return whole
}

// slowing reports whether a floor rises by less in each fifth than in the one before, as a cache does
// when ever more look-ups hit, and whether it has so lost over half of its pace. One axis must show
// that curve, and the other, which may be uneven, only that the pace has fallen.
func (c *Clock) slowing(floor Series, rises []int) (slows, levels bool) {
	floor = floor[:rises[len(rises)-1]+1]
	work := c.work
	if c.isSteady {
		work = c.ordinal
	}
	for _, axes := range []struct{ curve, other Series }{{work, c.ordinal}, {c.ordinal, work}} {
		fifths, fallenTo := floor.stretches(axes.curve[:len(floor)], 5), floor.laterPace(axes.other, rises)
		keeps := 0.0 // the largest share of its pace that a fifth hands on
		for i := 1; i < len(fifths); i++ {
			keeps = max(keeps, fifths[i]/fifths[i-1])
		}
		first, middle, last := fifths[0], fifths[2], fifths[4]
		slows = slows || keeps < 1 && middle < 0.95*first && last < 0.95*middle && fallenTo < 0.95
		// A list that is searched at each insertion slows too, but only as a square root does.
		levels = levels || keeps < 0.95 && middle < 0.8*first && last < 0.5*first && last < 0.72*middle && fallenTo < 0.85
	}
	return slows, levels
}

// growth tests whether y grows from start on: by more than its noise, again and again, without
// having stopped, and without having lost half of its pace.
func (c *Clock) growth(y, floor Series, start int, least float64, r rhythm) (Fit, bool) {
	curve := floor[start:].withoutLeap(c.ordinal[start:])
	gain, noise, rises := curve.Last()-curve[0], y[start:].Noise(), curve.rises(c.work[start:])
	if gain < least || len(rises) < min(r.rises, max(len(y)-1, 2)) || !isNewHigh(y, start, gain) || hasStopped(curve, c.work[start:], rises, noise, r.patience) ||
		resumes(rises, c.work[start:]) {
		return Fit{}, false
	}
	first, last := rises[0]-1, rises[len(rises)-1]
	if isLeap := floor[start+first+1]-floor[start+first] > 1.01*(curve[first+1]-curve[first]); isLeap && len(rises) > r.rises {
		first = rises[1] - 1 // that was start-up
	}
	fit := Fit{Shape: Growing, Start: start + first, End: start + last, Gain: curve[last] - curve[first]}
	fit.PerHour = c.rate(y, fit.Start, fit.End)
	// The fewer the points, the more easily noise lines up.
	margin := max(64/float64(len(curve)), 1.5)
	if isThinned := c.ordinal.Last()-c.ordinal[0] >= 2*MaxPoints; isThinned {
		// Troughs show only a part of the noise, and the newest points are no troughs yet.
		margin, gain = max(margin, 2.5), curve[len(curve)-3]-curve[0]
	}
	if min(gain, 1.5*fit.PerHour*(c.hours[fit.End]-c.hours[fit.Start])) <= margin*noise || last-first < min(len(y)/4, shortestRise) {
		return Fit{}, false
	}
	return fit, slices.ContainsFunc([]Series{c.work, c.ordinal}, func(axis Series) bool {
		rising, x := curve[first:last+1], axis[fit.Start:fit.End+1]
		thirds, lastFifth := rising.stretches(x, 3), rising.stretches(x, 5)[4]
		return thirds[2] >= 0.5*thirds[1] && thirds[2] >= 0.4*thirds[0] && lastFifth >= fit.Gain/5/4
	})
}

// hasStopped reports whether the next rise is overdue. A rise pays for as much work as the usual
// pace needs to make it, so bursts and buffers that double may pause for longer than a trickle.
func hasStopped(curve, work Series, rises []int, noise, patience float64) bool {
	last := rises[len(rises)-1]
	usual := (curve[last] - curve[last-1] + noise) / curve.paces(work, rises).median()
	for i := 1; i < len(rises); i++ {
		usual = max(usual, work[rises[i]-1]-work[rises[i-1]])
	}
	return work.Last()-work[last] > patience*usual
}

// resumes reports whether one wait for a rise is far longer than all the others, both in points and in work.
// What came before it, such as a warm-up, had then stopped, and the rest must show growth by itself.
func resumes(rises []int, work Series) bool {
	const times = 4
	longest, points, works := 0, make([]int, len(rises)), make(Series, len(rises))
	for i := 1; i < len(rises); i++ {
		if points[i], works[i] = rises[i]-rises[i-1], work[rises[i]]-work[rises[i-1]]; works[i] > works[longest] {
			longest = i
		}
	}
	point, wait := points[longest], works[longest]
	points[longest], works[longest] = 0, 0
	return len(rises) > 2 && point > times*slices.Max(points) && wait > times*slices.Max(works)
}

// isNewHigh tells late growth from the newest tooth of a saw. What start-up held does not count.
func isNewHigh(y Series, start int, gain float64) bool {
	before := y[:start+1]
	return start <= len(y)/8 || y.Last()-slices.Max(before) >= max(gain/2, before.Noise())
}

// rate is the median slope between points that are half of the rise apart. One odd point does not
// move it, and unlike neighbours' slopes it sees growth that comes in steps.
func (c *Clock) rate(y Series, start, end int) float64 {
	var slopes Series
	for i, lag := start, (end-start+1)/2; i+lag <= end; i++ {
		slopes = append(slopes, (y[i+lag]-y[i])/(c.hours[i+lag]-c.hours[i]))
	}
	return slopes.median()
}
