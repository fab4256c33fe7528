package leaks

import (
	"slices"
	"strings"
)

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
