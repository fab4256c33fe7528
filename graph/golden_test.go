package graph_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

// golden is what testdata/format1.hgraph holds. That file is never written again: users' files must open for ever.
func golden(t *testing.T) *graph.Graph {
	h := graphtest.NewHeap()
	started := time.Date(2027, 1, 4, 3, 0, 0, 0, time.UTC)
	h.Header = graph.Header{
		Time: started.Add(time.Hour), PID: 4711, Started: started, Host: "shop-1", Main: "com.shop.App", Version: "21.0.4+7",
		Collector: "G1", MaxHeap: 1 << 30, Trigger: graph.Growth, Pause: 6 * time.Millisecond, Forked: true, Incomplete: "nothing",
	}
	order := h.Class("com.shop.Order", 0, "next", "note")
	soft := h.Class("java.lang.ref.SoftReference", h.Class("java.lang.ref.Reference", 0, "referent", "discovered"))
	h.Classes[soft].Module = "java.base@21.0.4"
	h.Fields = append(h.Fields, graph.Field{Class: order, Name: "price", Type: 'J'})
	note := h.Array(h.Class("byte[]", 0), 70_001)
	first := h.New(order, 0, note)
	h.Set(first, 0, h.New(order, first))
	h.Static(order, "unset", 0)
	h.Static(order, "all", h.Array(h.Class("com.shop.Order[]", 0), 10, first, first))
	h.Thread("wörker", h.New(h.Class("java.lang.Thread", 0)), graph.Frame{Class: "com.shop.App", Method: "run", File: "App.java", Line: 12}, note)
	h.Root(graph.JNIRoot, h.New(soft, note))
	h.Roots = append(h.Roots, graph.Root{Handle: graphtest.Handle(first), Kind: graph.VMRoot, Detail: "monitor"})
	return h.Graph(t)
}

func TestTheFirstFormatOpensWhole(t *testing.T) {
	got, err := graph.Open("testdata/format1.hgraph")
	if err != nil {
		t.Fatal(err)
	}
	want := golden(t)
	if got.Header != want.Header || !reflect.DeepEqual(got.Catalog, want.Catalog) || got.Len() != want.Len() {
		t.Fatalf("got %+v\n%+v\nwant %+v\n%+v", got.Header, got.Catalog, want.Header, want.Catalog)
	}
	for o := range want.Objects() {
		if !reflect.DeepEqual(got.Record(o), want.Record(o)) {
			t.Errorf("object %d is %+v, want %+v", o, got.Record(o), want.Record(o))
		}
	}
}
