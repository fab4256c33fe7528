package ownership

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// randomGraph has cycles, sharing, arrays, soft and weak references, garbage, and classes of two libraries and the JDK.
func randomGraph(t *testing.T, random *rand.Rand) *graph.Graph {
	a := newApp()
	classes := []graph.ClassID{a.arrayList, a.Class("java.lang.ref.SoftReference", a.reference), a.Class("java.lang.ref.WeakReference", a.reference)}
	for i := range 6 {
		classes = append(classes, a.Class(fmt.Sprintf("org.lib%d.C%d", i%2, i), 0, "x", "y", "z"))
	}
	objects := times(20+random.IntN(300), func() graph.Object {
		switch random.IntN(8) {
		case 0:
			return a.Array(a.array, 300)
		case 1:
			return a.Array(a.bytes, random.IntN(50_000))
		}
		return a.New(classes[random.IntN(len(classes))])
	})
	blank, density := a.Graph(t), 0.3+0.4*random.Float64()
	pick := func() graph.Object { return objects[random.IntN(len(objects))] }
	for _, o := range objects {
		for slot := range blank.Record(o).Slots {
			if random.Float64() < density {
				a.Set(o, slot, pick())
			}
		}
		if blank.ClassOf(o) == a.array {
			for _, element := range slices.Repeat(times(random.IntN(3), pick), 1+149*random.IntN(2)) {
				a.Append(o, element)
			}
		}
	}
	for i := range 5 {
		a.Static(a.main, fmt.Sprint("root", i), pick())
	}
	return a.Graph(t)
}

// reach returns what some objects reach without the fields that are cut.
func reach(g *graph.Graph, from []graph.Object, weakly bool, cut ...string) map[graph.Object]bool {
	reached := map[graph.Object]bool{}
	for from = slices.Clone(from); len(from) > 0; from = from[1:] {
		if o := from[0]; !reached[o] && (weakly || g.Classes[g.ClassOf(o)].Strength != graph.Weak) {
			for field, target := range g.References(o) {
				if field == 0 || !slices.Contains(cut, g.FieldName(field)) {
					from = append(from, target)
				}
			}
		}
		reached[from[0]] = true
	}
	return reached
}

func bytesOf(g *graph.Graph, objects map[graph.Object]bool) (bytes uint64) {
	for o := range objects {
		bytes += g.Size(o)
	}
	return bytes
}

// isReal reports whether the heap has the path's fields one after another, with only arrays and
// the JDK's collections between them, or anything at an Elision.
func isReal(g *graph.Graph, roots []graph.Object, path string) bool {
	from := roots
	var named []string
	for f, field := range g.Fields {
		if strings.HasPrefix(g.Classes[field.Class].Name, "org.") {
			named = append(named, g.FieldName(graph.FieldID(f)))
		}
	}
	for label := range strings.SplitSeq(path, Separator) {
		if label == Elision {
			from = slices.Collect(maps.Keys(reach(g, from, true)))
		}
		if label == Elision || strings.HasPrefix(label, "(") {
			continue
		}
		var next []graph.Object
		for o := range reach(g, from, true, named...) {
			for field, target := range g.References(o) {
				f := g.Fields[field]
				if label == "static "+g.FieldName(field) || label == javaname.Simple(g.Classes[f.Class].Name)+"."+f.Name {
					next = append(next, target)
				}
			}
		}
		from = next
	}
	return len(from) > 0
}

func TestRandomGraphsAgreeWithBruteForce(t *testing.T) {
	shared := 0
	for seed := range uint64(200) {
		g := randomGraph(t, rand.New(rand.NewPCG(seed, 1)))
		var roots []graph.Object
		for _, r := range g.Roots {
			roots = append(roots, r.Object)
		}
		r := Analyze(g, Options{TreeNodes: 20, TreeFrees: 20})
		held := bytesOf(g, reach(g, roots, false))
		frees := func(cut ...string) uint64 { return held - bytesOf(g, reach(g, roots, false, cut...)) }

		var sum uint64
		for _, h := range r.Holders {
			if sum += h.Bytes; h.Kind != Field && h.Kind != Static {
				continue
			}
			if want := frees(h.Name); h.Frees != want {
				t.Fatalf("seed %d: %s frees %d, not %d", seed, h.Name, want, h.Frees)
			}
			if h.FreesWith > h.Frees {
				if want := frees(append(h.AlsoHeldBy, h.Name)...); h.FreesWith != want {
					t.Fatalf("seed %d: %s and %v free %d, not %d", seed, h.Name, h.AlsoHeldBy, want, h.FreesWith)
				}
				shared++
			}
			if !isReal(g, roots, h.Path) {
				t.Fatalf("seed %d: the heap has no path %s", seed, h.Path)
			}
		}
		if want := bytesOf(g, reach(g, roots, true)); sum != want || r.Live.Bytes != want {
			t.Fatalf("seed %d: the holders have %d bytes of %d, and should have %d", seed, sum, r.Live.Bytes, want)
		}
		for node := range r.Tree.All {
			rest := node.Weight
			for _, child := range node.Children {
				rest.subtract(child.Weight)
			}
			for _, class := range node.Own {
				rest.subtract(class.Weight)
			}
			if strings.HasPrefix(node.Path, "static") && !isReal(g, roots, node.Path) {
				t.Fatalf("seed %d: the heap has no path %s", seed, node.Path)
			}
			if rest != (Weight{}) || strings.HasPrefix(node.Holder, "org.") && node.Frees != frees(node.Holder) {
				t.Fatalf("seed %d: node %s frees %d, and its parts miss %+v", seed, node.Path, node.Frees, rest)
			}
		}
	}
	if shared < 100 {
		t.Errorf("only %d holders shared their memory", shared)
	}
}
