package leaks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// The units of a leak's driver.
const (
	unitEntries    = "entries"
	unitReferences = "references"
	unitObjects    = "objects"
	unitBytes      = "bytes"
	unitThreads    = "threads"
)

// growingFields finds the fields whose content grows while their own objects do not pile up.
func (a *analysis) growingFields() (ofApplication, ofLibraries []*leak) {
	for _, s := range a.slots {
		if !s.keepsAlive() || a.isBypassed(s) || s.field == staticsOfLoader || a.pilesUp(s) {
			continue
		}
		l := a.fieldGrowth(s)
		if l == nil {
			continue
		}
		a.claimFrom(l, s)
		if s.isApplications() {
			ofApplication = append(ofApplication, l)
		} else {
			ofLibraries = append(ofLibraries, l)
		}
	}
	slices.SortStableFunc(ofApplication, byNearness)
	slices.SortStableFunc(ofLibraries, byNearness)
	return ofApplication, ofLibraries
}

// pilesUp reports whether there are ever more copies of the field itself.
func (a *analysis) pilesUp(s *slot) bool {
	if s.isStatic() {
		_, underEverMoreLoaders := a.growth(s.references(), leastObjects)
		return underEverMoreLoaders
	}
	return a.piles[s.from].inNumber
}

// fieldGrowth tries a field's measures, the most trustworthy first.
func (a *analysis) fieldGrowth(s *slot) *leak {
	if s.entries != nil {
		if w, ok := a.growth(s.entries, leastObjects); ok && (!s.sampled || a.isBeyondChance(s, w)) {
			l := a.newLeak(w, s.entries, unitEntries)
			l.isExact = !s.sampled
			return l
		}
	}
	var best *leak
	most := 0.0
	for _, e := range s.edges {
		if e.kind == pinned || a.isSharedChain(e) {
			continue
		}
		driver, unit := e.count, unitReferences
		w, ok := a.growth(driver, leastObjects)
		if ok && (e.kind == direct && s.isSetInAll() || e.sampled && a.gain(driver, w) < leastEntries) {
			continue
		}
		if !ok && e.to.isArray() && (e.to.isPrimitiveArray() || s.entries == nil) {
			driver, unit = e.bytes, unitBytes
			if w, ok = a.growth(driver, leastHeldBytes); !ok && e.mayBeOneBuffer() && a.mayBeFilling(e.to) {
				w, ok = a.whole(), a.doubles(driver, leastHeldBytes)
			}
			ok = ok && !a.isSpareCapacity(e.to, a.rate(driver, w), w) && (e.arraysLengthen(w) || a.bearsOut(e, w))
		}
		if !ok || e.sampled && !a.bearsOut(e, w) {
			continue
		}
		if bytes := a.rate(e.bytes, w); best == nil || bytes > most {
			best, most = a.newLeak(w, driver, unit), bytes
			best.isExact = !e.sampled && !s.truncated
		}
	}
	return best
}

// mayBeOneBuffer is false where steps in the bytes can as well come from more arrays, or from the
// thin sample of one of the JDK's classes.
func (e *edge) mayBeOneBuffer() bool {
	return e.count.last() < doubling*e.count[0]+leastObjects && (!e.sampled || !e.slot.field.JDK)
}

// arraysLengthen is false where the bytes may rise only because other arrays were in the sample.
func (e *edge) arraysLengthen(w window) bool {
	const sampledEntries = 32
	average := func(i int) float64 { return e.bytes[i] / max(e.count[i], 1) }
	return e.kind != contained || e.count.last() <= sampledEntries || average(w.end-1) >= doubling*average(w.start)
}

// mayBeFilling is false for a class of object array whose elements have stopped growing in number.
func (a *analysis) mayBeFilling(array *class) bool {
	return array.isPrimitiveArray() || slices.ContainsFunc(array.slots, func(s *slot) bool {
		_, grows := a.growth(s.references(), leastEntries)
		return grows
	})
}

// isSetInAll reports whether an instance field has no null left to fill.
func (s *slot) isSetInAll() bool {
	return s.field.Kind == snapshot.InstanceField && s.references().last() >= 0.95*s.from.objects.last()
}

