package ownership

import (
	"flag"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
)

var benchmarkFile = flag.String("graph", "", "the graph or heap dump that BenchmarkAnalyze uses")

func BenchmarkAnalyze(b *testing.B) {
	sources, err := graphs.List(*benchmarkFile)
	if err != nil || len(sources) == 0 {
		b.Skip("give -graph a graph or a heap dump")
	}
	g, err := sources[0].Load(graphs.Watcher{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		Analyze(g, Options{})
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*g.Len()), "ns/object")
}
