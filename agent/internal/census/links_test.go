package census

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

func TestNoLinkedNodeIsCountedTwice(t *testing.T) {
	const none, nodeSize = -1, 4 * mem.WordSize
	random := rand.New(rand.NewPCG(1, 2))
	below := func(i, n int) int { return map[bool]int{true: i, false: none}[0 <= i && i < n] }
	oop.Use(oop.Layout{KlassMask: math.MaxUint})
	c := &class{klass: 1, traits: traits{role: chain, links: [maxLinks]uint16{8, 16, 24}}}
	var s search
	s.scratch.reserve(mem.SizeOf[scratch]())
	defer s.scratch.free()

	for _, shape := range []struct {
		name      string
		links     func(i, n int) [3]int
		isTangled bool
	}{
		{"a ring", func(i, n int) [3]int { return [3]int{(i + 1) % n, none, none} }, false},
		{"a list both ways", func(i, n int) [3]int { return [3]int{below(i+1, n), below(i-1, n), none} }, false},
		{"a ring both ways", func(i, n int) [3]int { return [3]int{(i + 1) % n, (i + n - 1) % n, none} }, false},
		{"a ring whose nodes point to its head", func(i, n int) [3]int { return [3]int{(i + 1) % n, (i + n - 1) % n, 0} }, false},
		{"a tree with parents", func(i, n int) [3]int { return [3]int{below(2*i+1, n), below(2*i+2, n), (i - 1) / 2} }, false},
		{"a mesh", func(i, n int) [3]int { return [3]int{(i + 1) % n, (i + 2) % n, (i + 3) % n} }, true},
		{"a random graph", func(i, n int) [3]int { return [3]int{(i + 1) % n, random.IntN(n), random.IntN(n)} }, true},
	} {
		for _, n := range []int{1, 2, 3, 50, mostRemembered - 1, 3000, 100_000} {
			nodes := mem.Map(mem.Address(n) * nodeSize)
			node := func(i int) mem.Address { return nodes + mem.Address(i)*nodeSize }
			for i := range n {
				node(i).Publish(mem.Address(c.klass))
				for link, to := range shape.links(i, n) {
					if to != none {
						(node(i) + mem.Address(c.links[link])).Publish(node(to))
					}
				}
			}
			for _, start := range []int{0, n / 3, n - 1} {
				count, all := s.followLinks(nil, oop.Object(node(start)), c, linkBudget, false)
				mayBeCut := shape.isTangled && n > mostRemembered
				if int(count) > n || all != (int(count) == n) || !all && !mayBeCut {
					t.Errorf("%s of %d, from node %d: %d, and all is %v", shape.name, n, start, count, all)
				}
			}
			mem.Unmap(nodes, mem.Address(n)*nodeSize)
		}
	}
}
