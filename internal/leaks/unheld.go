package leaks

import (
	"cmp"
	"slices"
	"strings"
)

// admitUnheld makes leaks of the classes that grow although no field is seen to: they are held by a
// local variable, by a structure that is no known container, or the file has no references.
func (a *analysis) admitUnheld() {
	var left []*class
	for _, c := range a.classes {
		if _, grows := a.piles[c]; grows {
			left = append(left, c)
		}
	}
	slices.SortStableFunc(left, func(c, d *class) int {
		return cmp.Or(cmp.Compare(c.role, d.role), cmp.Compare(a.rate(d.bytes, a.piles[d].window), a.rate(c.bytes, a.piles[c].window)))
	})
	for _, c := range left {
		p := a.piles[c]
		if a.isExplained(c, p.window) || a.isAccountedFor(c) || !p.inNumber && a.isSpareCapacity(c, a.rate(c.bytes, p.window), p.window) {
			continue
		}
		if with := a.growsWith(c); with != nil {
			a.take(with, c, claim{amount: a.unclaimed(c, with.window), depth: len(with.order)})
			a.recount()
			continue
		}
		group := a.pilesAbove(c)
		top := group[len(group)-1]
		if owner := a.ownerOf(group); owner != nil {
			for _, member := range slices.Backward(group) {
				a.claimClass(owner, member)
			}
			a.recount()
			continue
		}
		l := a.newLeak(p.window, top.bytes, unitBytes)
		if a.piles[top].inNumber {
			l = a.newLeak(p.window, top.objects, unitObjects)
		}
		l.seed, l.counted = top, top
		for _, member := range slices.Backward(group) {
			if l.claims[member] == nil || member == c && l.claims[c].bytes < a.unclaimed(c, p.window).bytes/2 {
				a.claimClass(l, member)
			}
		}
		if main := a.mainClass(l); main != top && a.isExplained(main, p.window) {
			if owner := a.claimant(main); owner != nil && !owner.settled { // it only leads back into a known leak
				for _, member := range slices.Backward(group) {
					a.take(owner, member, claim{amount: a.unclaimed(member, owner.window), depth: len(owner.order)})
				}
				a.recount()
				continue
			}
		}
		a.findEntrance(l, group)
		a.admit(l)
	}
}

// isAccountedFor reports whether balance will give the class to a known leak.
func (a *analysis) isAccountedFor(c *class) bool {
	return slices.ContainsFunc(a.leaks, func(l *leak) bool {
		held := l.claims[c]
		return held != nil && a.mayBeLarger(l, held) && c.role != application && !l.settled ||
			c.role == plumbing && slices.Contains(a.partsOfContainers(l), c)
	})
}

// ownerOf finds the known leak that a group of piles is part of, where sampling has hidden that.
func (a *analysis) ownerOf(group []*class) *leak {
	top := group[len(group)-1]
	for _, l := range a.leaks {
		if l.settled {
			continue
		}
		// A few new entries in a large container can all be missed, but their number is known.
		pace, seen := a.unclaimed(top, l.window).objects, 0.0
		for c, held := range l.claims {
			if held.depth == 0 && c.role <= top.role {
				seen += held.objects
			}
		}
		if l.unit == unitEntries && !l.root.holdsPrimitives() && seen < l.pace/2 && pace > l.pace/2 && pace < 1.25*l.pace {
			return l
		}
		if top.role == plumbing && pace > 0 && pace < 2*l.entriesPerHour() {
			return l // the nodes of a container inside its container
		}
		if top.role == plumbing && !a.piles[top].inNumber && a.unclaimed(top, l.window).bytes < nodeBytes*l.entriesPerHour() {
			return l // and its table
		}
		for _, c := range group {
			for _, e := range c.incoming {
				if from := e.slot.from; l.claims[from] != nil && !e.slot.isStatic() && e.slot.keepsAlive() && from.role != plumbing &&
					a.piles[from].inNumber && !slices.Contains(group, from) && e.bytes.last()-e.bytes[l.start] >= a.gain(c.bytes, l.window)/4 {
					return l
				}
			}
		}
	}
	return nil
}

// growsWith finds, in a file without references, the leak whose curve a class follows.
func (a *analysis) growsWith(c *class) *leak {
	if len(a.slots) > 0 {
		return nil
	}
	for _, l := range a.leaks {
		if start := a.piles[c].start; l.kind == Heap && start-l.start < minRises && l.start-start < minRises {
			return l
		}
	}
	return nil
}

// pilesAbove returns c and the unexplained piles that hold it, the outermost last.
func (a *analysis) pilesAbove(c *class) []*class {
	group := []*class{c}
	for i := 0; i < len(group); i++ {
		below := group[i]
		w := a.piles[below].window
		for _, e := range below.incoming {
			from := e.slot.from
			p := a.piles[from]
			if !p.inNumber || e.slot.isStatic() || !e.slot.keepsAlive() || a.isBypassed(e.slot) || slices.Contains(group, from) || a.isExplained(from, p.window) {
				continue
			}
			perObject := e.bytes.last() / max(from.objects.last(), 1)
			if max(perObject*a.rate(from.objects, w), a.rate(e.bytes, w)) >= a.rate(below.bytes, w)/4 {
				group = append(group, from)
			}
		}
	}
	return group
}

