package report

import (
	"archive/zip"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestPageInBrowser(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, context.Context){
		"leak": testLeak, "tables": testTables, "graph": testGraph, "charts": testCharts, "flame": testFlame,
		"names": testNames, "counts": testCounts, "archive": testArchive, "empty": testEmpty, "damaged": testDamaged,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func pageOf(t testing.TB, path string) *page {
	return newPage(snapshottest.Open(t, path), filepath.Base(path), columnBudget)
}

func sampleFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "app.htap")
	snapshottest.NewSample().Write(t, path)
	return path
}

func shapeFile(t testing.TB, shape snapshottest.Shape) string {
	path := filepath.Join(t.TempDir(), "app.htap")
	shape.Write(t, path)
	return path
}

func testLeak(t *testing.T, browser context.Context) {
	shape := snapshottest.Shape{Snapshots: 40, Classes: 200, References: 300}
	openTab(t, browser, pageOf(t, shapeFile(t, shape))).expect("#suspects", "No leak found")

	shape.Leak = 5000
	tab := openTab(t, browser, pageOf(t, shapeFile(t, shape)))
	tab.expect("main section", "Leak suspects")
	tab.expect(".suspect", snapshottest.LeakClass, "MB/h", "Heap full in about")
	tab.expect(".suspect .holder", "static "+snapshottest.LeakHolder)
	tab.expect("#age", " ago")
	tab.press(".suspect h3 button", kb.Enter)
	tab.expect(".focus:focus", "Cart")

	background := `getComputedStyle(document.body).backgroundColor`
	light := evaluate[string](tab, background)
	tab.press("#theme", kb.Enter)
	if evaluate[string](tab, background) == light {
		t.Error("the theme did not change")
	}
}

func testTables(t *testing.T, browser context.Context) {
	tab := openTab(t, browser, pageOf(t, sampleFile(t)))
	tab.expect("#suspects", "Too few snapshots")

	const firstRow = "#histogram tbody tr"
	tab.expect(firstRow, "byte[] 3,003 360,056")
	tab.press("#histogram input[type=range]", kb.ArrowLeft)
	tab.expect(firstRow, "byte[] 2,003 240,056")
	tab.press("#histogram input[type=search]", " HASHMAP")
	tab.expect("#histogram .table-foot", "3 of 3 classes")
	tab.expect(firstRow, "java.util.HashMap$Node 2,000")
	tab.press("#histogram th[aria-sort] button", kb.Enter)
	tab.expect(firstRow, "java.util.HashMap 1 48")

	tab.expect("#diff tbody", "byte[] +2,000 +240,000", "com.shop.Cart +2,000 +64,000 3,000 96,000")
	tab.press("#diff [type=number][aria-label=To]", "1")
	tab.expect("#diff .table-foot", "No classes")
	tab.press("#diff [type=number][aria-label=From]", "2")
	tab.expect("#diff tbody", "com.shop.Cart −1,000 −32,000 1,000 32,000")
}

func testGraph(t *testing.T, browser context.Context) {
	tab := openTab(t, browser, pageOf(t, sampleFile(t)))
	tab.press("#graph-controls input", "shop.cart")
	tab.press("#graph-matches button", kb.Enter)
	tab.expect(".focus:focus", "Cart 3,000 objects")
	tab.expect(".referrers", "CartCache ≈ 3,000 static byUser → HashMap ≈ +1,000", "HashMap$Node ≈ 3,000 value")
	tab.expect(".referents", "byte[] ≈ 3,000 items")

	tab.press(".referrers button", kb.Enter)
	tab.expect(".focus:focus", "CartCache")
	tab.expect(".referents", "HashMap 1 static byUser")
	tab.press("#graph-trail li:nth-last-child(2) button", kb.Enter)
	tab.expect(".focus:focus", "Cart 3,000 objects")
}

const nextFrame = `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))`

