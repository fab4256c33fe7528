package leaks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	maxCompanions  = 5
	companionShare = 0.02
	referenceBytes = 4
)

// mainClass is the class that a programmer would call a finding by: the application's class that is
// nearest to the holder, or else what its container holds.
func (a *analysis) mainClass(f *finding) *class {
	// What a class refers to counts for it: of a key and a value, the heavier one is meant.
	weight := map[*class]float64{}
	for _, c := range slices.Backward(f.order) {
		held := f.claims[c]
		weight[c] += held.bytes
		if held.via != nil && held.depth > 0 && held.via.slot.from != c {
			weight[held.via.slot.from] += weight[c]
		}
	}
	// A sample of a container says little of a few new entries, unless their class rises too.
	isSampleNew := f.Gain >= f.driver[f.End]/8
	classes := slices.DeleteFunc(slices.Clone(f.order), func(c *class) bool {
		held := f.claims[c]
		isSlight := weight[c] <= f.bytes()/100 || held.bytes < held.wanted/4 || f.along(c.bytes) < held.wanted/4
		return !held.certain || isSlight && (held.depth > 0 || !isSampleNew)
	})
	if len(classes) == 0 {
		return cmp.Or(f.seed, f.containerOrTarget())
	}
	rank := func(c *class) []int {
		return []int{int(c.role), oneIf(c.role == application && c.isArray()), oneIf(unnamedClass.MatchString(c.name)), f.claims[c].depth}
	}
	return slices.MinFunc(classes, func(c, d *class) int {
		return cmp.Or(slices.Compare(rank(c), rank(d)), cmp.Compare(weight[d], weight[c]), cmp.Compare(f.claims[d].wanted, f.claims[c].wanted))
	})
}

func (f *finding) containerOrTarget() *class {
	if f.root == nil {
		return nil
	}
	return cmp.Or(f.root.container, f.root.edges[0].to)
}

// size is the bytes that a finding has gained. A collection that gets the same objects again still needs room for them.
func (f *finding) size() float64 {
	if f.inBytes {
		return max(f.bytes(), f.Gain)
	}
	return max(f.bytes(), f.Gain*referenceBytes)
}

func (a *analysis) describe(f *finding, main *class) Suspect {
	s := Suspect{Kind: Heap, Class: main.name, Path: a.path(f, main), Growth: uint64(f.size()), BytesPerHour: f.perHour(f.size())}
	if f.holder != nil {
		s.Holder, s.isApplications = f.holder.name(), f.holder.isApplications()
	}
	objects := f.Gain
	if held := f.claims[main]; held != nil && (held.objects >= f.Gain/4 || f.inBytes || main.isLoader || f.root == nil) {
		objects = held.objects
	} else if f.inBytes {
		objects = 0
	}
	s.ObjectsPerHour, s.Objects = f.perHour(objects), uint64(max(f.driver.Last(), 0)*objects/f.Gain+0.5)
	// The driver has the leak's shape, and the claims give its scale.
	s.Bytes = uint64(max(f.driver.Last(), 0)*f.size()/f.Gain + 0.5)
	if f.root == nil { // the instances that a class had before need not be like the new ones
		gained := max(f.driver.Last()-f.driver[f.Start], 0) * f.size() / f.Gain
		s.Bytes = min(s.Bytes, uint64(f.seed.bytes[f.Start]+gained+0.5))
	}
	for _, c := range f.order {
		held := f.claims[c]
		s.Estimate = s.Estimate || held.bytes > 0 && (held.via != nil && held.via.isEstimate() || !held.certain)
		if c != main && held.bytes >= companionShare*f.size() && f.Shape == trend.Growing {
			s.Companions = append(s.Companions, Companion{c.name, f.perHour(held.bytes)})
		}
	}
	s.Estimate = s.Estimate || f.estimate || f.size() > f.bytes()
	slices.SortStableFunc(s.Companions, func(c, d Companion) int { return cmp.Compare(d.BytesPerHour, c.BytesPerHour) })
	s.Companions = s.Companions[:min(len(s.Companions), maxCompanions)]
	s.isApplications = s.isApplications || len(a.slots) == 0 && main.role == application
	s.isMeasured = a.isMeasured
	if len(a.points) == 0 {
		return s
	}
	s.Series, s.since = a.pointsOf(f.driver, f.size()/f.Gain), a.points[f.Start].Time
	s.Snapshots = a.points[f.End].Index - a.points[f.Start].Index + 1
	s.Cache, s.LevelsOff = f.cacheRemark()
	s.Evidence = a.evidence(f, main)
	s.AllocatedAt, s.AllocatedClass = a.allocationSite(f, main)
	return s
}

