package ownership

// leastChain is how many turns a recursion must take before it is more than a tangle of ordinary objects.
const leastChain = 32

// findChains finds objects that each keep the next alive, by way of other classes: a session that has a query,
// which has a table, which remembers another session. If one field has the first of them, that is the holder.
// If several have, it is in use, and no one of them can free the rest: the holder is then the field that
// leads from one turn to the next.
//
// It sets the link of the paths that start a chain, and returns them.
func (o *owners) findChains() (starts []pathID) {
	inUse := make([]bool, len(o.paths))
	for _, s := range o.sharing {
		isAnother := s.step != o.paths[s.to].step && s.step != weakStep && o.stepOf(s.from).kind != Local
		inUse[s.to] = inUse[s.to] || isAnother && !o.contains(s.to, s.from)
	}
	for from, m := range o.moves {
		if m.climb < 2 {
			continue // a list or a tree that links its own nodes
		}
		start, link := &o.paths[m.to], o.lastNamed(from.path)
		if !o.isChainLink(link) || !start.named || !inUse[start.parent] || o.rank(start.total) < o.rank(o.paths[top].total)/leastShare {
			continue
		}
		if start.link == noPath {
			starts = append(starts, m.to)
		}
		if start.link == noPath || o.isLonger(link, start.link) {
			start.link = link
		}
	}
	return starts
}

// isChainLink reports whether a path had many turns with few objects in each. A tree has few, with many.
func (o *owners) isChainLink(id pathID) bool {
	p := &o.paths[id]
	return p.passes >= leastChain && p.passes*few > p.entries
}

func (o *owners) isLonger(a, b pathID) bool {
	p, q := &o.paths[a], &o.paths[b]
	return p.passes > q.passes || p.passes == q.passes && p.hash < q.hash
}
