// Package dominators works out retained sizes. An object dominates another if every path from the roots to that
// one leads through it, and it retains what it dominates.
//
// The method is Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems", 2005).
// Soft references keep their targets, as they do while there is room, and weaker ones do not.
package dominators

import "github.com/heaptap/heaptap/graph"

// BytesPerObject is the memory that Build usually needs, besides the graph's own:
// 20 bytes, and 4 for each reference that leads back or across in the search.
const BytesPerObject = 26

// node numbers the reachable objects in the order of a depth-first search, from 1.
type node uint32

// root stands for all of the graph's roots.
const root node = 0

// Tree has the immediate dominator of each reachable object.
type Tree struct {
	graph  *graph.Graph
	object []graph.Object // node -> its object
	// Each of these is node -> node, and is root where there is none.
	dominator, firstChild, nextSibling []node
}

// Build finds the dominators, and tells progress how far it is, from 0 to 1.
// Each step takes over the arrays that the one before has done with.
func Build(g *graph.Graph, progress func(done float64)) *Tree {
	const numbered, listed = 0.5, 0.8 // their rough shares of the time
	s := newSearch(g)
	s.number(func(done float64) { progress(numbered * done) })
	ends, sources := s.laterSources()
	progress(listed)
	spare := s.nodeOf[:len(s.object)]
	findSemidominators(s.parent, s.semi, spare, ends, sources)
	findDominators(s.parent, s.semi, spare, ends)

	t := &Tree{graph: g, object: s.object, dominator: s.parent, firstChild: spare, nextSibling: s.semi}
	clear(t.firstChild)
	for n := node(len(t.object) - 1); n != root; n-- {
		t.firstChild[t.dominator[n]], t.nextSibling[n] = n, t.firstChild[t.dominator[n]]
	}
	return t
}

// findSemidominators lowers semi, which already accounts for the references from earlier nodes.
// It links the nodes into a forest from the last one up, and compresses the paths that it follows.
func findSemidominators(parent, semi, ancestor, ends []node, sources sourceList) {
	copy(ancestor, parent)
	lowest := ends // node -> the least semi on its way to its ancestor; set when its sources have been read
	for w := node(len(parent) - 1); w != root; w-- {
		for _, v := range sources.of(w, ends) {
			semi[w] = min(semi[w], compress(v, w, ancestor, lowest))
		}
		lowest[w] = semi[w]
	}
}

// compress returns the least semi on the way from v up to the first node that is not after w.
// It turns the links round on the way up, so that it needs no stack to come down again.
func compress(v, w node, ancestor, lowest []node) node {
	below := root
	for ancestor[v] > w {
		ancestor[v], below, v = below, v, ancestor[v]
	}
	for top := ancestor[v]; below != root; {
		lowest[below] = min(lowest[below], lowest[v])
		ancestor[below], below, v = top, ancestor[below], below
	}
	return lowest[v]
}

// findDominators replaces each node's parent with its dominator: the parent's nearest dominator that is not after the node's semi.
// Going up one at a time is quadratic on a queue of shared elements, so each node also has a skew-binary
// jump pointer (Myers, "An applicative random-access stack", 1983).
func findDominators(parent, semi, jump, depth []node) {
	jump[root], depth[root] = root, 0
	for w := node(1); int(w) < len(parent); w++ {
		d := parent[w]
		for d > semi[w] {
			if jump[d] > semi[w] {
				d = jump[d]
			} else {
				d = parent[d]
			}
		}
		parent[w], depth[w], jump[w] = d, depth[d]+1, d
		if far := jump[d]; depth[d]-depth[far] == depth[far]-depth[jump[far]] {
			jump[w] = jump[far]
		}
	}
}

// Retained returns what each group of classes retains: the bytes of its instances, and of all that any one of
// them dominates, with nothing counted twice. groupOf is indexed by graph.ClassID. It also returns all reachable bytes.
func (t *Tree) Retained(groupOf []uint32, groups int) (retained []uint64, reachable uint64) {
	retained = make([]uint64, groups)
	open := make([]uint32, groups) // how many of a group's instances dominate the current node
	for n := t.firstChild[root]; n != root; {
		group := groupOf[t.graph.ClassOf(t.object[n])]
		if open[group]++; open[group] == 1 {
			retained[group] -= reachable
		}
		reachable += t.graph.Size(t.object[n])
		next := t.firstChild[n]
		for ; next == root && n != root; n = t.dominator[n] {
			group := groupOf[t.graph.ClassOf(t.object[n])]
			if open[group]--; open[group] == 0 {
				retained[group] += reachable
			}
			next = t.nextSibling[n]
		}
		n = next
	}
	return retained, reachable
}
