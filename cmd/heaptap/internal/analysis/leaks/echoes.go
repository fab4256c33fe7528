package leaks

import (
	"slices"
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// mergeEchoes folds each leak that merely follows from another one into that.
func (a *analysis) mergeEchoes() {
	for _, l := range slices.Backward(slices.Clone(a.leaks)) {
		if l.settled || l.kind != Heap || l.root == nil {
			continue
		}
		for _, m := range a.leaks {
			if m == l || m.settled {
				continue
			}
			isSideTable := a.isSideTable(l, m)
			if isSideTable {
				m.notes = append(m.notes, l.root.name()+" grows too, but only refers to them weakly")
			}
			if isSideTable || a.isPartOf(l, m) {
				a.absorb(m, l)
				a.leaks = slices.DeleteFunc(a.leaks, func(n *leak) bool { return n == l })
				break
			}
		}
	}
	a.recount()
}

// isPartOf reports whether l was found inside the same structure as m.
func (a *analysis) isPartOf(l, m *leak) bool {
	const widestColumn = 32 // bytes for each entry, with the room to spare
	switch {
	case m.root == nil:
		return false
	case l.root == m.root, m.holder != nil && slices.Contains(l.candidates, m.holder):
		return true
	}
	// A table made of parallel arrays.
	return l.root.from == m.root.from && l.unit == unitBytes && m.unit == unitEntries &&
		m.root.container.isArray() && l.pace < widestColumn*m.pace
}

// isSideTable reports whether l's entries refer weakly to the objects that m leaks, and so would go
// with them. A WeakHashMap of sessions or of class loaders is such a table.
func (a *analysis) isSideTable(l, m *leak) bool {
	const mostEntriesEach = 8
	referrers := l.order
	if c := l.root.container; c != nil && strings.HasPrefix(c.name, "java.util.") {
		if entry := a.byName["java.util.WeakHashMap$Entry"]; entry != nil && slices.Contains(a.partsOfContainers(l), entry) {
			referrers = append(slices.Clone(referrers), entry)
		}
	}
	for _, c := range referrers {
		for _, s := range c.slots {
			if s.field.Kind != snapshot.WeakReferent {
				continue
			}
			for _, e := range s.edges {
				pace := a.rate(e.count, l.window)
				if a.piles[e.to].inNumber && l.claims[e.to] == nil && a.claimant(e.to) == m && l.pace > pace/mostEntriesEach && l.pace < mostEntriesEach*pace {
					return true
				}
			}
		}
	}
	return false
}
