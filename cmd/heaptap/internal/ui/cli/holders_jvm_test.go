package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

func TestACapturedGraphThatDoesNotFitInMemoryIsSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	captured := graphtest.NewHeap().Graph(t)
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil || captured.Write(file) != nil {
		t.Fatal("cannot write the graph", err)
	}
	source := graphs.OfDeleted(file, "the graph of JVM 7", graph.Header{PID: 7})
	defer source.Close()
	cmd := &cobra.Command{}
	cmd.SetContext(t.Context())

	const terabyte = 1 << 40
	_, err = loadGraph(cmd, source, terabyte)
	saved, _ := filepath.Glob("*" + graph.Extension)
	if err == nil || len(saved) != 1 || !strings.Contains(err.Error(), "saved as "+saved[0]) {
		t.Fatalf("the folder has %v, and the error is %v", saved, err)
	}
	if g, err := graph.Open(saved[0]); err != nil || g.Len() != captured.Len() {
		t.Errorf("the saved graph is not whole: %v", err)
	}
}
