package snapshot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

const restartsCap = 512 << 10

// service is a program that is started again and again in one folder.
type service struct {
	t   *testing.T
	dir string
}

func (s service) path(pid int) string { return filepath.Join(s.dir, fmt.Sprintf("app-%d.htap", pid)) }

func (s service) restarts() snapshot.Restarts {
	return snapshot.Restarts{Glob: filepath.Join(s.dir, "app-*.htap"), Evidence: func() map[string][]string {
		graphs, _ := filepath.Glob(filepath.Join(s.dir, "*.hgraph"))
		bySet := map[string][]string{}
		for _, graph := range graphs {
			bySet[graph[:len(graph)-len("-1.hgraph")]+".htap"] = []string{graph}
		}
		return bySet
	}}
}

func startedAgo(pid int, age time.Duration) snapshot.Header {
	header := snapshottest.Header(pid)
	header.Started = time.Now().Add(-age)
	return header
}

// start writes snapshots that are spread over the process's life so far, and leaves the file open.
func (s service) start(header snapshot.Header, snapshots int) *snapshot.Writer {
	w := snapshot.NewWriter(s.path(header.PID), header, restartsCap)
	w.SpanRestarts(s.restarts())
	writeSpread(s.t, w, header, snapshots)
	return w
}

func writeSpread(t *testing.T, w *snapshot.Writer, header snapshot.Header, snapshots int) {
	classes, step := someClasses(1000), time.Since(header.Started)/time.Duration(snapshots)
	for n := 1; n <= snapshots; n++ {
		s := counting(uint64(n), classes...)
		for i := range s.Classes {
			s.Classes[i].Objects = uint64(i*i*n) % 9973 // so that it does not compress to nothing
		}
		s.Time = header.Started.Add(time.Duration(n) * step)
		must(t, w.WriteSnapshot(s))
	}
}

func (s service) run(pid int, age time.Duration, snapshots int) {
	must(s.t, s.start(startedAgo(pid, age), snapshots).Close())
}

func (s service) crashLoop() {
	for pid := 1000; pid < 1050; pid++ {
		s.run(pid, time.Minute, 5)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestACrashLoopKeepsTheCapAndTheLongRuns(t *testing.T) {
	s := service{t, t.TempDir()}
	s.run(1, 100*time.Hour, 300)
	s.run(2, 10*time.Hour, 10)
	before := len(snapshottest.Open(t, s.path(1)).Entries())
	for pid := 1000; pid < 1050; pid++ {
		s.run(pid, time.Minute, 5)
		if size, _ := folderSize(t, s.dir); size > restartsCap {
			t.Fatalf("after run %d: %d bytes, over the cap of %d", pid, size, restartsCap)
		}
	}
	if after := len(snapshottest.Open(t, s.path(1)).Entries()); after != before || before == 300 {
		t.Errorf("the long run had %d of its 300 snapshots, and has %d after the crash loop", before, after)
	}
	if got := len(snapshottest.Open(t, s.path(1049)).Entries()); got != 5 || !exists(s.path(2)) || exists(s.path(1000)) {
		t.Errorf("the newest run has %d of 5 snapshots; second longest kept: %v; first crash kept: %v", got, exists(s.path(2)), exists(s.path(1000)))
	}
	files, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	for _, file := range files {
		if !exists(snapshot.SetPath(file)) {
			t.Errorf("%s is left of a removed set", file)
		}
	}

	s.run(3, 1000*time.Hour, 300)
	if size, _ := folderSize(t, s.dir); size > restartsCap || size < restartsCap/2 || exists(s.path(1)) {
		t.Errorf("a still longer run did not get the room: %d bytes in all", size)
	}
}

func TestOnlyEndedRunsOfTheSameProgramAreRemoved(t *testing.T) {
	s := service{t, t.TempDir()}
	otherMain, otherHost := startedAgo(1, time.Second), startedAgo(2, time.Second)
	otherMain.Main, otherHost.Host = "other.Main", "elsewhere"
	must(t, s.start(otherMain, 1).Close(), s.start(otherHost, 1).Close())
	defer s.start(startedAgo(3, time.Second), 1).Close()

	named := snapshot.NewWriter(s.path(4), startedAgo(4, time.Second), restartsCap)
	otherPattern := snapshot.NewWriter(s.path(5), startedAgo(5, time.Second), restartsCap)
	otherPattern.SpanRestarts(snapshot.Restarts{Glob: filepath.Join(s.dir, "*.htap")})
	must(t, named.WriteSnapshot(counting(1)), named.Close(), otherPattern.WriteSnapshot(counting(1)), otherPattern.Close())
	s.run(99, time.Second, 1)
	must(t, os.Rename(s.path(99), s.path(6)), os.WriteFile(s.path(7), []byte("notes"), 0o600))
	s.run(8, time.Second, 1)
	graph := filepath.Join(s.dir, "app-8-1.hgraph")
	must(t, os.WriteFile(graph, nil, 0o600))

	s.crashLoop()
	for i, why := range []string{"of another main class", "of another host", "still written", "named by a user", "of another pattern", "renamed", "foreign"} {
		if !exists(s.path(i + 1)) {
			t.Errorf("a file that is %s was removed", why)
		}
	}
	if exists(s.path(8)) || exists(graph) {
		t.Error("the shortest run or its graph was kept")
	}
}

func TestEvidenceOfTheShortestRunsGoesFirst(t *testing.T) {
	s := service{t, t.TempDir()}
	graph := func(pid int) string { return filepath.Join(s.dir, fmt.Sprintf("app-%d-1.hgraph", pid)) }
	for pid, age := range []time.Duration{time.Minute, time.Hour, time.Second} {
		s.run(pid, age, 1)
		must(t, os.WriteFile(graph(pid), make([]byte, 10_000), 0o600))
	}
	for _, step := range []struct {
		maxBytes, kept int64
		left           []bool
	}{{30_000, 30_000, []bool{true, true, true}}, {25_000, 20_000, []bool{true, true, false}}, {0, 10_000, []bool{false, true, false}}} {
		kept := s.restarts().TrimEvidence(s.path(9), startedAgo(9, 0), step.maxBytes)
		if left := []bool{exists(graph(0)), exists(graph(1)), exists(graph(2))}; kept != step.kept || !slices.Equal(left, step.left) {
			t.Errorf("within %d bytes: %d kept, graphs %v; want %+v", step.maxBytes, kept, left, step)
		}
	}
}

func TestACrashLoopOnOneFileKeepsTheLongRunsTrend(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.htap")
	run := func(header snapshot.Header, snapshots int) {
		w := snapshot.NewWriter(path, header, restartsCap)
		writeSpread(t, w, header, snapshots)
		must(t, w.Close())
	}
	run(startedAgo(1, 100*time.Hour), 150)
	for pid := 2; pid < 200; pid++ {
		run(startedAgo(pid, time.Second), 3)
	}
	if first := snapshottest.Open(t, path).Runs()[0]; first.Header.PID != 1 || len(first.Entries) < 8 {
		t.Errorf("the first run left is that of pid %d, with %d snapshots", first.Header.PID, len(first.Entries))
	}
}