func testCharts(t *testing.T, browser context.Context) {
	tab := openTab(t, browser, pageOf(t, sampleFile(t)))
	tab.expect("#class-chart .legend", "byte[] 360 kB")
	tab.press("#class-chart .plot", kb.Home)
	tab.expect("#class-chart .legend", "byte[] 120 kB")
	tab.press("#class-chart .plot", "++"+kb.ArrowRight)
	tab.expect("#class-chart .legend", "byte[] 240 kB")

	// A drag over the right half zooms in, so that the left edge is the second snapshot.
	tab.press("#class-chart .plot", kb.Escape)
	box := evaluate[map[string]float64](tab, `{ const area = document.querySelector("#class-chart .u-over");
		area.scrollIntoView({ block: "center" }); area.getBoundingClientRect().toJSON() }`)
	left, y := chromedp.MouseEvent(chromedp.MouseMoved, box["x"]+5, box["y"]+50), box["y"]+50
	evaluate[bool](tab, nextFrame+`.then(() => true)`)
	tab.do(left)
	tab.expect("#class-chart .legend", "byte[] 120 kB")
	tab.do(chromedp.DragAndDropXY(box["x"]+box["width"]/2, y, box["x"]+box["width"]-5, y), left)
	tab.expect("#class-chart .legend", "byte[] 240 kB")

	tab.expect("#heap", "Maximum heap 4.29 GB", "After 900 kB", "Young 1 ms")
	tab.expect("#process", "RSS 94.4 MB", "Metaspace 9.44 MB", "direct buffers 4.1 kB", "Live 21", "Loaded 900", "http-# 20", "CartCache 3 1s")

	tab.do(chromedp.EmulateViewport(400, 800))
	if width := evaluate[int](tab, nextFrame+`.then(() => document.documentElement.scrollWidth)`); width > 400 {
		t.Errorf("the page is %d pixels wide on a screen of 400", width)
	}
}

func testFlame(t *testing.T, browser context.Context) {
	tab := openTab(t, browser, pageOf(t, sampleFile(t)))
	tab.press("#flame button", kb.ArrowDown+kb.ArrowDown+kb.Enter)
	tab.expect("#flame-readout", "com.shop.Cart.open(Cart.java:12): ≈ 96 kB")
	tab.press("#flame-controls input", kb.ArrowRight)
	tab.expect("#flame-readout", "≈ 192 kB")
	tab.press("#flame-controls input:checked", kb.ArrowRight+kb.ArrowRight)
	tab.expect("#flame-readout", "all sites: 4.1 kB")
	tab.expect("#allocations table", "16 bytes to 8,192", "2,002 72,192")
}

func testNames(t *testing.T, browser context.Context) {
	const markup = `</script><b id="injected">'"<!--`
	sample := snapshottest.NewSample()
	sample.Header.Main = markup
	for _, s := range sample.Snapshots {
		s.Classes[0].Class.Name, s.Holdings[0].Field.Name, s.Cause = markup, markup, markup
		s.Sites[0].Stack[0], s.Process.Threads[0].Pattern = markup, markup
	}
	path := filepath.Join(t.TempDir(), "app.htap")
	sample.Write(t, path)
	p := pageOf(t, path)
	p.Leaks = leaks.Result{Suspects: []leaks.Suspect{{
		Kind: leaks.Heap, Class: markup, Path: leaks.Path{{Class: markup}}, Evidence: []string{markup}, AllocatedAt: []string{markup},
	}}}

	tab := openTab(t, browser, p)
	tab.press("#histogram .table-foot button", kb.Enter)
	shown := evaluate[[]string](tab, `[...document.querySelectorAll("#histogram tbody th")].map((cell) => cell.textContent)`)
	for _, name := range append([]string{markup, "com.shop.Main$$Lambda"}, snapshottest.HostileNames...) {
		if !slices.Contains(shown, name) {
			t.Errorf("the histogram lacks %q: %q", name, shown)
		}
	}
	for _, selector := range []string{"h1", ".suspect h3", "#flame", "#process", "#class-chart"} {
		tab.expect(selector, markup)
	}
	if evaluate[bool](tab, `document.querySelector("b") !== null`) {
		t.Error("a name became markup")
	}
}

