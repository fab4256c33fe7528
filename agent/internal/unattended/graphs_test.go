package unattended

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/tracer"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/snapshot"
)

// graphSize is the size of each graph here: a small one, whose header is padded.
const graphSize = 100 << 10

// run is one JVM with a tracer that stops nothing.
type run struct {
	*Graphs
	t        *testing.T
	folder   string
	age      time.Duration
	estimate tracer.Estimate
	failure  error
	requests []tracer.Request
	archives []string
}

func newRun(t *testing.T, folder string, pid int, age time.Duration, text string) *run {
	t.Helper()
	settings, err := options.Parse(text)
	if err == nil {
		err = log.To(filepath.Join(folder, "log"))
	}
	if err != nil {
		t.Fatal(err)
	}
	r := &run{t: t, folder: folder, age: age}
	r.estimate = tracer.Estimate{Pause: 100 * time.Millisecond, ForkedPause: time.Millisecond, FileSize: graphSize}
	r.Graphs = New(Folder{
		Header:         snapshot.Header{PID: pid, Main: "App", Started: time.Unix(int64(pid)*1e6, 0)},
		File:           func() string { return filepath.Join(folder, "app.htap") },
		Archives:       func(bool) []string { return r.archives },
		TrimOtherNames: func(int64) int64 { return 0 },
	}, func(use func(Tracer) error) error { return use(r) }, settings)
	return r
}

func (r *run) Estimate() (tracer.Estimate, error) { return r.estimate, nil }

func (r *run) Capture(_ context.Context, request tracer.Request) (tracer.Result, error) {
	r.requests = append(r.requests, request)
	g := graphtest.NewHeap().Graph(r.t)
	g.Header = request.Header
	g.Time, g.Incomplete = g.Started.Add(r.age), padding()
	return tracer.Result{}, errors.Join(r.failure, g.Write(request.Out))
}

// padding is text that compresses to a little under graphSize.
func padding() string {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, graphSize*9/10)
	for i := range text {
		text[i] = byte(random.Uint32())
	}
	return base64.StdEncoding.EncodeToString(text)
}

// observe gives a snapshot of a heap that holds 1,000 bytes, and waits for its graph.
func (r *run) observe(kind snapshot.Kind, took time.Duration, live uint64) {
	r.Observe(&heapspace.Reading{
		HeapSpace: snapshot.HeapSpace{Taken: live, Capacity: 1000}, Bytes: live,
		Collection: snapshot.Collection{Kind: kind, Duration: took},
	})
	r.working.Lock()
	defer r.working.Unlock()
}

func (r *run) require(skipped uint64, want ...int) {
	r.t.Helper()
	if _, got := r.Counts(); got != skipped {
		r.t.Errorf("%d graphs were skipped, want %d", got, skipped)
	}
	if got := numbers(filepath.Join(r.folder, "app")); !slices.Equal(got, want) {
		r.t.Errorf("the graphs are %v, want %v", got, want)
	}
}

func (r *run) requireLine(part string) {
	r.t.Helper()
	if text, _ := os.ReadFile(filepath.Join(r.folder, "log")); strings.Count(string(text), part) != 1 {
		r.t.Errorf("want one line with %q in:\n%s", part, text)
	}
}

func TestHeapAlertGivesOneGraphThatIsShorterThanItsCollection(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "")
	r.observe(snapshot.Full, time.Second, 899)
	r.observe(snapshot.Concurrent, time.Second, 950)
	r.require(0)
	for range 3 {
		r.observe(snapshot.Full, 99*time.Millisecond, 950)
	}
	r.require(1)
	r.requireLine("the collection took 99ms")
	for range 3 {
		r.observe(snapshot.Full, time.Second, 950)
	}
	r.require(1, 1)
	if got := r.requests[0]; got.Way != tracer.InPause || got.Header.Trigger != graph.HeapAlert || got.Deadline != 10*time.Second {
		t.Errorf("the request was %+v", got)
	}
}

func TestOutOfMemoryTakesTheHeapAlertsPlace(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "")
	release := r.Hold()
	r.observe(snapshot.Full, time.Second, 990)
	r.AtOutOfMemory(r, false)
	release()
	r.observe(snapshot.Full, time.Second, 990)
	r.require(0, 1)
}

