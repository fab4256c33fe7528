package leaks

import "slices"

// clock places the snapshots on two axes, because a leak may keep pace with the time or with the
// work done, for which the number of collections stands. Both axes ascend strictly.
type clock struct {
	hours, ordinal series
	exhausted      bool // the history ends with a full heap, which is why growth has slowed
}

// window is the snapshots from start up to, but without, end.
type window struct{ start, end int }

func (c clock) whole() window { return window{0, len(c.hours)} }

func (c clock) span(w window) float64 { return c.hours[w.end-1] - c.hours[w.start] }

// rate is the growth per hour: the median slope between snapshots half a window apart. One odd
// snapshot does not move it, and unlike neighbours' slopes it sees growth that comes in steps.
func (c clock) rate(y series, w window) float64 {
	var room [maxPoints]float64
	slopes, lag := room[:0], (w.end-w.start)/2
	for i := w.start; i+lag < w.end; i++ {
		slopes = append(slopes, (y[i+lag]-y[i])/(c.hours[i+lag]-c.hours[i]))
	}
	slices.Sort(slopes)
	return (slopes[len(slopes)/2] + slopes[(len(slopes)-1)/2]) / 2
}

func (c clock) gain(y series, w window) float64 { return c.rate(y, w) * c.span(w) }

const (
	minWindow   = MinSnapshots - 1 // the first snapshot may be warm-up
	minRises    = 3
	noiseMargin = 4    // how many times the deepest fall a leak must gain
	stallShare  = 0.1  // a rise below this share of the usual one is a stall
	slowing     = 0.4  // the last third of a history must rise by this share of the middle one
	levelling   = 0.7  // thirds that each keep less than this share approach a limit
	evenPace    = 0.8  // a part of a history must keep this share of its first third's pace
	doubling    = 1.25 // the least factor by which a buffer is enlarged
)

// growth returns the window in which y has gained at least least and is still gaining.
// Warm-up, a cache that has filled, a sawtooth and noise have none.
func (c clock) growth(y series, least float64) (window, bool) {
	if y.last()-slices.Min(y) < least {
		return window{}, false
	}
	whole, shape := c.steady(y, c.whole(), least)
	if shape != even && !c.exhausted && (y.levelsOff(c.ordinal) || y.levelsOff(c.hours) && shape != rough) {
		return window{}, false
	}
	if shape >= rough {
		return whole, true
	}
	// A leak may begin late, or show only once a larger warm-up is over.
	shortest := minWindow + min(len(y)/12, 2)
	for start := 1; start+shortest <= len(y); start++ {
		if w, shape := c.steady(y, window{start, len(y)}, least); shape == even && c.isNewHigh(y, w) {
			return w, true
		}
	}
	if shape == changing {
		w := c.afterWarmUp(y, whole)
		return w, c.gain(y, w) >= max(least*c.span(w)/c.span(whole), noiseMargin*y[w.start:w.end].drawdown())
	}
	return c.whole(), y.climbsInCycles(least) || c.troughsRise(y, least)
}

// afterWarmUp leaves out a window's start for as long as y rises much faster there than at the end,
// so that a trickle is not credited with the warm-up before it.
func (c clock) afterWarmUp(y series, w window) window {
	if c.exhausted {
		return w
	}
	for w.end-w.start > minRises {
		half := (w.end - w.start) / 2
		if y[w.end-1]-y[w.end-1-half] >= slowing*(y[w.start+half]-y[w.start]) {
			break
		}
		w.start++
	}
	return w
}

// shape is how steadily a series grows.
type shape uint8

const (
	none     shape = iota
	changing       // it began at quite another pace
	rough
	even // it has not slowed down at all
)

