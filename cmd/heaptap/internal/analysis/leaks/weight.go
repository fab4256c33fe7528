package leaks

import (
	"math"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
)

// amount is a gain of objects of one class.
type amount struct{ objects, bytes float64 }

func (m amount) times(factor float64) amount { return amount{m.objects * factor, m.bytes * factor} }

// claim is the part of a class's rise that a finding accounts for.
type claim struct {
	amount
	wanted  float64 // the bytes that the references lead to, before the class's own rise capped them
	via     *edge   // by which it was first reached
	depth   int
	certain bool // each hop to it holds for the finding's own objects, and not only for their classes
	// near is the bytes that are one hop at most from certain objects.
	near float64
}

func (c claim) heldBy(owners claim) claim {
	if owners.certain {
		c.near = c.bytes
	}
	return c
}

// keepNear drops what only the classes' references lead to. That it rose in step is evidence while a leak
// goes on, but not of one rise, as at start-up, when everything does.
func (f *finding) keepNear() {
	for c, held := range f.claims {
		if c != f.seed && held.bytes > held.near {
			held.amount = held.times(held.near / held.bytes)
		}
	}
}

// remainder is what is left of a class's series when the findings so far are taken out.
type remainder struct{ objects, bytes series }

func (a *analysis) remainderOf(c *class) remainder {
	if rest := a.rest[c]; rest != nil {
		return *rest
	}
	return remainder{c.objects, c.bytes}
}

// along is how much y has gained in step with the finding's driver.
func (f *finding) along(y series) float64 {
	if y == nil {
		return 0
	}
	y = y[f.Start : f.End+1]
	return min(max(y.Slope(f.driver[f.Start:f.End+1])*f.Gain, 0), slices.Max(y)-slices.Min(y)) // a line through a step overshoots it
}

func (f *finding) bytes() float64 {
	sum := 0.0
	for _, c := range f.order {
		sum += f.claims[c].bytes
	}
	return sum
}

// weigh claims what has risen behind a finding, breadth first along the fields of what it holds.
func (a *analysis) weigh(f *finding) {
	f.claims, f.order = map[*class]*claim{}, nil
	if f.root == nil {
		rest := a.remainderOf(f.seed)
		a.take(f, f.seed, claim{amount: amount{f.along(rest.objects), f.along(rest.bytes)}, certain: true})
	} else {
		// New entries are like the others, as far as nothing better is measured.
		a.follow(f, f.root, claim{depth: -1, certain: true}, 1, f.along(f.root.entries)/max(f.root.lastEntries(), 1))
	}
	for i := 0; i < len(f.order); i++ {
		c := f.order[i]
		held := *f.claims[c]
		share := min(held.objects/max(f.along(c.objects), c.objects[f.Start:f.End+1].Noise(), 1), 1)
		for _, s := range c.slots {
			// The inside of a collection is everybody's, so it is followed only where no holding leads.
			if !s.isStatic() && !isMirror(c) && (!a.isBypassed(s) || f.root == nil && f.seed.role == plumbing && held.certain) {
				a.follow(f, s, held, share, held.objects/max(c.objects.Last(), 1))
			}
		}
	}
}

func (s *slot) lastEntries() float64 {
	if s.entries == nil {
		return 0
	}
	return s.entries.Last()
}

// follow claims what a field of some objects holds. They are ofNew of the new objects of their
// class, and ofAll of all. An edge counts by its own rise where that is mostly theirs and stands out from
// the noise of sampling, and otherwise by its average.
func (a *analysis) follow(f *finding, s *slot, owners claim, ofNew, ofAll float64) {
	if s.isWeak() {
		return
	}
	for _, e := range s.edges {
		shape := max(a.clock.Fit(e.count, leastObjects).Shape, a.clock.FitCapacity(e.bytes, 1).Shape)
		// What has stopped does not explain what still grows inside it.
		if e.isCountedTwice(owners.via) || f.root != nil && s != f.root && f.Shape != trend.Growing && shape == trend.Growing && !e.slot.sampled {
			continue
		}
		more := claim{amount: amount{f.along(e.count), f.along(e.bytes)}.times(ofNew), via: e, depth: owners.depth + 1}
		isMeasured := !e.isEstimate() || ofNew > 0.5 && shape >= f.Shape
		rest := a.remainderOf(e.to)
		switch gain := f.along(rest.objects); {
		case s == f.root && e.kind == contained && e.to.role == application && math.Abs(gain-f.along(s.entries)) < gain/20:
			more.amount = amount{gain, f.along(rest.bytes)} // the sample has seen the class, and the exact counts agree
		case !isMeasured && s.isPlumbing:
			continue
		case !isMeasured:
			more.amount = amount{e.count.Last(), e.bytes.Last()}.times(ofAll)
		}
		isInEach := e.count.Last() >= 0.9*s.from.objects.Last()
		more.certain = owners.certain && !s.isSoft() && (s == f.root || ofAll > 0.9 || isMeasured && ofNew > 0.9 || isInEach && s.from.role == application)
		if e.kind == pinned {
			more.bytes = more.objects * e.to.bytes.Last() / max(e.to.objects.Last(), 1)
		}
		// A loader brings so much with it that it is claimed only for certain, and by what grows if it does.
		if !e.to.isLoader || more.certain && (f.Shape == trend.Growing || a.clock.Fit(e.to.objects, leastObjects).Shape != trend.Growing) {
			a.take(f, e.to, more.heldBy(owners))
		}
	}
	if s.container != nil {
		a.takeNodes(f, s, max(f.along(s.entries)*ofNew, 0), owners)
	}
}

