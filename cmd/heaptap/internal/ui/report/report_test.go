package report_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestACrashLoopGivesAPageOfBoundedSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.htap")
	for pid := range 30 {
		must(t, startJVM(t, path, pid+1, snapshottest.Shape{Snapshots: 1, Classes: 20}, nil).Close())
	}
	var html strings.Builder
	third := snapshottest.Header(3)
	must(t, report.Write(&html, snapshottest.Open(t, path), report.Options{Name: "app.htap", Run: report.RunKey(&third)}))
	if runs := strings.Count(html.String(), `<div id="run"`); runs != 8 {
		t.Errorf("the page has %d runs", runs)
	}
	for _, want := range []string{"<title>app.htap · pid 3 on", `data-title="app.htap · pid 30 on`, "(heaptap report --run 4)"} {
		if !strings.Contains(html.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestASecondPageLoadsNoGraph(t *testing.T) {
	history, analyst, loads := snapshottest.Open(t, leakWithGraphs(t).path), newAnalyst(), 0
	load := analyst.Load
	analyst.Load = func(source *graphs.Source) (*graph.Graph, error) {
		loads++
		return load(source)
	}
	must(t, report.Write(io.Discard, history, report.Options{Analyst: analyst}))
	first := loads
	must(t, report.Write(io.Discard, history, report.Options{Analyst: analyst}))
	if first == 0 || loads != first {
		t.Errorf("one page took %d loads, and two took %d", first, loads)
	}
}

func TestAGraphThatCannotBeLoadedLeavesTheRestOfThePage(t *testing.T) {
	analyst := &report.Analyst{Load: func(*graphs.Source) (*graph.Graph, error) { return nil, errors.New("too large") }}
	var html strings.Builder
	must(t, report.Write(&html, snapshottest.Open(t, leakWithGraphs(t).path), report.Options{Analyst: analyst}))
	for _, want := range []string{"could not be analysed: too large", snapshottest.LeakHolder, `id="histogram"`} {
		if !strings.Contains(html.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

// With every class changing at every snapshot, most counts cannot be in the page.
func noisyWeek(b *testing.B) string {
	path := b.TempDir() + "/noisy.htap"
	w := snapshot.NewWriter(path, snapshottest.Header(1), 0)
	generator := snapshottest.NewGenerator(snapshottest.Week)
	random := rand.New(rand.NewPCG(1, 2))
	for range snapshottest.Week.Snapshots {
		s := generator.Next()
		for i := range s.Classes {
			more := random.Uint64N(1000)
			s.Classes[i].Bytes += more * (s.Classes[i].Bytes / s.Classes[i].Objects)
			s.Classes[i].Objects += more
		}
		must(b, w.WriteSnapshot(s))
	}
	must(b, w.Close())
	return path
}

func BenchmarkWeek(b *testing.B) {
	b.Run("typical", func(b *testing.B) {
		path := filepath.Join(b.TempDir(), "week.htap")
		snapshottest.Week.Write(b, path)
		benchmarkReport(b, func() string { return reportOn(b, path) })
	})
	b.Run("noisy", func(b *testing.B) {
		path := noisyWeek(b)
		benchmarkReport(b, func() string { return reportOn(b, path) })
	})
}

// BenchmarkGraph has more paths, classes and kinds of reference than a page takes. Those set its size, and the objects do not.
func BenchmarkGraph(b *testing.B) {
	const classes, fields = 20_000, 4
	h := graphtest.NewHeap()
	random := rand.New(rand.NewPCG(1, 2))
	objects := make([]graph.Object, classes)
	for i := range objects {
		name := fmt.Sprintf("com.example.module%d.Service%x", i%100, random.Uint64())
		objects[i] = h.New(h.Class(name, 0, "first", "second", "third", "fourth"))
	}
	for _, o := range objects {
		for slot := range fields {
			h.Set(o, slot, objects[random.IntN(classes)])
		}
	}
	h.Static(h.Class("com.example.App", 0), "CONTEXT", objects[0])
	file, err := os.Create(filepath.Join(b.TempDir(), "app.hgraph"))
	must(b, err)
	must(b, errors.Join(h.Graph(b).Write(file), file.Close()))
	benchmarkReport(b, func() string { return reportOnGraph(b, file.Name()) })
}

func benchmarkReport(b *testing.B, write func() (url string)) {
	url := write()
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			write()
		}
		page, err := os.Stat(strings.TrimPrefix(url, "file://"))
		must(b, err)
		b.ReportMetric(float64(page.Size())/1e6, "MB")
	})
	b.Run("open", func(b *testing.B) {
		tab := startChromium(b)(b)
		tab.open(url)
		for b.Loop() {
			tab.reload()
		}
	})
}
