package leaks

import (
	"cmp"
	"slices"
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
		isLarge := l.unit == unitEntries && l.driver.last() >= leastEntries && !l.root.holdsPrimitives()
		if isLarge && seen < l.pace/2 && pace > l.pace/2 && pace < 1.25*l.pace {
			return l
		}
		if top.role == plumbing && pace > 0 && pace < 2*l.entriesPerHour() {
			return l // the nodes of a container inside its container
		}
		if top.role == plumbing && !a.piles[top].inNumber && a.unclaimed(top, l.window).bytes < nodeBytes*l.entriesPerHour() {
			return l // and its table
		}
		if a.hangsFrom(group, l) {
			return l
		}
	}
	return nil
}

// hangsFrom reports whether a leak's classes refer to much of a group's growth.
func (a *analysis) hangsFrom(group []*class, l *leak) bool {
	for _, c := range group {
		for _, e := range c.incoming {
			from := e.slot.from
			held := l.claims[from]
			if held == nil || e.slot.isStatic() || !e.slot.keepsAlive() || !a.piles[from].inNumber || slices.Contains(group, from) {
				continue
			}
			// Everybody has arrays and nodes, so they count only if many of the new ones are the leak's own.
			isOwn := from.role != plumbing || c.role != application && held.objects > a.rate(from.objects, l.window)/3
			if isOwn && e.bytes.last()-e.bytes[l.start] >= a.gain(c.bytes, l.window)/4 {
				return true
			}
		}
	}
	return false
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
