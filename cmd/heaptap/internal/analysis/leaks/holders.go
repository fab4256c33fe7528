package leaks

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/internal/javaname"
)

// The least gain that makes a trend, and how many fields or classes of one kind are weighed.
const (
	leastObjects = 3
	leastBytes   = 32 << 10
	mostWeighed  = 200
)

// finding is a series that has risen, and the part of each class's rise that lies behind it.
type finding struct {
	trend.Fit
	driver   series
	measure  string // what driver is, in words
	inBytes  bool   // driver is a size
	estimate bool   // driver comes from a sample
	target   *class // what driver counts, if it is of one class

	root       *slot  // the field that driver measures; nil if it measures a class
	holder     *slot  // root, or the application's field that is certain to lead to it
	above      Path   // from holder down to root
	seed       *class // the class that driver measures, or that a resource has given it
	alsoHeldBy []string
	notes      []string

	claims map[*class]*claim
	order  []*class // nearest first
}

// analysis explains the rise of the classes, whose counts are exact, by the rise of the fields'
// holdings. What no field accounts for is reported without a holder.
type analysis struct {
	*history
	findings []*finding
	rest     map[*class]*remainder
}

func (h *history) findHolders() *analysis {
	a := &analysis{history: h, rest: map[*class]*remainder{}}
	var growing, stopped []*finding
	for _, s := range a.slots {
		if f := a.measureField(s); f != nil && f.Shape == trend.Growing {
			growing = append(growing, f)
		} else if f != nil {
			stopped = append(stopped, f)
		}
	}
	// A cache that has filled explains its share too, which is then not taken for a leak.
	growing = heaviest(growing)
	slices.SortStableFunc(growing, byNearness)
	fields := slices.Concat(growing, heaviest(stopped))
	slices.SortStableFunc(fields, func(f, g *finding) int { return oneIf(g.root.isApplications()) - oneIf(f.root.isApplications()) })
	for _, f := range fields {
		a.admitField(f)
	}
	a.admitClasses()
	return a
}

// heaviest keeps the fields whose content has gained most.
func heaviest(fields []*finding) []*finding {
	gain := func(f *finding) float64 {
		before, _ := f.root.content(f.Start)
		after, _ := f.root.content(f.End)
		return max(after-before, f.Gain)
	}
	slices.SortStableFunc(fields, func(f, g *finding) int { return cmp.Compare(gain(g), gain(f)) })
	return fields[:min(len(fields), mostWeighed)]
}

// measureField returns the best measure of a field's holding that has risen, or nil.
func (a *analysis) measureField(s *slot) *finding {
	if s.isWeak() || s.isSoft() || a.isBypassed(s) || s.field == staticsOfLoader {
		return nil
	}
	if c := s.container; c != nil && s.edgeTo(c, contained) != nil && c.role != plumbing && !c.isArray() && slices.Max(s.entries) > 4*slices.Max(c.objects) {
		return nil // the search has counted the nodes of one chain many times over
	}
	var best *finding
	try := func(fit trend.Fit, driver series, what string, target *class, inBytes, estimate bool) {
		if fit.Shape != trend.Flat && (best == nil || fit.Shape == trend.Growing && best.Shape != trend.Growing) {
			best = &finding{Fit: fit, driver: driver, measure: what + " in " + s.name(), inBytes: inBytes, estimate: estimate, target: target, root: s}
		}
	}
	if s.entries != nil {
		try(a.clock.Fit(s.entries, leastObjects), s.entries, "entries", nil, s.holdsPrimitives(), s.sampled)
	}
	for _, e := range slices.SortedStableFunc(slices.Values(s.edges), func(e, f *edge) int { return cmp.Compare(f.bytes.Last(), e.bytes.Last()) }) {
		if e.kind == pinned {
			continue
		}
		try(a.clock.Fit(e.count, leastObjects), e.count, "references to "+javaname.Simple(e.to.name), e.to, false, e.isEstimate())
		if e.to.isPrimitiveArray() || e.to.isArray() && s.entries == nil {
			fit := a.clock.Fit(e.bytes, leastBytes)
			if e.count.Last() < e.count[0]+leastObjects {
				fit = a.clock.FitCapacity(e.bytes, leastBytes)
			}
			if s.holdsPrimitives() && slices.Max(s.entries) > 0 {
				// A builder knows its length. If only its array grows, it is reused and has met a larger job.
				fit.Shape = min(fit.Shape, trend.Stepped)
			}
			try(fit, e.bytes, "arrays", e.to, true, e.isEstimate())
		}
	}
	if best == nil || a.ownersPileUp(best) || !s.isStatic() && a.isLooselyHeld(s.from) {
		return nil
	}
	return best
}

