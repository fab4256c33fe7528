package hprof

import (
	"bytes"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

// richGraph has an a.Held in each place that a captured graph has and a dump has not.
func richGraph(t testing.TB) *graph.Graph {
	h := graphtest.NewHeap()
	held, chunk := h.Class("a.Held", 0), h.Class(chunkClass, 0, "parent")
	h.Classes[chunk].HasTail = true
	newChunk := func(parent graph.Object) graph.Object {
		o := h.New(chunk, parent)
		h.Append(o, h.New(held))
		return o
	}
	continuation := h.New(h.Class("jdk.internal.vm.Continuation", 0, "tail"), newChunk(newChunk(0)))
	h.Static(held, "parked", h.New(h.Class("java.lang.VirtualThread", 0, "cont"), continuation))
	h.Static(held, "orphan", newChunk(0))
	h.Append(h.Loader, h.New(held))
	h.Append(h.Classes[held].Mirror.Object, h.New(held))
	h.Set(h.Classes[chunk].Mirror.Object, 0, h.New(held))
	h.Root(graph.JNIRoot, h.New(held))
	name := h.New(h.Class(stringClass, 0, "value"), h.Array(h.Class("byte[]", 0), 4))
	h.Thread("main", h.New(h.Class(threadClass, 0, "name"), name), graph.Frame{Class: "a.Gone", Method: "run"}, h.New(held))
	return h.Graph(t)
}

func exportAndLoad(t *testing.T, g *graph.Graph) *graph.Graph {
	t.Helper()
	var file bytes.Buffer
	if err := Write(&file, g, func(float64) {}); err != nil {
		t.Fatal(err)
	}
	read, err := load(file.Bytes(), Watcher{})
	if err != nil || read.Incomplete != "" {
		t.Fatal(err, read)
	}
	return read
}

func TestAnExportKeepsEverythingReachable(t *testing.T) {
	g := exportAndLoad(t, richGraph(t))
	reached, held := map[graph.Object]bool{}, 0
	var reach func(graph.Object)
	reach = func(o graph.Object) {
		if reached[o] {
			return
		}
		if reached[o] = true; g.Classes[g.ClassOf(o)].Name == "a.Held" {
			held++
		}
		for _, target := range g.References(o) {
			reach(target)
		}
	}
	for _, r := range g.Roots {
		reach(r.Object)
	}
	if main := g.Threads[0]; held != 8 || len(g.Threads) != 2 || main.Name != "main" || main.Frames[0].Class != "a.Gone" {
		t.Errorf("%d of 8 objects are reachable, and the threads are %+v", held, g.Threads)
	}
}

func TestAnExportHasArraysLargerThanASegment(t *testing.T) {
	const length = 3 * segmentSize
	h := graphtest.NewHeap()
	data := h.Array(h.Class("byte[]", 0), length)
	h.Root(graph.JNIRoot, h.Array(h.Class("byte[][]", 0), length, slices.Repeat([]graph.Object{data}, length/4)...))
	g := exportAndLoad(t, h.Graph(t))
	outer := g.Roots[slices.IndexFunc(g.Roots, func(r graph.Root) bool { return r.Kind == graph.JNIRoot })].Object
	if r := g.Record(outer); r.Size != 16+4*length || len(r.Tail) != length/4 || g.Size(r.Tail[length/4-1]) != 16+length {
		t.Errorf("the array has %d bytes and %d elements", r.Size, len(r.Tail))
	}
}
