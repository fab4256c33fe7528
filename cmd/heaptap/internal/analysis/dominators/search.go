package dominators

import "github.com/heaptap/heaptap/graph"

// search is a depth-first search from the roots.
type search struct {
	*graph.Graph
	classes []class

	nodeOf []node         // object -> its node, or root if it has not been reached
	object []graph.Object // node -> its object
	parent []node
	semi   []node // node -> the earliest node that refers to it
	cursor []node // node -> how many of its references have been followed
}

type class struct {
	weakSlot int          // that does not keep its target, or -1
	mirror   graph.Object // 0 if it is a root anyway
}

func newSearch(g *graph.Graph) *search {
	size := g.Len() + 1
	s := &search{
		Graph: g, nodeOf: make([]node, size), object: make([]graph.Object, 1, size),
		parent: make([]node, 1, size), semi: make([]node, 1, size), cursor: make([]node, 1, size),
	}
	isRoot := map[graph.Object]bool{}
	for _, r := range g.Roots {
		if r.Kind == graph.ClassRoot {
			isRoot[r.Object] = true
		}
	}
	for _, c := range g.Classes {
		entry := class{weakSlot: -1}
		if c.Strength > graph.Soft {
			entry.weakSlot = c.Referent
		}
		if !isRoot[c.Mirror.Object] {
			entry.mirror = c.Mirror.Object
		}
		s.classes = append(s.classes, entry)
	}
	return s
}

// references returns how many references an object has, null ones included.
func references(r *graph.Record) int { return len(r.Slots) + len(r.Tail) + 1 }

// target returns one of an object's references: its slots, its tail, and last its class.
func (s *search) target(r *graph.Record, i int) graph.Object {
	switch {
	case i == s.classes[r.Class].weakSlot:
		return 0
	case i < len(r.Slots):
		return r.Slots[i]
	case i < len(r.Slots)+len(r.Tail):
		return r.Tail[i-len(r.Slots)]
	}
	return s.classes[r.Class].mirror
}

func (s *search) enter(o graph.Object, parent node) node {
	s.nodeOf[o] = node(len(s.object))
	s.object, s.parent, s.semi, s.cursor = append(s.object, o), append(s.parent, parent), append(s.semi, parent), append(s.cursor, 0)
	return s.nodeOf[o]
}

// number numbers the nodes. The parents and cursors are its stack.
func (s *search) number(progress func(done float64)) {
	steps := 0
	for _, r := range s.Roots {
		if r.Object != 0 && s.nodeOf[r.Object] == root {
			for v := s.enter(r.Object, root); v != root; {
				v = s.step(v)
				if steps++; steps%(1<<20) == 0 {
					progress(float64(len(s.object)) / float64(len(s.nodeOf)))
				}
			}
		}
		s.semi[s.nodeOf[r.Object]] = root
	}
}

// step follows v's references up to the first object that is new, and returns that, or else v's parent.
func (s *search) step(v node) node {
	r := s.Record(s.object[v])
	for i, end := int(s.cursor[v]), references(&r); i < end; i++ {
		target := s.target(&r, i)
		if target == 0 {
			continue
		}
		w := s.nodeOf[target]
		if w == root {
			s.cursor[v] = node(i + 1)
			return s.enter(target, v)
		}
		s.semi[w] = min(s.semi[w], v)
	}
	return s.parent[v]
}

// blockBits divides the nodes into blocks, so that an index into a block's sources fits in 32 bits in the largest graphs too.
const blockBits = 16

// sourceList has for each node the later nodes that refer to it.
type sourceList [][]node

// of returns a node's sources. ends has where each node's end, in its block.
func (l sourceList) of(w node, ends []node) []node {
	if w%(1<<blockBits) == 0 {
		return l[w>>blockBits][:ends[w]]
	}
	return l[w>>blockBits][ends[w-1]:ends[w]]
}

// laterSources lists the references that lead back or across. The others have been accounted for in semi.
func (s *search) laterSources() (ends []node, sources sourceList) {
	ends = s.cursor
	clear(ends)
	s.eachLaterSource(func(_, w node) { ends[w]++ })
	for first := 0; first < len(ends); first += 1 << blockBits {
		var total node
		for w := first; w < min(first+1<<blockBits, len(ends)); w++ {
			ends[w], total = total, total+ends[w]
		}
		sources = append(sources, make([]node, total))
	}
	s.eachLaterSource(func(v, w node) {
		sources[w>>blockBits][ends[w]] = v
		ends[w]++
	})
	return ends, sources
}

func (s *search) eachLaterSource(visit func(v, w node)) {
	for o := range s.Objects() { // in the order of memory
		v := s.nodeOf[o]
		if v == root {
			continue
		}
		r := s.Record(o)
		for i := range references(&r) {
			if w := s.nodeOf[s.target(&r, i)]; w < v && s.semi[w] != root {
				visit(v, w)
			}
		}
	}
}
