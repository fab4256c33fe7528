package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

func TestAGraphTooLargeToAnalyseIsRefusedAndNotLost(t *testing.T) {
	const petabyte = 1 << 50
	t.Chdir(t.TempDir())
	root := NewRoot()
	root.SetContext(t.Context())
	if err := replaceFile(t.Context(), "app.hgraph", graphtest.NewHeap().Graph(t).Write); err != nil {
		t.Fatal(err)
	}
	if _, err := loadNewestGraph(root, "app.hgraph", petabyte); err == nil || !strings.Contains(err.Error(), "copy the file") {
		t.Errorf("got %v", err)
	}

	file, err := os.Open("app.hgraph")
	if err != nil {
		t.Fatal(err)
	}
	source := graphs.OfDeleted(file, "the dump", graph.Header{PID: 7})
	defer source.Close()
	_, err = loadGraph(root, source, petabyte)
	saved, _ := filepath.Glob("heaptap-7-*.hgraph")
	if err == nil || len(saved) != 1 || !strings.Contains(err.Error(), saved[0]) || !graphs.Is(saved[0]) {
		t.Errorf("got %v, and the files %q", err, saved)
	}
}
