package serve

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

// rig is a fleet on a temporary folder, polled by the test at times that it chooses.
type rig struct {
	testing.TB
	folder  string
	fleet   *Fleet
	handler http.Handler
	log     bytes.Buffer
	now     time.Time
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, folder: t.TempDir(), now: time.Now()}
	var err error
	r.fleet, err = Open(r.folder, Options{Top: 20, KeepExited: time.Hour, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	must(t, err)
	close(r.fleet.ready)
	r.handler = r.fleet.Handler()
	t.Cleanup(r.fleet.close)
	return r
}

func (r *rig) pollAfter(d time.Duration) {
	r.now = r.now.Add(d)
	r.fleet.poll(r.Context(), r.now)
	r.fleet.analyse(r.Context(), r.now)
}

// jvm stands for a JVM that runs until it is closed.
func (r *rig) jvm(name string, pid int, maxBytes int64) *snapshot.Writer {
	w := snapshot.NewWriter(filepath.Join(r.folder, name), snapshottest.Header(pid), maxBytes)
	r.Cleanup(func() { _ = w.Close() })
	return w
}

func (r *rig) write(w *snapshot.Writer, g *snapshottest.Generator, snapshots int) {
	r.Helper()
	for range snapshots {
		must(r, w.WriteSnapshot(g.Next()))
	}
}

func (r *rig) get(url string, status int) string {
	r.Helper()
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil))
	if response.Code != status {
		r.Fatalf("GET %s: status %d, want %d: %.200s", url, response.Code, status, response.Body)
	}
	return response.Body.String()
}

func (r *rig) expectLines(lines ...string) {
	r.Helper()
	metrics := r.get("/metrics", http.StatusOK)
	for _, line := range lines {
		if !strings.Contains(metrics, "\nheaptap_"+line+"\n") {
			r.Fatalf("the metrics lack %s:\n%s", line, metrics)
		}
	}
}

