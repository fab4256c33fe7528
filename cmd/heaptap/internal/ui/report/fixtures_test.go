package report_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

var leaking = snapshottest.Shape{Snapshots: 14, Classes: 200, References: 300, Leak: 5000}

func newAnalyst() *report.Analyst {
	return &report.Analyst{
		Load:    func(s *graphs.Source) (*graph.Graph, error) { return s.Load(graphs.Watcher{}) },
		Analyze: ownership.Analyze,
	}
}

// reportOn returns the URL of the report on a history.
func reportOn(t testing.TB, path string) string {
	t.Helper()
	return save(t, func(w io.Writer) error {
		return report.Write(w, snapshottest.Open(t, path), report.Options{Name: filepath.Base(path), Analyst: newAnalyst()})
	})
}

// reportOnGraph returns the URL of the report on one graph file.
func reportOnGraph(t testing.TB, path string) string {
	t.Helper()
	sources, err := graphs.List(path)
	must(t, err)
	return save(t, func(w io.Writer) error {
		return report.WriteGraphs(w, sources, report.Options{Name: filepath.Base(path), Analyst: newAnalyst()})
	})
}

func sampleFile(t testing.TB, sample *snapshottest.Sample) string {
	path := filepath.Join(t.TempDir(), "app.htap")
	sample.Write(t, path)
	return path
}

// jvm writes a history until it is closed.
type jvm struct {
	*snapshot.Writer
	t         testing.TB
	path      string
	generator *snapshottest.Generator
	adjust    func(*snapshot.Snapshot)
	newest    time.Time
}

// startJVM writes the shape's snapshots, with every figure of the process. Adjust may change them.
func startJVM(t testing.TB, path string, pid int, shape snapshottest.Shape, adjust func(*snapshot.Snapshot)) *jvm {
	j := &jvm{Writer: snapshot.NewWriter(path, snapshottest.Header(pid), 0), t: t, path: path, generator: snapshottest.NewGenerator(shape), adjust: adjust}
	t.Cleanup(func() { _ = j.Close() })
	j.write(shape.Snapshots)
	return j
}

func startLeak(t testing.TB) *jvm {
	return startJVM(t, filepath.Join(t.TempDir(), "app.htap"), 4711, leaking, nil)
}

func (j *jvm) write(snapshots int) {
	for range snapshots {
		s := *j.generator.Next()
		s.Process.RSS, s.Process.HeapResident, s.Process.Metaspace, s.Process.CompiledCode = 900e6, 600e6, 120e6, 60e6
		s.Process.DirectBuffers, s.Process.ThreadsLive, s.Process.Descriptors = 32e6, 80, 300
		s.Process.Limits = snapshot.Limits{RSS: 2e9, Metaspace: 256e6, CompiledCode: 240e6, DirectBuffers: 512e6, Threads: 4000, Descriptors: 1024}
		if j.adjust != nil {
			j.adjust(&s)
		}
		must(j.t, j.WriteSnapshot(&s))
		j.newest = s.Time
	}
}

// writeGraph puts a graph of the JVM beside its file. CartCache.byUser has so many carts, each with 1,000 bytes.
// Catalogue.products has 2,000 products with 1,000 bytes each, and Search.index has the same ones.
func (j *jvm) writeGraph(name string, carts int) string {
	h := graphtest.NewHeap()
	run := snapshottest.Header(4711)
	h.Header = graph.Header{Time: j.newest, PID: run.PID, Started: run.Started, Host: run.Host, Main: run.Main, MaxHeap: run.MaxHeap, Trigger: graph.Requested}
	array, bytes, list := h.Class("java.lang.Object[]", 0), h.Class("byte[]", 0), h.Class("java.util.ArrayList", 0, "elementData")
	listOf := func(elements []graph.Object) graph.Object {
		return h.New(list, h.Array(array, len(elements), elements...))
	}
	instances := func(class graph.ClassID, count int) (all []graph.Object) {
		for range count {
			all = append(all, h.New(class, h.Array(bytes, 984)))
		}
		return all
	}
	h.Static(h.Class("com.shop.CartCache", 0), "byUser", listOf(instances(h.Class(snapshottest.LeakClass, 0, "items"), carts)))
	products := instances(h.Class("com.shop.Product", 0, "picture"), 2000)
	h.Static(h.Class("com.shop.Catalogue", 0), "products", listOf(products))
	search := h.New(h.Class("com.shop.Search", 0, "index"), listOf(products))
	h.Static(h.Class("com.shop.App", 0), "SEARCH", search)
	h.Static(h.Class("com.shop.Flags", 0), "enabled", listOf(instances(h.Class("com.shop.Flag", 0, "<b>name"), 1)))

	file, err := os.Create(filepath.Join(filepath.Dir(j.path), name))
	must(j.t, err)
	must(j.t, h.Graph(j.t).Write(file))
	must(j.t, file.Close())
	return file.Name()
}

// leakWithGraphs has 1,000 carts in its first graph, and 5,000 in its second.
func leakWithGraphs(t testing.TB) *jvm {
	j := startLeak(t)
	j.writeGraph("app-1.hgraph", 1000)
	j.write(1)
	j.writeGraph("app-2.hgraph", 5000)
	return j
}
