package graph_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

func read(file []byte) (*graph.Graph, error) {
	f, err := graph.NewFile(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	return f.Load()
}

func written(t *testing.T, g *graph.Graph) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := g.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAFileKeepsEveryObject(t *testing.T) {
	h := graphtest.NewHeap()
	node, reference := h.Class("a.Node", 0, "next", "data"), h.Class("java.lang.ref.Reference", 0, "referent", "discovered")
	soft := h.Class("a.Entry", h.Class("java.lang.ref.SoftReference", reference))
	data := h.Array(h.Class("byte[]", 0), 1001)
	nodes := []graph.Object{h.New(node, 0, data)}
	for i := range 1_200_000 { // more than a segment, and an array of more than a chunk
		nodes = append(nodes, h.New(node, nodes[i/2]))
	}
	array, entry := h.Array(h.Class("a.Node[]", 0), 2_000_000, nodes...), h.New(soft, data, data)
	h.Static(node, "unset", 0)
	all := h.Static(node, "all", array)

	g, err := read(written(t, h.Graph(t)))
	if err != nil {
		t.Fatal(err)
	}
	if r := g.Record(array); r.Size != 8_000_016 || !slices.Equal(r.Tail, nodes) || g.Size(data) != 1024 || g.Length(data) != 1001 {
		t.Errorf("the arrays have %d and %d bytes, and %d elements", r.Size, g.Size(data), len(r.Tail))
	}
	for i, o := range nodes[1:] {
		if r := g.Record(o); r.Class != node || r.Size != 24 || !slices.Equal(r.Slots, []graph.Object{nodes[i/2], 0}) {
			t.Fatalf("node %d is %+v", i, r)
		}
	}
	if statics := maps.Collect(g.References(g.Classes[node].Mirror.Object)); statics[all] != array || g.FieldName(all) != "a.Node.all" {
		t.Errorf("the mirror refers to %v", statics)
	}
	if c := g.Classes[soft]; c.Strength != graph.Soft || c.Referent != 0 || c.JDK || !slices.Equal(g.Record(entry).Slots, []graph.Object{data, 0}) {
		t.Errorf("the soft reference is %+v, of %+v", g.Record(entry), c)
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	file := written(t, graphtest.NewHeap().Graph(t))
	for at := len(graph.Magic) + 4; at < len(file); at++ {
		flipped := slices.Clone(file)
		flipped[at] ^= 0x10
		for _, damaged := range [][]byte{file[:at], flipped} {
			if _, err := read(damaged); !errors.Is(err, graph.ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", at, err)
			}
		}
	}
}