func (r *rig) expectSeries(text string, want int) {
	r.Helper()
	metrics := r.get("/metrics", http.StatusOK)
	if got := strings.Count(metrics, text); got != want {
		r.Fatalf("%d series have %s, want %d:\n%s", got, text, want, metrics)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var leaking = snapshottest.Shape{Classes: 300, References: 300, Leak: 5000}

func TestMetricsHaveTheFilesValues(t *testing.T) {
	r := newRig(t)
	snapshottest.NewSample().Write(t, filepath.Join(r.folder, "a.htap"))
	r.pollAfter(0)
	r.expectLines(
		`jvm_info{agent="test",collector="G1",host="shop-1",jvm="a.htap",main="com.shop.Main",pid="4242",version="21.0.4+7"} 1`,
		`class_bytes{class="com.shop.Cart",jvm="a.htap"} 96000`,
		`class_objects{class="com.shop.Main$$Lambda",jvm="a.htap"} 5`,
		`class_objects{class="newline.a\nb",jvm="a.htap"} 1`,
		`heap_live_objects{jvm="a.htap"} 9020`,
		`heap_used_bytes{jvm="a.htap"} 900000`,
		`collections_total{jvm="a.htap",kind="young"} 3`,
		`collection_seconds_total{jvm="a.htap",kind="full"} 0.012`,
		`process_offheap_bytes{jvm="a.htap"} 4096`,
		`process_classes{jvm="a.htap"} 896`,
		`process_named_threads{jvm="a.htap",pattern="http-#"} 20`,
		`monitor_wait_seconds_total{class="com.shop.CartCache",jvm="a.htap"} 1`,
		`site_live_bytes{class="com.shop.Cart",jvm="a.htap",memory="heap",site="com.shop.Cart.open(Cart.java:12)"} 96000`,
		`allocated_bytes_total{jvm="a.htap",memory="offheap"} 8192`,
		`agent_dropped_records_total{jvm="a.htap"} 2`,
	)
	r.expectSeries("heaptap_leak_suspect", 0) // three snapshots give no verdict
}

func TestClassesOfOneNameShareASeries(t *testing.T) {
	r := newRig(t)
	s := &snapshot.Snapshot{Collection: snapshot.Collection{Time: r.now, Kind: snapshot.Full}}
	for i := range uint64(1000) {
		s.Classes = append(s.Classes,
			snapshot.ClassCount{Class: &snapshot.Class{Name: "a.Plugin", Loader: "a.Loader", LoaderID: i + 1}, Objects: 1, Bytes: 16},
			snapshot.ClassCount{Class: &snapshot.Class{Name: fmt.Sprint("a.C", i)}, Objects: 1, Bytes: 24})
	}
	must(t, r.jvm("bad\xff.htap", 1, 0).WriteSnapshot(s))
	r.pollAfter(0)
	r.expectLines(`class_objects{class="a.Plugin",jvm="\"bad\\xff.htap\""} 1000`)
	r.expectSeries("\nheaptap_class_bytes", 20)
}

func TestASuspectIsAnnouncedOnce(t *testing.T) {
	r := newRig(t)
	w, g := r.jvm("a.htap", 1, 0), snapshottest.NewGenerator(leaking)
	for range 12 {
		r.write(w, g, 1)
		r.pollAfter(time.Hour)
	}
	r.expectLines(`leak_suspect_rank{class="com.shop.Cart",holder="com.shop.CartCache.byUser",jvm="a.htap",kind="heap"} 1`)
	if n := strings.Count(r.log.String(), "holder="+snapshottest.LeakHolder); n != 1 {
		t.Errorf("announced %d times:\n%s", n, &r.log)
	}
}

func TestAnExitedJVMIsMarkedAndThenDropped(t *testing.T) {
	r := newRig(t)
	w := r.jvm("a.htap", 1, 0)
	r.write(w, snapshottest.NewGenerator(leaking), 1)
	r.pollAfter(3 * time.Hour)
	r.expectLines(`jvm_running{jvm="a.htap"} 1`)

	must(t, w.Close())
	r.pollAfter(59 * time.Minute)
	r.expectLines(`jvm_running{jvm="a.htap"} 0`)
	for range 3 {
		r.pollAfter(2 * time.Minute)
		r.expectSeries("a.htap", 0)
	}

	r.write(r.jvm("a.htap", 2, 0), snapshottest.NewGenerator(leaking), 1)
	r.pollAfter(time.Second)
	r.expectSeries(`pid="2"`, 1)
}

func TestARestartOnTheSameFileStartsAfresh(t *testing.T) {
	r := newRig(t)
	w, g := r.jvm("a.htap", 1, 0), snapshottest.NewGenerator(leaking)
	r.write(w, g, 10)
	r.pollAfter(0)
	r.expectLines(`leak_suspects{jvm="a.htap"} 1`)
	must(t, w.Close())

	w = r.jvm("a.htap", 2, 0)
	must(t, w.WriteCollections([]snapshot.Collection{{Time: g.Next().Time}}))
	r.pollAfter(time.Second)
	r.expectSeries(`pid="2"`, 1)
	r.expectSeries("heaptap_leak_suspect", 0)
	r.expectSeries("heaptap_class_bytes", 0)
	r.get("/debug/pprof/heap", http.StatusServiceUnavailable)

	r.write(w, g, 1)
	r.pollAfter(time.Second)
	r.expectLines(`collections_total{jvm="a.htap",kind="concurrent"} 1`, `collections_total{jvm="a.htap",kind="young"} 1`)
}

func TestARotatedSetIsOneJVMAmongOtherFiles(t *testing.T) {
	r := newRig(t)
	for name, content := range map[string]string{"app.log": "hello\n", "empty": "", "a.zip": "PK\x03\x04"} {
		must(t, os.WriteFile(filepath.Join(r.folder, name), []byte(content), 0o600))
	}
	must(t, os.Mkdir(filepath.Join(r.folder, "folder.htap"), 0o700))
	must(t, syscall.Mkfifo(filepath.Join(r.folder, "pipe.htap"), 0o600))

	w, g := r.jvm("a.htap", 1, 200<<10), snapshottest.NewGenerator(snapshottest.Shape{Classes: 300})
	for range 100 {
		r.write(w, g, 5)
		r.pollAfter(time.Millisecond)
	}
	r.expectSeries("\nheaptap_jvm_running", 1)
	r.expectLines(`collections_total{jvm="a.htap",kind="concurrent"} 500`, `file_damaged_bytes{jvm="a.htap"} 0`, `jvm_running{jvm="a.htap"} 1`)
	if held := len(r.fleet.followers["a.htap"].history.Entries()); held >= 500 {
		t.Errorf("%d snapshots are held in memory, although the file was thinned", held)
	}
	if r.log.Len() > 0 {
		t.Errorf("the log has:\n%s", &r.log)
	}

	must(t, w.Close())
	must(t, os.RemoveAll(r.folder))
	must(t, os.Mkdir(r.folder, 0o700))
	r.pollAfter(time.Second)
	r.expectSeries("a.htap", 0)
}

func TestEverNewClassNamesAreForgotten(t *testing.T) {
	const snapshots, classes = 40, 500
	r := newRig(t)
	w := r.jvm("a.htap", 1, 300<<10)
	for i := range snapshots {
		s := &snapshot.Snapshot{Collection: snapshot.Collection{Time: r.now, Kind: snapshot.Full}}
		for j := range classes {
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: fmt.Sprint("Script", i*classes+j)}, Objects: 1, Bytes: 16})
		}
		must(t, w.WriteSnapshot(s))
		r.pollAfter(time.Millisecond)
	}
	if names := len(r.fleet.followers["a.htap"].history.StableNames()); names > classes {
		t.Errorf("%d names are still held", names)
	}
	r.expectLines(`collections_total{jvm="a.htap",kind="full"} 40`)
}