// holdsPrimitives reports whether the field's entries are characters or numbers.
func (s *slot) holdsPrimitives() bool {
	return s.container != nil && s.container.role == library && !slices.ContainsFunc(s.edges, func(e *edge) bool {
		return e.kind == contained && !e.to.isPrimitiveArray() && slices.Max(e.count) > 0
	})
}

// ownersPileUp reports whether a holding has risen mainly because there are more objects with the field.
func (a *analysis) ownersPileUp(f *finding) bool {
	copies := f.root.copies()
	before, after := max(copies[f.Start], 1), max(copies[f.End], 1)
	inNewCopies := (after - before) * max(f.driver[f.End]/after, 1)
	return inNewCopies >= f.Gain/2 && (f.Shape != trend.Growing || a.clock.Fit(copies, leastObjects).Shape >= trend.Levelling)
}

// isLooselyHeld reports whether most of a class is behind soft or weak references, and little behind others.
func (a *analysis) isLooselyHeld(c *class) bool {
	var loose, strong float64
	for _, e := range c.incoming {
		if e.slot.isSoft() || e.slot.isWeak() {
			loose += e.count.Last()
		} else if !e.slot.isSynthetic() {
			strong += e.count.Last()
		}
	}
	return loose > c.objects.Last()/2 && strong < c.objects.Last()/2 && !c.isThread && !c.isLoader
}

// byNearness orders fields that may lead to the same content: the one to fix comes first.
func byNearness(f, g *finding) int {
	return cmp.Or(slices.Compare(f.distance(), g.distance()), cmp.Compare(f.root.name(), g.root.name()))
}

func (f *finding) countsEntries() bool { return slices.Equal(f.driver, f.root.entries) }

