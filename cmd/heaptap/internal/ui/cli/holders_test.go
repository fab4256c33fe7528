package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
)

func TestACutDumpIsNotTakenForAWholeOne(t *testing.T) {
	dump := succeed(t, "export", cacheGraph(t, 1000), "--format", "hprof")
	cut := fileWith(t, []byte(dump[:len(dump)/2]))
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