// isSharedChain reports whether a container's entries all lead into one growing chain, which the
// search has then counted once for each. That is an index of the chain, not its holder.
func (a *analysis) isSharedChain(e *edge) bool {
	return e.kind == contained && a.piles[e.to].inNumber && e.count.last() > noiseMargin*e.to.objects.last() &&
		slices.ContainsFunc(e.slot.edges, func(link *edge) bool {
			return link.kind == contained && slices.ContainsFunc(link.to.incoming, func(in *edge) bool { return in.slot.from == link.to && !in.slot.isStatic() })
		})
}

// isSpareCapacity reports whether arrays grow inside a builder or stream whose length does not:
// it is being reused, and has met a larger job.
func (a *analysis) isSpareCapacity(array *class, bytesPerHour float64, w window) bool {
	return slices.ContainsFunc(array.incoming, func(e *edge) bool {
		if e.kind != contained || !e.slot.holdsPrimitives() || e.slot.container.isArray() || a.rate(e.bytes, w) < bytesPerHour/2 {
			return false
		}
		_, grows := a.growth(e.slot.entries, leastObjects)
		return !grows && e.count.last() < e.count[w.start]+leastObjects
	})
}

// isBeyondChance judges the growth of entries that were sampled. The agent counts those of the
// application's fields nearly all; for the others, the exact count of a class must agree.
func (a *analysis) isBeyondChance(s *slot, w window) bool {
	if a.gain(s.entries, w) < leastEntries {
		return false
	}
	pace := a.rate(s.entries, w)
	return slices.ContainsFunc(s.edges, func(e *edge) bool {
		_, grows := a.piles[e.to]
		return e.kind == contained && grows && (e.to.isPrimitiveArray() || a.rate(e.to.objects, w) > pace/4)
	}) || !s.field.JDK && s.entries[w.start:w.end].drawdown() == 0 && a.gain(s.entries, w) >= leastEntries*sampledMargin
}

// bearsOut checks the growth of a sampled edge against the exact count of its class.
func (a *analysis) bearsOut(e *edge, w window) bool {
	_, grows := a.piles[e.to]
	edge, class := a.rate(e.bytes, w), a.rate(e.to.bytes, w)
	return grows && edge > class/4 && edge < class*3
}

// holdsPrimitives reports whether the field's entries are characters or numbers.
func (s *slot) holdsPrimitives() bool {
	return s.container != nil && s.container.role != plumbing && !slices.ContainsFunc(s.edges, func(e *edge) bool {
		return e.kind == contained && !e.to.isPrimitiveArray()
	})
}

// byNearness orders fields that may lead to the same content: the one to fix comes first.
func byNearness(l, m *leak) int {
	return cmp.Or(compareBool(l.root.sampled, m.root.sampled), cmp.Compare(l.root.distance(), m.root.distance()),
		cmp.Compare(l.root.from.objects.last(), m.root.from.objects.last()), cmp.Compare(l.root.name(), m.root.name()))
}

func (s *slot) distance() int {
	distance := 0
	switch {
	case s.container == nil:
		distance = 4
	case strings.Contains(s.container.name, "$Unmodifiable") || strings.HasSuffix(s.container.name, "Iterator") ||
		strings.HasSuffix(s.container.name, "$Values") || strings.HasSuffix(s.container.name, "$KeySet"):
		distance = 6 // a view
	case s.container.role != plumbing && !s.container.isArray():
		distance = 2 // an executor or a chain, which may be the way to a nearer field
	}
	if s.isSynthetic() || s.field.Name == "" {
		distance += 8
	}
	if !s.isStatic() {
		distance++
	}
	return distance
}

// admitHolders keeps one leak for each growing content, under the nearest field.
func (a *analysis) admitHolders(found []*leak) {
	isInside := func(l, m *leak) bool {
		held := m.claims[l.root.from]
		return l != m && !l.root.isStatic() && held != nil && held.objects*a.span(m.window) >= leastObjects
	}
	for _, l := range found {
		// Noise can hide that a class piles up, but not that it is the content of a growing field.
		if slices.ContainsFunc(found, func(m *leak) bool { return isInside(l, m) && !isInside(m, l) }) {
			continue
		}
		if i := slices.IndexFunc(a.leaks, func(m *leak) bool { return a.isSameContent(l, m) }); i >= 0 {
			a.leaks[i].alsoHeldBy = append(a.leaks[i].alsoHeldBy, l.root)
		} else if i := slices.IndexFunc(a.leaks, func(m *leak) bool { return m.root.name() == l.root.name() }); i >= 0 {
			a.absorb(a.leaks[i], l) // one field, inherited by several classes
		} else {
			if l.root.isSynthetic() {
				a.climb(l)
			}
			a.leaks = append(a.leaks, l)
		}
	}
	a.recount()
}