func (f *finding) distance() []int {
	s, hasEntries := f.root, f.countsEntries()
	return []int{
		oneIf(s.isSynthetic()), oneIf(!hasEntries), oneIf(f.estimate),
		oneIf(hasEntries && s.container.evicts()),
		oneIf(hasEntries && collectionView.MatchString(s.container.name)),
		oneIf(hasEntries && s.container.role != plumbing && !s.container.isArray()), // an executor may lead to a nearer field
		oneIf(!s.isStatic()), int(s.from.objects.Last()),
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// admitField weighs a field, and keeps it unless its rise is one that is known already.
func (a *analysis) admitField(f *finding) {
	f.holder, f.above = a.holderAbove(f.root)
	if f.holder == nil || f.holder != f.root && f.holder.container == f.root.from {
		return // the inside of a container says less than its size does
	}
	for _, known := range a.findings {
		if held := known.claims[f.root.from]; held != nil && known.Shape >= f.Shape && !f.root.isStatic() && held.objects >= max(leastObjects, f.root.from.objects.Last()/20) {
			return // it is a field of what piles up there
		}
	}
	a.weigh(f)
	if known := a.explainerOf(f); known != nil {
		if known.holder != f.holder && f.holder.isApplications() && f.Shape == trend.Growing {
			known.alsoHeldBy = append(known.alsoHeldBy, f.holder.name())
		}
		return
	}
	if f.estimate && !a.checkSample(f) || a.isHandedOver(f) {
		return
	}
	a.commit(f)
	for _, known := range a.findings {
		if known.holder.name() == f.holder.name() && known.Shape == f.Shape {
			known.absorb(f) // one field, inherited by several classes or leading to several of a library's
			return
		}
	}
	a.findings = append(a.findings, f)
}

// explainerOf returns the finding that has already claimed what a field mainly holds, or nil.
func (a *analysis) explainerOf(f *finding) *finding {
	var main *class
	most := claim{}
	for _, c := range f.order {
		if held := f.claims[c]; held.depth == 0 && c.role != plumbing && held.wanted > most.wanted {
			main, most = c, *held
		}
	}
	if main == nil {
		return nil
	}
	half, left := min(most.wanted, f.along(main.bytes))/2, f.along(a.remainderOf(main).bytes)
	for _, known := range a.findings {
		if held := known.claims[main]; held != nil && held.bytes >= half && held.bytes > 0 && left < half {
			return known
		}
	}
	return nil
}

// checkSample holds a sampled rise against the exact counts: a class in the field must rise too, and
// by a like amount. The sizes of the application's collections are nearly all read, though,
// and need no such check. The lengths of its arrays are not.
func (a *analysis) checkSample(f *finding) bool {
	if s := f.root; f.Shape == trend.Growing && !s.field.JDK && f.countsEntries() && s.container.isCollection() && s.entries.Noise() == 0 && f.Gain >= 10*leastEntries {
		return true
	}
	for _, c := range slices.SortedStableFunc(slices.Values(f.order), func(c, d *class) int { return cmp.Compare(f.claims[d].wanted, f.claims[c].wanted) }) {
		if f.target != nil && f.Shape == trend.Growing && c != f.target {
			continue
		}
		held, rest := f.claims[c], a.remainderOf(c)
		fit, gain := a.clock.FitCapacity(rest.bytes, 1), f.along(rest.bytes)
		if held.depth > 0 || fit.Shape == trend.Flat || gain < held.wanted/4 || held.bytes < gain/20 || f.root.field.JDK && held.bytes < f.along(c.bytes)/4 {
			continue
		}
		if (fit.Shape == trend.Growing) == (f.Shape == trend.Growing) {
			return f.Shape != trend.Growing || a.growsByCount(c, f.perHour(held.wanted))
		}
	}
	return false
}

// isHandedOver reports whether a field merely gains what another one loses, as the two lists of a pool do.
func (a *analysis) isHandedOver(f *finding) bool {
	return slices.ContainsFunc(f.root.edges, func(e *edge) bool {
		return e.kind == contained && f.along(e.to.objects) < f.Gain/2 && slices.ContainsFunc(e.to.incoming, func(other *edge) bool {
			if other.kind != contained {
				return false
			}
			var both series
			for i := f.Start + (f.End-f.Start)/3; i <= f.End; i++ { // at first the pool may still fill
				both = append(both, f.driver[i]+other.slot.entries[i])
			}
			return slices.Max(both)-slices.Min(both) < f.Gain/8 && f.Shape == trend.Growing
		})
	})
}

// admitClasses finds the classes that rise although no field was seen to: they are held by a local
// variable or by a structure that is no known container, or the file has no references.
func (a *analysis) admitClasses() {
	var rising []*finding
	for _, c := range a.classes {
		if f := a.measureClass(c); f != nil {
			rising = append(rising, f)
		}
	}
	slices.SortStableFunc(rising, func(f, g *finding) int {
		return cmp.Or(oneIf(g.seed.isLoader)-oneIf(f.seed.isLoader), cmp.Compare(g.along(g.seed.bytes), f.along(f.seed.bytes)))
	})
	rising = rising[:min(len(rising), mostWeighed)]
	for _, f := range rising {
		a.weigh(f)
	}
	// The top of a structure weighs most, since all the rest hangs from it.
	slices.SortStableFunc(rising, func(f, g *finding) int {
		return cmp.Or(oneIf(g.seed.isLoader)-oneIf(f.seed.isLoader), cmp.Compare(g.Shape, f.Shape), cmp.Compare(g.bytes(), f.bytes()))
	})
	for _, f := range rising {
		if f = a.measureClass(f.seed); f != nil {
			a.weigh(f)
			a.commit(f)
			a.findings = append(a.findings, f)
		}
	}
}

// measureClass returns the rise of a class that is left to explain, if that is most of it.
func (a *analysis) measureClass(c *class) *finding {
	rest := a.remainderOf(c)
	f := finding{Fit: a.clock.Fit(rest.objects, leastObjects), driver: rest.objects, measure: "instances of " + c.name, seed: c}
	if f.Shape != trend.Growing && c.isArray() {
		if fit := a.clock.Fit(rest.bytes, leastBytes); fit.Shape > f.Shape {
			f.Fit, f.driver, f.measure, f.inBytes = fit, rest.bytes, "all "+c.name, true
		}
	}
	if f.Shape == trend.Flat || f.along(rest.bytes) < f.along(c.bytes)/2 || a.isLooselyHeld(c) {
		return nil
	}
	// Tables double long after their content grew, so they count only where they are most of the heap's gain.
	if f.inBytes && !c.isPrimitiveArray() && f.Gain < f.along(a.live)/2 {
		return nil
	}
	if f.Shape == trend.Growing && !a.growsByCount(c, f.perHour(f.along(rest.bytes))) {
		f.Shape = trend.Stepped
	}
	return new(f)
}
