package leaks

import (
	"cmp"
	"slices"
)

// Link is what one field holds of one class, and how that has changed.
type Link struct {
	Step
	Count, Bytes             uint64
	CountChange, BytesChange int64
	Estimate                 bool
	LowerBound               bool   // the search of the container was cut short
	Further                  []Link // the same question, asked of the class at the far end
	Omitted                  int    // smaller links that Further leaves out
}

// Direction says which way a tree runs from its class.
type Direction string

// The directions.
const (
	Referrers Direction = "referrer"
	Referents Direction = "referent"
)

// Classes lists the names of all classes in the graph.
func (g *Graph) Classes() []string {
	names := make([]string, len(g.classes))
	for i, c := range g.classes {
		names[i] = c.name
	}
	return names
}

// Tree returns a class's own numbers, with its links as Further. Those that have grown most come
// first, then the largest. Each level has at most width links, and a class is unfolded only once.
func (g *Graph) Tree(name string, direction Direction, depth, width int) Link {
	root := Link{Step: Step{Class: name, Target: name}}
	c := g.byName[name]
	if c == nil {
		return root
	}
	root.measure(c.objects, c.bytes)
	type node struct {
		*Link
		class *class
	}
	level, unfolded := []node{{&root, c}}, map[*class]bool{c: true}
	for range depth {
		var next []node
		for _, n := range level {
			edges := n.class.edges(direction)
			if n.class != c && direction == Referents { // an instance does not hold its class's statics
				edges = slices.DeleteFunc(edges, func(e *edge) bool { return e.slot.isStatic() })
			}
			shown := min(len(edges), width)
			n.Further, n.Omitted = make([]Link, shown), len(edges)-shown
			for i, e := range edges[:shown] {
				link := &n.Further[i]
				*link = Link{Step: e.step(), Estimate: e.sampled || e.kind == contained, LowerBound: e.kind == contained && e.slot.truncated}
				link.measure(e.count, e.bytes)
				far := e.to
				if direction == Referrers {
					far = e.slot.from
				}
				// Beyond a class that everybody uses lie other people's objects.
				isEnd := direction == Referrers && e.slot.isStatic() || g.hasHoldings && far.role == plumbing
				if !isEnd && !unfolded[far] {
					unfolded[far], next = true, append(next, node{link, far})
				}
			}
		}
		if level = next; len(level) == 0 {
			break
		}
	}
	return root
}

func (l *Link) measure(count, bytes series) {
	l.Count, l.CountChange = uint64(count.last()), int64(count.last()-count[0])
	l.Bytes, l.BytesChange = uint64(bytes.last()), int64(bytes.last()-bytes[0])
}

func (c *class) edges(direction Direction) []*edge {
	edges := slices.Clone(c.incoming)
	if direction == Referents {
		edges = nil
		for _, s := range c.slots {
			edges = append(edges, s.edges...)
		}
	}
	edges = slices.DeleteFunc(edges, func(e *edge) bool { return e.kind == pinned || e.slot.field == staticsOfLoader })
	grown := func(e *edge) float64 { return max(e.bytes.last()-e.bytes[0], 0) }
	slices.SortStableFunc(edges, func(e, f *edge) int {
		return cmp.Or(cmp.Compare(grown(f), grown(e)), cmp.Compare(f.bytes.last(), e.bytes.last()), cmp.Compare(f.count.last(), e.count.last()))
	})
	return edges
}
