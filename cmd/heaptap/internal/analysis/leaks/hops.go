package leaks

import (
	"math"
	"slices"
)

// The census counts references between classes, so a hop up from a class is printed only where it
// cannot belong to another instance.

// certainReferrers returns the edges that lead to every instance of a class: any edge, if there is
// only one instance; otherwise the only edge from outside the class, if all were read and there are
// as many references as instances. Threads and loaders are roots, whoever refers to them.
func (c *census) certainReferrers(to *class) []*edge {
	if to.isThread || to.isLoader {
		return nil
	}
	edges := slices.DeleteFunc(slices.Clone(to.incoming), func(e *edge) bool {
		return e.count.Last() == 0 || e.kind == pinned || e.slot.field == staticsOfLoader || c.isBypassed(e.slot) || e.slot.isWeak() || e.slot.isSoft()
	})
	if to.objects.Last() == 1 {
		return edges
	}
	isExact := math.Abs(total(edges).objects-to.objects.Last()) < 1 && !slices.ContainsFunc(edges, func(e *edge) bool { return e.slot.sampled })
	if edges = slices.DeleteFunc(edges, func(e *edge) bool { return e.slot.from == to && !e.slot.isStatic() }); isExact && len(edges) == 1 {
		return edges
	}
	return nil
}

// climb searches upwards from a class by certain hops, and returns the shortest way down to it
// from a field that is wanted.
func (c *census) climb(from *class, wanted func(*slot) bool) (*slot, Path) {
	type place struct {
		class *class
		down  Path
	}
	queue, seen := []place{{class: from}}, map[*class]bool{from: true}
	for ; len(queue) > 0; queue = queue[1:] {
		edges := c.certainReferrers(queue[0].class)
		slices.SortStableFunc(edges, func(e, f *edge) int { return oneIf(f.slot.isApplications()) - oneIf(e.slot.isApplications()) })
		for _, e := range edges {
			down := append(Path{e.step()}, queue[0].down...)
			if wanted(e.slot) {
				return e.slot, down
			}
			if !e.slot.isStatic() && !seen[e.slot.from] {
				seen[e.slot.from], queue = true, append(queue, place{e.slot.from, down})
			}
		}
	}
	return nil, nil
}

// holderAbove returns the field to fix: s, or for a field of a library or of the compiler, the
// application's field above it. It returns nil for the inside of a collection or a string, which is everybody's.
func (c *census) holderAbove(s *slot) (*slot, Path) {
	isWritten := func(s *slot) bool { return s.isApplications() && !s.isSynthetic() }
	if isWritten(s) || s.isStatic() {
		return s, nil
	}
	if holder, down := c.climb(s.from, isWritten); holder != nil {
		return holder, down
	}
	if s.field.Name == "" || s.isPlumbing || s.from.name == "java.lang.String" {
		return nil, nil
	}
	return s, nil
}

// pathAbove returns the way from a static field to the objects that have the field s, or nil if none is certain.
func (c *census) pathAbove(s *slot) Path {
	if s.isStatic() {
		return nil
	}
	_, path := c.climb(s.from, (*slot).isStatic)
	return path
}