// testCounts checks that the scripts decode what was written, in full and thinned.
func testCounts(t *testing.T, browser context.Context) {
	const snapshots, classes = 60, 40
	random := rand.New(rand.NewPCG(1, 2))
	current := make([]snapshot.ClassCount, classes)
	var history []*snapshot.Snapshot
	for i := range snapshots {
		s := &snapshot.Snapshot{Collection: snapshot.Collection{Time: snapshottest.Start.Add(time.Duration(i) * time.Minute), Kind: snapshot.Full}}
		for id := range current {
			row := &current[id]
			if row.Class == nil {
				row.Class = &snapshot.Class{Name: fmt.Sprint("C", id)}
			}
			if random.IntN(3) > 0 {
				row.Objects = random.Uint64N(2 << id)
				row.Bytes = row.Objects*24 + random.Uint64N(row.Objects+1)*uint64(id%2)
			}
			if row.Objects > 0 {
				s.Classes = append(s.Classes, *row)
			}
		}
		history = append(history, s)
	}
	path := snapshottest.File(t, history...)

	for _, budget := range []int{columnBudget, 4000} {
		p := newPage(snapshottest.Open(t, path), "app.htap", budget)
		if thinned := slices.Contains(p.Data.Classes.Thinned, true); thinned != (budget < columnBudget) || len(p.Columns) > budget {
			t.Fatalf("budget %d: %d bytes, thinned: %v", budget, len(p.Columns), thinned)
		}
		tab := openTab(t, browser, p)
		type row struct {
			Name           string
			Objects, Bytes uint64
		}
		decoded := evaluate[[][]row](tab, `(async () => {
			const heap = new HeapHistory(await unpack("data").json(), new Uint8Array(await unpack("columns").arrayBuffer()));
			return heap.snapshots.map((_, i) => compareSnapshots(heap, i, i).map((r) => ({ Name: r.name ?? "rest", Objects: r.objects, Bytes: r.bytes })));
		})()`)
		for i, s := range history {
			want := map[string]row{}
			for _, c := range s.Classes {
				name := c.Class.Name
				if !slices.ContainsFunc(decoded[i], func(r row) bool { return r.Name == name }) && !p.Data.Snapshots[i].Complete {
					name = "rest"
				}
				want[name] = row{name, want[name].Objects + c.Objects, want[name].Bytes + c.Bytes}
			}
			for _, got := range decoded[i] {
				if got.Objects != want[got.Name].Objects || got.Bytes != want[got.Name].Bytes {
					t.Fatalf("budget %d, snapshot %d: got %v, want %v", budget, i+1, got, want[got.Name])
				}
				delete(want, got.Name)
			}
			if len(want) > 0 {
				t.Fatalf("budget %d, snapshot %d lacks %v", budget, i+1, want)
			}
		}
		if budget < columnBudget {
			tab.press("#histogram [type=number]", "2")
			tab.expect("#histogram tbody tr:last-child", "Smaller classes")
			tab.press("#histogram-note button", kb.Enter)
			if len(tab.texts("#histogram-note")) > 0 {
				t.Error("the nearest complete snapshot is not complete")
			}
		}
	}
}

func testArchive(t *testing.T, browser context.Context) {
	history, err := os.ReadFile(sampleFile(t))
	must(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "oom.zip"))
	must(t, err)
	archive := zip.NewWriter(file)
	for name, content := range map[string][]byte{snapshot.ArchiveMember: history, "threads.txt": []byte(`"main" at a.B.<init>`)} {
		member, err := archive.Create(name)
		must(t, err)
		_, err = member.Write(content)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, file.Close())

	tab := openTab(t, browser, pageOf(t, file.Name()))
	tab.press("#archive summary", " ")
	tab.expect("#archive", "threads.txt", `"main" at a.B.<init>`)
}

func testEmpty(t *testing.T, browser context.Context) {
	path := filepath.Join(t.TempDir(), "app.htap")
	sample := snapshottest.NewSample()
	w := snapshot.NewWriter(path, sample.Header, 0)
	must(t, w.WriteCollections(sample.Collections))
	openTab(t, browser, pageOf(t, path)).expect("main", "com.shop.Main", "Too few snapshots", "Young 1 ms")

	must(t, w.WriteSnapshot(&snapshot.Snapshot{Collection: sample.Snapshots[0].Collection}))
	must(t, w.Close())
	openTab(t, browser, pageOf(t, path)).expect("main", "No classes", "This history has no references")
}

func testDamaged(t *testing.T, browser context.Context) {
	path := sampleFile(t)
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.Truncate(path, info.Size()-10))
	tab := openTab(t, browser, pageOf(t, path))
	tab.expect("main", "Part of the file is damaged", "byte[] 3,003")
}
