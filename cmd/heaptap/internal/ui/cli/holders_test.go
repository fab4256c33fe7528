package cli

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/hprof"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
)

func TestACutDumpIsNotTakenForAWholeOne(t *testing.T) {
	h := graphtest.NewHeap()
	item, items := h.Class("a.Item", 0), make([]graph.Object, 1000)
	for i := range items {
		items[i] = h.New(item)
	}
	h.Static(h.Class("a.Cache", 0), "all", h.Array(h.Class("java.lang.Object[]", 0), len(items), items...))
	var dump bytes.Buffer
	if err := hprof.Write(&dump, h.Graph(t), func(float64) {}); err != nil {
		t.Fatal(err)
	}
	cut := fileWith(t, dump.Bytes()[:dump.Len()/2]) // before the array
	if out := succeed(t, "holders", cut); !strings.Contains(out, "that is missing") || strings.Contains(out, "garbage") {
		t.Errorf("got %s", out)
	}
	if page := succeed(t, "report", cut, "-o", "-"); !strings.Contains(page, "This graph is incomplete") {
		t.Error("the page does not say that the dump is cut short")
	}
}

func TestHoldersNamesTheGraphThatLiesBesideAHistory(t *testing.T) {
	file, header := sampleFile(t), snapshottest.NewSample().Header
	g := graphtest.NewHeap().Graph(t)
	g.PID, g.Host, g.Started = header.PID, header.Host, header.Started
	beside := filepath.Join(filepath.Dir(file), "app-1.hgraph")
	if err := replaceFile(t.Context(), beside, g.Write); err != nil {
		t.Fatal(err)
	}
	if out := succeed(t, "holders", file); !strings.HasPrefix(out, beside+": ") {
		t.Errorf("got %s", out)
	}
}