// isCountedTwice reports whether a holding has the edge's targets too. That of a chain has its
// first node, and what the nodes refer to.
func (e *edge) isCountedTwice(arrivedBy *edge) bool {
	if arrivedBy != nil && arrivedBy.kind == contained && arrivedBy.slot.container == arrivedBy.to && !arrivedBy.to.isArray() && arrivedBy.slot.edgeTo(e.to, contained) != nil {
		return true
	}
	inside := e.slot.edgeTo(e.to, contained)
	return e.kind == direct && inside != nil && inside.count.Last() >= e.count.Last()/2
}

// payloadFields are where the JDK's collections keep what their users put in.
var payloadFields = []string{"key", "value", "val", "item"}

// takeNodes claims what a field's collections are built of: for each entry, at most one node and two slots of a table.
func (a *analysis) takeNodes(f *finding, s *slot, entries float64, owners claim) {
	const tableBytes = 8
	if entries == 0 || s.holdsPrimitives() {
		return
	}
	parts := []*class{s.container}
	for _, e := range s.edges {
		if e.kind == contained && e.to.role == plumbing && f.along(e.count) > 0 {
			parts = append(parts, e.to)
		}
	}
	for i := 0; i < len(parts); i++ {
		part := parts[i]
		isNode := strings.HasSuffix(part.name, "Node") || strings.HasSuffix(part.name, "Entry")
		for _, inner := range part.slots {
			if !inner.isPlumbing || slices.Contains(payloadFields, inner.field.Name) || part.name == "java.lang.Object[]" {
				continue
			}
			for _, e := range inner.edges {
				if e.kind == direct && e.to.role == plumbing && !slices.Contains(parts, e.to) {
					parts = append(parts, e.to)
				}
			}
		}
		switch {
		case part.isArray():
			a.take(f, part, claim{amount: amount{bytes: entries * tableBytes}, depth: owners.depth + 2}.heldBy(owners))
		case isNode && f.along(part.objects) >= entries/2:
			a.take(f, part, claim{amount: amount{1, part.bytes.Last() / max(part.objects.Last(), 1)}.times(entries), depth: owners.depth + 2}.heldBy(owners))
		}
	}
}

// take adds to a claim, up to what the class has gained beyond the findings before, give or take
// its noise. So more references to objects that exist anyway weigh nothing.
func (a *analysis) take(f *finding, c *class, more claim) {
	if more.amount == (amount{}) {
		return
	}
	held := f.claims[c]
	if held == nil {
		held = &claim{via: more.via, depth: more.depth, certain: more.certain}
		f.claims[c], f.order = held, append(f.order, c)
	}
	room := func(y series) float64 { return f.along(y) + y[f.Start:f.End+1].Noise() }
	rest := a.remainderOf(c)
	held.wanted, held.near = held.wanted+more.bytes, held.near+more.near
	held.amount = amount{min(held.objects+more.objects, room(rest.objects)), min(held.bytes+more.bytes, room(rest.bytes))}
	if !c.isArray() {
		held.bytes = min(held.bytes, held.objects*c.bytes.Last()/max(c.objects.Last(), 1))
	}
}

// commit takes a finding's claims out of the classes' series, in the shape of its driver.
func (a *analysis) commit(f *finding) {
	for c, held := range f.claims {
		rest := a.remainderOf(c)
		rest = remainder{slices.Clone(rest.objects), slices.Clone(rest.bytes)}
		least := amount{slices.Min(c.objects), slices.Min(c.bytes)}
		for i, v := range f.driver {
			part := held.times(max(v-slices.Min(f.driver), 0) / f.Gain)
			rest.objects[i], rest.bytes[i] = max(rest.objects[i]-part.objects, least.objects), max(rest.bytes[i]-part.bytes, least.bytes)
		}
		a.rest[c] = &rest
	}
}

// absorb adds the claims of another finding that is part of the same leak.
func (f *finding) absorb(other *finding) {
	for _, c := range other.order {
		more := other.claims[c]
		if f.claims[c] == nil {
			f.claims[c], f.order = &claim{depth: len(f.order)}, append(f.order, c)
		}
		f.claims[c].near += more.near
		f.claims[c].amount = amount{f.claims[c].objects + more.objects, f.claims[c].bytes + more.bytes}
	}
}

// perHour turns a gain in step with the driver into a rate.
func (f *finding) perHour(gain float64) float64 {
	if f.Shape != trend.Growing {
		return 0
	}
	return gain * f.PerHour / f.Gain
}
