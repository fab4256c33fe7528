package refs

import (
	"maps"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// Link is an edge in a tree.
type Link struct {
	Edge
	Further []Link // the same question, asked of the class at the far end
	Omitted int    // later links that Further leaves out
}

// Direction says which way a tree runs from its class.
type Direction string

// The directions.
const (
	Referrers Direction = "referrer"
	Referents Direction = "referent"
)

// ends returns the class from which a tree enters an edge, and the class at which it leaves.
func (d Direction) ends(e *Edge) (near, far string) {
	if d == Referrers {
		return e.To, e.From
	}
	return e.From, e.To
}

// Classes lists the names of all classes in the graph.
func (g *Graph) Classes() []string { return slices.Sorted(maps.Keys(g.classes)) }

// Tree returns a class's own size, with its links as Further, in the order of the edges.
// Each level has at most width links, and a class is unfolded only once.
func (g *Graph) Tree(name string, direction Direction, depth, width int) Link {
	root := Link{Edge: Edge{Key: Key{From: name, To: name}}}
	if c := g.classes[name]; c != nil {
		root.Size = c.Size
	}
	edgesAt := map[string][]*Edge{}
	for i := range g.Edges {
		e := &g.Edges[i]
		// An instance does not hold its class's statics.
		if near, _ := direction.ends(e); direction == Referrers || near == name || e.Field.Kind != snapshot.StaticField {
			edgesAt[near] = append(edgesAt[near], e)
		}
	}

	level, unfolded := []*Link{&root}, map[string]bool{name: true}
	for ; depth > 0 && len(level) > 0; depth-- {
		var next []*Link
		for _, link := range level {
			_, class := direction.ends(&link.Edge)
			shown := min(len(edgesAt[class]), width)
			link.Further, link.Omitted = make([]Link, shown), len(edgesAt[class])-shown
			for i, e := range edgesAt[class][:shown] {
				link.Further[i].Edge = *e
				isRoot := direction == Referrers && e.Field.Kind == snapshot.StaticField
				if _, far := direction.ends(e); !isRoot && !unfolded[far] && !g.isLookedThrough(far) {
					unfolded[far], next = true, append(next, &link.Further[i])
				}
			}
		}
		level = next
	}
	return root
}

// isLookedThrough reports whether the holdings say what is in a class's instances. Everybody uses the
// JDK's containers, so beyond them lie other people's objects.
func (g *Graph) isLookedThrough(name string) bool {
	return g.hasHoldings && (isCollection(name) || g.classes[name].jdk && strings.HasSuffix(name, "[]"))
}

func isCollection(name string) bool { return strings.HasPrefix(name, "java.util.") }
