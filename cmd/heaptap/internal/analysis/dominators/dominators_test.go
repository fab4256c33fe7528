package dominators_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/dominators"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

func retained(g *graph.Graph) ([]uint64, uint64) {
	groupOf := make([]uint32, len(g.Classes))
	for i := range groupOf {
		groupOf[i] = uint32(i)
	}
	return dominators.Build(g, func(float64) {}).Retained(groupOf, len(groupOf))
}

// reachable marks what the roots reach if one object is gone.
func reachable(g *graph.Graph, gone graph.Object) []bool {
	marked := make([]bool, g.Len()+1)
	var mark func(graph.Object)
	mark = func(o graph.Object) {
		if o == 0 || o == gone || marked[o] {
			return
		}
		marked[o] = true
		class := g.Classes[g.ClassOf(o)]
		mark(class.Mirror.Object)
		for field, target := range g.References(o) {
			if g.Fields[field].Name != "referent" || class.Name == "java.lang.ref.SoftReference" {
				mark(target)
			}
		}
	}
	for _, r := range g.Roots {
		mark(r.Object)
	}
	return marked
}

func bruteForce(g *graph.Graph) (retained []uint64, total uint64) {
	retained, live := make([]uint64, len(g.Classes)), reachable(g, 0)
	counted := map[[2]uint32]bool{}
	for gone := range g.Objects() {
		if !live[gone] {
			continue
		}
		total += g.Size(gone)
		class, left := g.ClassOf(gone), reachable(g, gone)
		for o := range g.Objects() {
			if pair := [2]uint32{uint32(class), uint32(o)}; live[o] && !left[o] && !counted[pair] {
				retained[class], counted[pair] = retained[class]+g.Size(o), true
			}
		}
	}
	return retained, total
}

func randomGraph(t *testing.T, random *rand.Rand) *graph.Graph {
	h := graphtest.NewHeap()
	reference := h.Class("java.lang.ref.Reference", 0, "referent", "queue")
	classes := []graph.ClassID{h.Class("java.lang.ref.SoftReference", reference), h.Class("java.lang.ref.WeakReference", reference)}
	array, size := h.Class("a.Node[]", 0), 2+random.IntN(60)
	for i := range 1 + random.IntN(size) { // with many classes, this checks single objects
		classes = append(classes, h.Class(fmt.Sprint("a.Node", i), 0, "left", "right"))
	}
	var objects []graph.Object
	for range size {
		if random.IntN(8) == 0 {
			objects = append(objects, h.Array(array, 5+random.IntN(20)))
		} else {
			objects = append(objects, h.New(classes[random.IntN(len(classes))]))
		}
	}
	reach, arrays := 1+random.IntN(size), h.Graph(t)
	for i, o := range objects {
		near := func() graph.Object { return objects[(i+size+random.IntN(2*reach+1)-reach)%size] }
		if arrays.ClassOf(o) == array {
			for range random.IntN(5) {
				h.Append(o, near())
			}
			continue
		}
		for slot := range 2 {
			if random.IntN(6) > 0 {
				h.Set(o, slot, near())
			}
		}
	}
	h.Static(classes[2], "first", objects[0])
	for range random.IntN(3) {
		h.Root(graph.JNIRoot, objects[random.IntN(size)])
	}
	return h.Graph(t)
}

func TestRetainedEqualsBruteForce(t *testing.T) {
	for seed := range uint64(1500) {
		g := randomGraph(t, rand.New(rand.NewPCG(seed, 1)))
		got, gotTotal := retained(g)
		if want, total := bruteForce(g); !slices.Equal(got, want) || gotTotal != total {
			t.Fatalf("seed %d: retained %v of %d, want %v of %d", seed, got, gotTotal, want, total)
		}
	}
}

// shapes are those on which simpler methods are quadratic or overflow the stack. Each returns what its nodes retain.
var shapes = map[string]func(h *graphtest.Heap, node, item graph.ClassID, n int) (head graph.Object, retained int){
	"list": func(h *graphtest.Heap, node, item graph.ClassID, n int) (head graph.Object, _ int) {
		for range n {
			head = h.New(node, head, h.New(item))
		}
		return head, n * (24 + 16)
	},
	"doubly linked ring": func(h *graphtest.Heap, node, _ graph.ClassID, n int) (graph.Object, int) {
		first := h.New(node)
		last := first
		for range n - 1 {
			next := h.New(node, first, last)
			h.Set(last, 0, next)
			last = next
		}
		h.Set(first, 1, last)
		return first, n * 24
	},
	"queue of shared elements": func(h *graphtest.Heap, node, item graph.ClassID, n int) (head graph.Object, _ int) {
		var items []graph.Object
		for i := range n {
			items = append(items, h.New(item))
			head = h.New(node, head, items[i])
		}
		h.Static(item, "all", h.Array(h.Class("a.Item[]", 0), n, items...))
		return head, n * 24
	},
	"deep tree with parents": func(h *graphtest.Heap, node, _ graph.ClassID, n int) (graph.Object, int) {
		top := h.New(node)
		for parent, i := top, 0; i < n/2; i++ {
			child := h.New(node, 0, h.New(node, top), parent)
			h.Set(parent, 0, child)
			parent = child
		}
		return top, (1 + n/2*2) * 24
	},
}

func build(t testing.TB, shape string, n int) (g *graph.Graph, node graph.ClassID, retained uint64) {
	h := graphtest.NewHeap()
	node = h.Class("a.Node", 0, "next", "item", "parent")
	head, bytes := shapes[shape](h, node, h.Class("a.Item", 0), n)
	h.Static(node, "head", head)
	return h.Graph(t), node, uint64(bytes)
}

func TestLongShapes(t *testing.T) {
	for shape := range shapes {
		g, node, want := build(t, shape, 300_000)
		if got, _ := retained(g); got[node] != want {
			t.Errorf("the nodes of a %s retain %d bytes, want %d", shape, got[node], want)
		}
	}
}

func BenchmarkLongShapes(b *testing.B) {
	for shape := range shapes {
		for _, n := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				g, _, _ := build(b, shape, n)
				for b.Loop() {
					retained(g)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*g.Len()), "ns/object")
			})
		}
	}
}