func TestGrowthKeepsTheFirstAndTheNewestTwo(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "graph=growth")
	for _, live := range []uint64{100, 124, 125, 156, 50, 125, 200, 250, 400} {
		r.observe(snapshot.Concurrent, time.Second, live)
	}
	r.require(0, 1, 4, 5)
	for _, request := range r.requests {
		if request.Way != tracer.Forked {
			t.Errorf("the request was %+v", request)
		}
	}
}

func TestGrowthTakesAHundredthOfACore(t *testing.T) {
	var g growth
	now := time.Now()
	g.noteGraph(100, time.Second, now)
	if g.observe(1000, now.Add(99*time.Second)) || !g.observe(125, now.Add(100*time.Second)) {
		t.Errorf("a graph of one second rests until %v later", g.restUntil.Sub(now))
	}
}

func TestRefusalsAreCountedAndExplained(t *testing.T) {
	for text, why := range map[string]string{"graph_pause=99ms": "raise option graph_pause", "graph_size=99k": "graph_size leaves 99 KiB"} {
		r := newRun(t, t.TempDir(), 1, time.Hour, text)
		if path := r.AtOutOfMemory(r, true); path != "" || len(r.requests) > 0 {
			t.Errorf("%s: a graph was begun", text)
		}
		r.require(1)
		r.requireLine(why)
	}

	r := newRun(t, t.TempDir(), 1, time.Hour, "graph=growth")
	r.estimate.NoFork = "ZGC's heap is shared"
	for _, live := range []uint64{100, 125, 126, 200} {
		r.observe(snapshot.Concurrent, time.Second, live)
	}
	r.require(2)
	r.requireLine("ZGC's heap is shared")

	r = newRun(t, t.TempDir(), 1, time.Hour, "")
	r.failure = errors.New("the disk is full")
	r.AtOutOfMemory(r, true)
	r.require(1)
	r.requireLine("the disk is full")
}

func TestOffTakesNone(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "graph=off")
	r.observe(snapshot.Full, time.Second, 990)
	r.AtOutOfMemory(r, true)
	r.require(0)
}

func TestCrashLoopKeepsTheLongRunAndWhatWasAskedFor(t *testing.T) {
	folder := t.TempDir()
	asked := newRun(t, folder, 1, time.Second, "")
	if _, _, err := asked.take(t.Context(), asked, occasion{trigger: graph.Requested}); err != nil {
		t.Fatal(err)
	}
	var r *run
	for i, age := range []time.Duration{time.Minute, 24 * time.Hour, time.Second, time.Second, time.Second, time.Second} {
		r = newRun(t, folder, 2+i, age, "graph_size=300k")
		r.AtOutOfMemory(r, false)
	}
	r.require(0, 1, 2, 3, 7)
}

func TestOnlyAGraphKnownToBeUnattendedMayBeRemoved(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "")
	asked, _, err := r.take(t.Context(), r, occasion{trigger: graph.Requested})
	unreadable := filepath.Join(r.folder, "app-9.hgraph")
	if err := errors.Join(err, os.WriteFile(unreadable, []byte("of a later format"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{asked: true, unreadable: true, r.AtOutOfMemory(r, false): false, "app-oom.zip": false} {
		if got := MayBeRequested(path); got != want || path == "" {
			t.Errorf("MayBeRequested(%q) = %v", path, got)
		}
	}
}

func TestOutOfMemoryPushesOutGrowthGraphs(t *testing.T) {
	r := newRun(t, t.TempDir(), 1, time.Hour, "graph=growth,graph_size=300k")
	for _, live := range []uint64{100, 200, 300, 400} {
		r.observe(snapshot.Concurrent, time.Second, live)
	}
	r.AtOutOfMemory(r, false)
	r.require(0, 1, 3, 4)
}

func TestArchivedCopyCounts(t *testing.T) {
	for text, want := range map[string][]int{"graph_size=200k": {1}, "graph_size=150k": nil} {
		r := newRun(t, t.TempDir(), 1, time.Hour, text)
		path := r.AtOutOfMemory(r, true)
		var archive bytes.Buffer
		zipper := zip.NewWriter(&archive)
		member, _ := zipper.CreateHeader(&zip.FileHeader{Name: snapshot.ArchiveGraphMember})
		_, _ = member.Write(make([]byte, graphSize))
		r.archives = []string{filepath.Join(r.folder, "app-oom.zip")}
		if err := errors.Join(zipper.Close(), os.WriteFile(r.archives[0], archive.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		r.Archived(path)
		r.require(0, want...)
	}
}
