package report_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var screenshots = flag.String("screenshots", "", "save pictures of each state, wide and narrow, in this folder")

// testStates shows the first screen in each state of the verdict.
func testStates(t *tab) {
	start := func(shape snapshottest.Shape, adjust func(*snapshot.Snapshot)) *jvm {
		return startJVM(t, filepath.Join(t.TempDir(), "app.htap"), 4711, shape, adjust)
	}
	steady := snapshottest.Shape{Snapshots: 14, Classes: 200, References: 300}

	dead := start(leaking, nil)
	dead.writeGraph("app-1.hgraph", 5000)
	must(t, dead.WriteOutOfMemory(snapshot.OutOfMemory{Time: dead.newest, Resource: snapshot.HeapResource, Message: "Java heap space"}))
	must(t, dead.WriteExit(snapshot.Exit{Time: dead.newest.Add(time.Second)}))
	full := start(steady, func(s *snapshot.Snapshot) { s.Heap = snapshot.HeapSpace{Taken: 3.9e9, Capacity: 4e9} })
	session, written := &snapshot.Class{Name: "com.shop.Session"}, uint64(0)
	stayed := start(snapshottest.Shape{Snapshots: 30, Classes: 200}, func(s *snapshot.Snapshot) {
		written++
		objects := 200_000 * min(written, 8)
		s.Classes = append(s.Classes[:len(s.Classes):len(s.Classes)], snapshot.ClassCount{Class: session, Objects: objects, Bytes: 64 * objects})
	})

	for _, state := range []struct{ name, url, title string }{
		{"out-of-memory", reportOn(t, dead.path), "Ran out of memory"},
		{"nearly-full", reportOn(t, full.path), "Nearly full"},
		{"growing", reportOn(t, leakWithGraphs(t).path), "Growing"},
		{"grew-and-stayed", reportOn(t, stayed.path), "Grew and stayed"},
		{"healthy", reportOn(t, start(steady, nil).path), "Healthy"},
		{"too-little-data", reportOn(t, sampleFile(t, snapshottest.NewSample())), "Too little data"},
	} {
		t.open(state.url)
		t.expect("#verdict h2", state.title)
		t.inspect(state.name)
		if state.name == "nearly-full" && strings.Contains(t.texts(".suspect .rate")[0], "+") {
			t.Error("what was never seen to grow has a growth")
		}
	}
	full.writeGraph("app-1.hgraph", 5000)
	t.open(reportOn(t, full.path))
	t.expect("#holders", snapshottest.LeakHolder)
	t.expectNo(".suspect-frame") // large, but never seen to grow

	t.open(reportOnGraph(t, startLeak(t).writeGraph("app.hgraph", 5000)))
	t.expect("main section", "Holders")
	t.inspect("graph")
}

// clippedNumbers lists the numbers that are not whole and in sight, sideways. A frame's label may be cut short.
const clippedNumbers = `[...document.querySelectorAll("td, th[aria-sort], dd, .figure, .value, .rate, .total")]
	.filter((node) => node.checkVisibility() && node.textContent).filter((node) => {
		const range = document.createRange();
		range.selectNodeContents(node);
		const text = range.getBoundingClientRect();
		for (let box = node; box; box = box.parentElement) {
			const { left, right } = box.getBoundingClientRect();
			if (text.left < left - 1 || text.right > right + 1) return true;
		}
		return false;
	}).map((node) => node.textContent)`

const nextFrame = `await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))`

// inspect checks the page with axe-core and for anything clipped: wide and light, and narrow and dark.
func (t *tab) inspect(name string) {
	t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		testenv.Missing(t, "axe-core, which `make check-page` installs")
	}
	t.do(chromedp.Evaluate[chromedp.Void](string(axe)))
	for _, screen := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "dark", 390}, {"wide", "light", 1280}} {
		t.do(chromedp.EmulateViewport(screen.width, 800))
		t.run(`document.documentElement.dataset.theme = "` + screen.theme + `"; ` + nextFrame)
		if *screenshots != "" {
			picture, err := chromedp.Run(t.driver.(chromiumTab).ctx, chromedp.FullScreenshot(100))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), picture, 0o644))
		}
		if width := evaluate[int64](t, "document.documentElement.scrollWidth"); width > screen.width {
			t.Errorf("%s is %d pixels wide on a screen of %d", name, width, screen.width)
		}
		if clipped := evaluate[[]string](t, clippedNumbers); len(clipped) > 0 {
			t.Errorf("%s, %s: these are clipped: %q", name, screen.name, clipped)
		}
		for _, violation := range evaluate[[]string](t, `axe.run({ resultTypes: ["violations"], preload: false })
			.then(({ violations }) => violations.map(({ id, nodes }) => id + ": " + nodes[0].html + " " + nodes[0].failureSummary))`) {
			t.Errorf("%s, %s: %s", name, screen.name, violation)
		}
	}
}