func (h *history) pointsOf(y series, scale float64) (points []Point) {
	for i, e := range h.points {
		points = append(points, Point{e.Time, uint64(max(y[i], 0)*scale + 0.5)})
	}
	return points
}

// isMeasured reports whether a field is a collection whose size was read in full. A few entries may each lead to anything.
func (c *census) isMeasured(holder string) bool {
	const few = 16
	return slices.ContainsFunc(c.slots, func(s *slot) bool { return s.lastEntries() > few && !s.sampled && s.name() == holder })
}

// cacheRemark says why a finding may be a cache, and whether both its type and its pace say so.
func (f *finding) cacheRemark() (remark string, levelsOff bool) {
	evicts := f.root != nil && f.root.container != nil && f.root.container.evicts() || f.holdsSoftly()
	slows := f.Slows || f.Shape == trend.Levelling
	switch {
	case evicts && slows:
		return "a cache that is levelling off", true
	case slows:
		return "it is levelling off, as a cache does", false
	case evicts && f.Shape == trend.Growing:
		return "a cache of a type that evicts, so it may still be filling", false
	}
	return "", false
}

func (f *finding) holdsSoftly() bool {
	return slices.ContainsFunc(f.order, func(c *class) bool {
		held := f.claims[c]
		return held.via != nil && held.via.slot.isSoft() && held.depth == 1 && held.bytes > 0
	})
}

// path joins the certain way from a root to the holder, and from there to the main class.
func (a *analysis) path(f *finding, main *class) Path {
	if f.root == nil {
		return nil
	}
	var below Path
	for held := f.claims[main]; held != nil && held.via != nil && held.certain; held = f.claims[held.via.slot.from] {
		if below = append(below, held.via.step()); held.depth == 0 {
			break
		}
	}
	if slices.Reverse(below); len(below) == 0 {
		below = Path{(&edge{slot: f.root, to: main, kind: contained}).step()}
	}
	return slices.Concat(a.pathAbove(f.holder), f.above, below)
}

func (a *analysis) evidence(f *finding, main *class) []string {
	format := count
	if f.inBytes && !strings.HasPrefix(f.measure, "entries") {
		format = size
	}
	measured := f.driver
	if f.root == nil { // the driver lacks what other findings have claimed
		if measured = f.seed.objects; f.inBytes {
			measured = f.seed.bytes
		}
	}
	evidence := []string{rise(f.measure, measured, f.Fit, format)}
	if f.estimate {
		evidence[0] += ", by a sample"
	}
	if main != f.seed && f.along(main.objects) >= max(f.Gain/10, leastObjects) {
		evidence = append(evidence, rise("instances of "+main.name, main.objects, f.Fit, count))
	} else if !f.inBytes && main != f.containerOrTarget() && f.along(main.objects) < f.Gain/10 && main.objects.Noise() < f.Gain/10 && !main.isLoader {
		evidence = append(evidence, "the number of "+main.name+" does not grow: the same objects are added again")
	}
	evidence = append(evidence, f.notes...)
	if len(f.alsoHeldBy) > 0 {
		evidence = append(evidence, "also held by "+strings.Join(slices.Compact(slices.Sorted(slices.Values(f.alsoHeldBy))), ", "))
	}
	if len(a.slots) == 0 {
		evidence = append(evidence, "too few of these snapshots have references, which the holder is found by (the agent's option refs)")
	}
	return evidence
}

func rise(what string, y series, fit trend.Fit, format func(float64) string) string {
	return fmt.Sprintf("%s went from %s to %s", what, format(y[fit.Start]), format(y[fit.End]))
}

func count(n float64) string { return humanize.Comma(int64(n)) }
func size(n float64) string  { return humanize.Bytes(uint64(max(n, 0))) }

// allocationSite returns the stack whose live bytes grow most among a finding's classes, and its
// class. Small objects are seldom sampled, so the site may be that of a larger companion.
func (a *analysis) allocationSite(f *finding, main *class) ([]string, string) {
	return a.bestSite(func(key siteKey, live series) float64 {
		held, gain := f.claims[a.byName[key.class]], f.along(live)
		if held == nil || key.kind != snapshot.HeapSite {
			return 0
		}
		// A site that grows much faster than the leak belongs to another leak.
		gain = min(gain, held.bytes*held.bytes/max(gain, 1))
		if key.class == main.name {
			return 100 * gain
		}
		return gain
	})
}

func (h *history) bestSite(score func(siteKey, series) float64) (stack []string, class string) {
	best := 0.0
	for _, key := range slices.SortedFunc(maps.Keys(h.sites), func(j, k siteKey) int { return cmp.Compare(j.stack, k.stack) }) {
		if s := score(key, h.sites[key]); s > best {
			stack, class, best = strings.Split(key.stack, "\n"), key.class, s
		}
	}
	return stack, class
}