// findEntrance looks for the field by which a group of piles hangs from something that does not
// pile up. A chain's first link is a single reference however long the chain gets.
func (a *analysis) findEntrance(l *leak, group []*class) {
	var best []*edge
	bestScore := 0
	heads := a.headsOf(l, group)
	for _, c := range slices.Concat(group, heads) {
		for _, e := range c.incoming {
			s := e.slot
			if e.count.last() == 0 || e.kind == pinned || !s.keepsAlive() || a.isBypassed(s) || s.field == staticsOfLoader || slices.Contains(group, s.from) && !s.isStatic() || a.pilesUp(s) {
				continue
			}
			isWritten, score := s.isApplications() && !s.isSynthetic(), 0
			if !slices.Contains(heads, c) {
				score = a.entranceScore(e, group, l.window)
			}
			if isWritten && (score > 0 || slices.Contains(heads, c) && e.kind == direct) {
				score++
			}
			if score > bestScore {
				best, bestScore = nil, score
			}
			if score == bestScore && score > 0 && !slices.ContainsFunc(best, func(b *edge) bool { return b.slot.name() == s.name() }) {
				best = append(best, e)
			}
		}
	}
	if len(best) == 0 {
		a.findUnopened(l, group[len(group)-1])
		return
	}
	if len(best) > 1 {
		for _, e := range best {
			l.candidates = append(l.candidates, e.slot)
		}
		return
	}
	l.root, l.holder = best[0].slot, best[0].slot
	l.notes = append(l.notes, onlyFit)
	if held := l.claims[best[0].to]; held != nil {
		held.via = best[0]
	}
	if !l.root.isApplications() {
		a.climb(l)
	}
}

const onlyFit = "the field's own growth could not be measured, but no other field fits"

// findUnopened is the last resort for a class that piles up in some array or collection of the JDK:
// the fields that lead to more of those than the agent opens.
func (a *analysis) findUnopened(l *leak, top *class) {
	var inside []*class
	for _, e := range top.incoming {
		if a.isBypassed(e.slot) && a.rate(e.count, l.window) > a.rate(top.objects, l.window)/4 {
			inside = append(inside, e.slot.from)
		}
	}
	for _, s := range a.slots {
		isUnopened := s.container != nil && s.container.isArray() && slices.Contains(inside, s.container) || inside != nil && s.hasUnopened()
		if isUnopened && s.isApplications() && s.sampled && !a.pilesUp(s) {
			l.candidates = append(l.candidates, s)
		}
	}
	if len(l.candidates) == 1 {
		l.root, l.holder, l.candidates = l.candidates[0], l.candidates[0], nil
		l.notes = append(l.notes, onlyFit)
	}
}

// headsOf lists the library's classes that a chain's nodes point back to, as the stages of a future
// do. The one instance that points to the chain is easily missed among them.
func (a *analysis) headsOf(l *leak, group []*class) []*class {
	top := group[len(group)-1]
	if top.role != library || !a.isLinked(top, group) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.order), func(c *class) bool {
		return slices.Contains(group, c) || !strings.HasPrefix(top.name, c.name+"$")
	})
}

func (a *analysis) entranceScore(e *edge, group []*class, w window) int {
	s, class, gained := e.slot, a.rate(e.to.bytes, w), e.bytes.last()-e.bytes[w.start]
	switch {
	case a.isSharedChain(e):
		return 2
	case e.kind == contained && gained >= class*a.span(w)/4 && (s.truncated || a.rate(e.bytes, w) >= class/4 && gained > e.bytes.drawdown()):
		return 8 // it grew, if not steadily
	case e.kind == contained && s.truncated && !e.to.isPrimitiveArray() && e.to == group[len(group)-1]:
		return 6 // it may have grown beyond what the search saw
	case e.kind == contained && s.truncated && s.container == e.to:
		return 6
	case e.kind == contained && s.mayHide(a.gain(e.to.objects, w)) && e.to == group[len(group)-1] && !e.to.isPrimitiveArray():
		return 2 // one of many inner containers may be the one that grows
	case e.kind == direct && e.sampled && e.to.isPrimitiveArray() && !a.piles[e.to].inNumber && slices.Max(e.bytes)-e.bytes[w.start] >= class*a.span(w)/2:
		return 4 // the sample has come upon arrays that grow
	case e.kind == direct && e.sampled && s.isApplications() && e.to.isPrimitiveArray() && !a.piles[e.to].inNumber:
		return 2 // the one instance whose array grows was not in the sample
	case s.container == e.to || !a.isLinked(e.to, group):
		return 0
	case e.kind == direct:
		return 4
	}
	return 2
}

// mayHide reports whether the field can have gained so many objects unseen: its entries are a
// rough estimate, or it leads to more containers than a search opens.
func (s *slot) mayHide(objects float64) bool {
	return s.sampled && s.entries.drawdown() > objects/noiseMargin/noiseMargin || s.hasUnopened()
}

func (s *slot) hasUnopened() bool {
	const opened = 1000
	return slices.ContainsFunc(s.edges, func(e *edge) bool {
		return e.kind == contained && e.to.role == plumbing && e.count.last() > opened
	})
}

// isLinked reports whether instances of a class lead to others of it by way of the group.
func (a *analysis) isLinked(c *class, group []*class) bool {
	if c.role == plumbing && a.hasHoldings || c.isThread || slices.ContainsFunc(group, func(member *class) bool { return member.isLoader }) && c.role != application || c.isLoader {
		return false
	}
	reached := []*class{c}
	for i := 0; i < len(reached); i++ {
		for _, s := range reached[i].slots {
			for _, e := range s.edges {
				if s.isStatic() || e.kind == pinned || e.count.last() <= e.count[0] || !slices.Contains(group, e.to) {
					continue
				}
				if e.to == c {
					return true
				}
				if !slices.Contains(reached, e.to) {
					reached = append(reached, e.to)
				}
			}
		}
	}
	return false
}
