package refs

import (
	"cmp"
	"slices"
)

// Order says which edges come first.
type Order string

// The orders.
const (
	Auto         Order = "auto" // the growing edges by their growth, and then the others by weight
	ByWeight     Order = "bytes"
	ByGrowth     Order = "growth" // even where sampling explains it
	ByReferences Order = "references"
)

// Sort puts the edges in an order. Ties go to the heavier edge, and then to the application's field.
func (g *Graph) Sort(order Order) {
	rank := func(e *Edge) int64 {
		switch {
		case order == ByGrowth, order == Auto && e.Growing:
			return e.WeightChange
		case order == Auto && !g.hasHoldings && e.Field.Name != "" && !e.Field.JDK && isCollection(e.To):
			return 1 // with no word of what is inside, the application's own are the likeliest
		case order == ByReferences:
			return int64(e.Count)
		}
		return 0
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int {
		if first := cmp.Or(cmp.Compare(rank(&b), rank(&a)), cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Count, a.Count)); first != 0 {
			return first
		}
		if a.Field.JDK != b.Field.JDK {
			if a.Field.JDK {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Field.Name, b.Field.Name), cmp.Compare(a.To, b.To),
			cmp.Compare(a.Container, b.Container), cmp.Compare(a.Field.Owner, b.Field.Owner))
	})
}