func bytesRead(t *testing.T, during func()) uint64 {
	self, err := procfs.Self()
	must(t, err)
	before, err := self.IO()
	if err != nil {
		t.Skip("this kernel does not count reads:", err)
	}
	during()
	after, err := self.IO()
	must(t, err)
	return after.RChar - before.RChar
}

func TestOnlyWhatWasAppendedIsRead(t *testing.T) {
	r := newRig(t)
	w, g := r.jvm("a.htap", 1, 0), snapshottest.NewGenerator(snapshottest.Shape{Classes: 3000, References: 3000, Leak: 5000})
	size := func() uint64 {
		info, err := os.Stat(filepath.Join(r.folder, "a.htap"))
		must(t, err)
		return uint64(info.Size())
	}
	r.write(w, g, 200)
	r.pollAfter(0)
	if read := bytesRead(t, func() { r.pollAfter(time.Hour); r.get("/metrics", http.StatusOK) }); read > 1000 {
		t.Errorf("read %d bytes of a file that did not change", read)
	}

	before := size()
	read := bytesRead(t, func() {
		for range 20 {
			r.write(w, g, 1)
			r.pollAfter(time.Hour)
		}
	})
	if appended := size() - before; read > 3*appended {
		t.Errorf("read %d bytes after %d were appended", read, appended)
	}
	r.expectLines(`leak_suspects{jvm="a.htap"} 1`)
}

func TestReportsAndProfiles(t *testing.T) {
	r := newRig(t)
	r.get("/report", http.StatusNotFound)
	snapshottest.NewSample().Write(t, filepath.Join(r.folder, "<b> &.htap"))
	r.pollAfter(0)
	if index := r.get("/", http.StatusOK); !strings.Contains(index, `href="report?jvm=%3cb%3e%20%26.htap">&lt;b&gt; &amp;.htap`) {
		t.Errorf("the index has no safe link:\n%s", index)
	}
	for url, want := range map[string]int64{"/debug/pprof/heap": 9020, "/debug/pprof/allocs": 6002} {
		p, err := profile.ParseData([]byte(r.get(url, http.StatusOK)))
		must(t, err)
		var objects int64
		for _, sample := range p.Sample {
			objects += sample.Value[0]
		}
		if objects != want {
			t.Errorf("%s has %d objects, want %d", url, objects, want)
		}
	}

	r.write(r.jvm("b.htap", 2, 0), snapshottest.NewGenerator(leaking), 10)
	r.pollAfter(0)
	if !strings.Contains(r.get("/report", http.StatusOK), snapshottest.LeakHolder) {
		t.Error("the report is not that of the running JVM")
	}
	r.write(r.jvm("c.htap", 3, 0), snapshottest.NewGenerator(leaking), 1)
	r.pollAfter(0)
	r.get("/report", http.StatusBadRequest)
	r.get("/report?jvm=c.htap", http.StatusOK)
	r.get("/report?jvm=../c.htap", http.StatusNotFound)
}

func BenchmarkScrape100JVMs(b *testing.B) {
	r := newRig(b)
	for pid := range 100 {
		shape := snapshottest.Shape{Classes: 5000, References: 5000, Leak: 5000, Seed: uint64(pid)}
		r.write(r.jvm(fmt.Sprint(pid, ".htap"), pid, 0), snapshottest.NewGenerator(shape), 10)
	}
	r.pollAfter(0)
	server := httptest.NewServer(r.handler)
	defer server.Close()
	for b.Loop() {
		response, err := http.Get(server.URL + "/metrics")
		must(b, err)
		_, err = io.Copy(io.Discard, response.Body)
		must(b, errors.Join(err, response.Body.Close()))
	}
}
