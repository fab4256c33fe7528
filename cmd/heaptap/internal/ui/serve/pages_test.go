package serve

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

func TestAReportIsSentAgainOnlyWithNews(t *testing.T) {
	r := newRig(t)
	w, g := r.jvm("a.htap", 1, 0), snapshottest.NewGenerator(leaking)
	var version string
	expect := func(after string, status int) {
		t.Helper()
		r.pollAfter(time.Second)
		request, response := httptest.NewRequest(http.MethodGet, "/report", nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", version)
		if r.handler.ServeHTTP(response, request); response.Code != status {
			t.Errorf("after %s: status %d, want %d", after, response.Code, status)
		}
		version = response.Header().Get("ETag")
	}
	r.write(w, g, 1)
	expect("the first snapshot", http.StatusOK)
	expect("nothing", http.StatusNotModified)
	must(t, w.WriteCollections([]snapshot.Collection{{Time: r.now}}))
	expect("a young collection", http.StatusNotModified)
	r.write(w, g, 1)
	expect("a snapshot", http.StatusOK)
	must(t, w.WriteReading(&snapshot.Reading{Time: r.now}))
	expect("a reading", http.StatusOK)
	must(t, w.Close())
	expect("the exit", http.StatusOK)
}

func TestTheIndexForecastsNothingAfterAnExit(t *testing.T) {
	r := newRig(t)
	w := r.jvm("a.htap", 1, 0)
	r.write(w, snapshottest.NewGenerator(leaking), 10)
	for _, running := range []bool{true, false} {
		r.pollAfter(0)
		if index := r.get("/", http.StatusOK); strings.Contains(index, "full in about") != running || !strings.Contains(index, snapshottest.LeakHolder) {
			t.Errorf("running: %v, and the index has:\n%s", running, index[strings.Index(index, "<tbody>"):strings.Index(index, "</tbody>")])
		}
		must(t, w.Close())
	}
}

func TestTheIndexJudgesWithGraphs(t *testing.T) {
	r := newRig(t)
	r.fleet.Analyst = &report.Analyst{
		Load:    func(s *graphs.Source) (*graph.Graph, error) { return s.Load(graphs.Watcher{}) },
		Analyze: ownership.Analyze,
	}
	w, run := r.jvm("a.htap", 1, 0), snapshottest.Header(1)
	s := snapshottest.NewGenerator(leaking).Next()
	must(t, w.WriteSnapshot(s))
	must(t, w.WriteOutOfMemory(snapshot.OutOfMemory{Time: s.Time.Add(time.Second), Resource: snapshot.HeapResource, Message: "no room"}))

	heap := graphtest.NewHeap()
	heap.Header = graph.Header{Time: s.Time, PID: run.PID, Started: run.Started, Host: run.Host, Trigger: graph.OutOfMemory}
	heap.Static(heap.Class("shop.Uploads", 0), "pending", heap.Array(heap.Class("byte[]", 0), 1<<20))
	var content bytes.Buffer
	must(t, heap.Graph(t).Write(&content))
	must(t, os.WriteFile(filepath.Join(r.folder, "a-1.hgraph"), content.Bytes(), 0o600))

	r.pollAfter(0)
	testenv.Eventually(t, "the index names the holder that only the graph has", func() bool {
		return strings.Contains(r.get("/", http.StatusOK), "held by shop.Uploads.pending")
	})
}