// steady tests one window, and returns it without a pause at its end.
func (c clock) steady(y series, w window, least float64) (rising window, best shape) {
	part := y[w.start:w.end]
	noise := part.drawdown()
	// The fewer the snapshots, the more easily noise lines up.
	least = max(least, noise*noiseMargin*(1+MinSnapshots/float64(len(part))))
	if part.last()-slices.Min(part) < least {
		return w, none
	}
	gain := c.gain(y, w)
	if gain < least {
		return w, none
	}
	floor, hours := part.floor(), c.hours[w.start:w.end]
	rises, lastRise, longestStall := 0, 0, 0.0
	for i := 1; i < len(floor); i++ {
		share := min((hours[i]-hours[i-1])/c.span(w), 1/float64(len(floor)-1))
		if floor[i]-floor[i-1] > stallShare*gain*share {
			if rises > 0 {
				longestStall = max(longestStall, hours[i-1]-hours[lastRise])
			}
			rises, lastRise = rises+1, i
		}
	}
	if c.exhausted && w.start == 0 && rises >= 2 && lastRise >= len(floor)-2 {
		return w, changing
	}
	if rises < minRises+min(len(floor)/12, 1) {
		return w, none
	}

	stalled, stall := len(floor)-1-lastRise, hours.last()-hours[lastRise]
	paused := stall <= 1.5*longestStall || // it comes in bursts
		stall < (hours[lastRise]-hours[0])/float64(2*lastRise) || // collections in quick succession
		stall < c.span(w)/3 && stalled == 1 ||
		stall < c.span(w)/6 && noise > gain/float64(len(floor))
	if !paused {
		return w, none
	}
	w.end -= stalled
	floor = floor[:lastRise+1]
	keeps := slowing
	if stalled > 0 && longestStall == 0 {
		keeps = levelling // a first pause that follows a slowdown is the limit being reached
	}
	for _, axis := range []series{c.hours, c.ordinal} {
		early, middle, late := floor.thirds(axis[w.start:w.end])
		switch {
		case middle <= 0 || late < keeps*middle || middle < levelling*early && late < levelling*middle:
		case early < slowing*late || late < slowing*early:
			best = max(best, changing)
		case late < evenPace*max(early, middle):
			best = max(best, rough)
		default:
			best = even
		}
	}
	return w, best
}

// isStraight reports whether y rises in every step of a window, in none by much less than usual.
func (c clock) isStraight(y series, w window) bool {
	return slices.ContainsFunc([]series{c.hours, c.ordinal}, func(x series) bool {
		usual := c.gain(y, w) / (x[w.end-1] - x[w.start])
		for i := w.start + 1; i < w.end; i++ {
			if y[i]-y[i-1] < slowing*usual*(x[i]-x[i-1]) {
				return false
			}
		}
		return true
	})
}

// isNewHigh tells late growth from the newest tooth of a saw.
func (c clock) isNewHigh(y series, w window) bool {
	if w.end-w.start >= 2*MinSnapshots && c.span(w) >= 0.75*c.span(c.whole()) {
		return true // whatever start-up held, it is long ago
	}
	before := y[:w.start+1]
	return y.last()-slices.Max(before) >= max(c.gain(y, w)/2, before.drawdown())
}

// troughsRise finds a leak beneath a sawtooth or noise, in the lowest point of each stretch.
func (c clock) troughsRise(y series, least float64) bool {
	if len(y) < 2*MinSnapshots || y.drawdown()*4*noiseMargin < y.last()-y[0] {
		return false
	}
	var troughs series
	var at clock
	stretches := max(MinSnapshots, len(y)/4)
	for i := range stretches {
		from, to := i*len(y)/stretches, (i+1)*len(y)/stretches
		lowest := from + slices.Index(y[from:to], slices.Min(y[from:to]))
		troughs = append(troughs, y[lowest])
		at.hours, at.ordinal = append(at.hours, c.hours[lowest]), append(at.ordinal, c.ordinal[lowest])
	}
	least = max(least, y.drawdown()*0.75)
	_, shape := at.steady(troughs, at.whole(), least)
	third := len(y) / 3
	return shape != none && slices.Max(y[len(y)-third:])-slices.Max(y[:third]) >= least/2
}

// doubles recognises a buffer that is enlarged by a factor whenever it is full. If it fills at a
// steady rate, its newest step lies in the later half of the history.
func (c clock) doubles(y series, least float64) bool {
	const laterHalf = 0.45 // the buffer is a little older than the history
	if y.drawdown() > 0 || y.last()-y[0] < least {
		return false
	}
	steps, lastStep, height := 0, 0, 0.0
	for i := 1; i < len(y); i++ {
		if rise := y[i] - y[i-1]; rise > 0 {
			if rise*doubling < height {
				steps = 0
			}
			steps, lastStep, height = steps+1, i, rise
		}
	}
	return steps >= 2 && height*(1+1/(doubling-1)) >= y.last()-y[0] &&
		c.hours[lastStep]-c.hours[0] >= laterHalf*c.span(c.whole())
}