// isSameContent tells two ways to one pile from two piles of one class, which add up to its growth.
func (a *analysis) isSameContent(l, m *leak) bool {
	c := a.mainClass(l)
	mine, theirs := l.claims[c], m.claims[c]
	if mine == nil || theirs == nil {
		return mine == theirs && c == a.mainClass(m) && slices.Equal(l.driver, m.driver)
	}
	return theirs.bytes >= mine.bytes/2 && mine.bytes+theirs.bytes > 1.5*a.rate(c.bytes, l.window)
}

func (a *analysis) absorb(l, other *leak) {
	for _, c := range other.order {
		a.take(l, c, *other.claims[c])
	}
}

// admitSettled lets fields that have grown and stopped explain their share, so that a cache that
// has filled is not added to some other growth of the same class.
func (a *analysis) admitSettled() {
	for _, s := range a.slots {
		if s.entries == nil || s.truncated || s.sampled || !s.isApplications() || a.pilesUp(s) {
			continue
		}
		if a.gain(s.entries, a.whole()) < max(leastEntries, 2*noiseMargin*s.entries.drawdown()) {
			continue
		}
		if _, grows := a.growth(s.entries, leastObjects); grows || slices.ContainsFunc(a.leaks, func(l *leak) bool { return l.root == s || l.claims[s.from] != nil }) {
			continue
		}
		l := a.newLeak(a.whole(), s.entries, unitEntries)
		l.settled = true
		a.claimFrom(l, s)
		a.leaks = append(a.leaks, l)
	}
	a.recount()
}

// admitLibraryHolders adds the library's growing fields that do not merely mirror a known leak.
func (a *analysis) admitLibraryHolders(found []*leak) {
	for _, l := range found {
		isMirror := a.isExplained(a.mainClass(l), l.window) ||
			slices.ContainsFunc(a.leaks, func(m *leak) bool {
				return !l.root.isStatic() && m.claims[l.root.from] != nil && m.claims[l.root.from].objects > 0 ||
					(l.unit == unitBytes) == (m.unit == unitBytes) && l.pace > 0.9*m.pace && l.pace < 1.1*m.pace && a.mainClass(l) == a.mainClass(m)
			})
		if isMirror {
			continue
		}
		a.climb(l)
		if i := slices.IndexFunc(a.leaks, func(m *leak) bool { return l.holder != nil && m.holder == l.holder && !m.settled }); i >= 0 {
			a.absorb(a.leaks[i], l)
			a.recount()
		} else {
			a.admit(l)
		}
	}
}

// climb looks above a field of a library or of the compiler for the application's, and takes it if there is just one.
func (a *analysis) climb(l *leak) {
	const maxHops = 5
	type place struct {
		slot *slot
		path Path // from slot down to the root
	}
	level, seen := []place{{slot: l.root}}, map[*slot]bool{l.root: true}
	for range maxHops {
		var next, found []place
		for _, p := range level {
			c := p.slot.from
			if p.slot.isStatic() || c.isThread && c.role != application || c.isLoader || c.name == "java.lang.Class" {
				continue
			}
			for _, e := range c.incoming {
				if s := e.slot; !seen[s] && e.count.last() > 0 && s.keepsAlive() && !a.isBypassed(s) && !a.isKnownStable(e) && !s.isSynthetic() {
					seen[s] = true
					up := place{s, append(Path{e.step()}, p.path...)}
					if s.isApplications() {
						found = append(found, up)
					} else {
						next = append(next, up)
					}
				}
			}
		}
		if len(found) == 1 {
			l.holder, l.above = found[0].slot, found[0].path
			return
		}
		for _, p := range found {
			l.candidates = append(l.candidates, p.slot)
		}
		if len(found) > 0 {
			break
		}
		level = next
	}
	if l.root.field.Name == "" || l.root.isPlumbing || l.root.from.name == "java.lang.String" {
		l.holder = nil
	}
}

// isKnownStable reports whether the edge leads to a container that was searched and did not grow.
func (a *analysis) isKnownStable(e *edge) bool {
	s := e.slot
	return e.kind == direct && s.entries != nil && e.to.role != application && !s.truncated && !s.sampled &&
		slices.Max(s.entries) == slices.Min(s.entries) && e.to.role == plumbing
}
