package report_test

import (
	"archive/zip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func testNames(t *tab) {
	const markup = `</script><b id="injected">'"<!--`
	sample := snapshottest.NewSample()
	sample.Header.Main = markup
	for _, s := range sample.Snapshots {
		s.Classes[0].Class.Name, s.Holdings[0].Field.Name, s.Cause = markup, markup, markup
		s.Sites[0].Stack[0], s.Process.Threads[0].Pattern = markup, markup
	}
	path := filepath.Join(t.TempDir(), "app.htap")
	sample.Write(t, path)
	verdict := leaks.Result{State: leaks.Growing, Headline: markup, Next: "`" + markup + "`", Suspects: []leaks.Suspect{{
		Kind: leaks.Heap, Class: markup, Path: leaks.Path{{Class: markup}}, Evidence: []string{markup},
		AllocatedAt: []string{markup}, AllocatedClass: "byte[]",
	}}}

	t.open(save(t, func(w io.Writer) error { return report.WriteWithVerdict(w, snapshottest.Open(t, path), verdict) }))
	t.expect(".suspect", "Allocated at This is the site of byte[], which grows with it")
	t.press("#histogram .table-foot button", enter)
	shown := evaluate[[]string](t, `[...document.querySelectorAll("#histogram tbody th")].map((cell) => cell.textContent)`)
	for _, name := range append([]string{markup, "com.shop.Main$$Lambda"}, snapshottest.HostileNames...) {
		if !slices.Contains(shown, name) {
			t.Errorf("the histogram lacks %q: %q", name, shown)
		}
	}
	for _, selector := range []string{"h1", ".headline", ".next code", ".suspect h3", ".flame", "#process", "#class-chart"} {
		t.expect(selector, markup)
	}
	if evaluate[bool](t, `document.querySelector("b") !== null`) {
		t.Error("a name became markup")
	}
}

// testCounts checks that the scripts decode what was written, in full and thinned.
func testCounts(t *tab) {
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

	const plenty, little = 1 << 20, 4000
	for _, budget := range []int{plenty, little} {
		t.open(save(t, func(w io.Writer) error {
			used, err := report.WriteWithin(w, snapshottest.Open(t, path), budget)
			if used > budget {
				t.Errorf("%d bytes of a budget of %d", used, budget)
			}
			return err
		}))
		complete := evaluate[[]bool](t, `unpack(document, "data").json().then((data) => data.snapshots.map((row) => row.complete))`)
		if thinned := slices.Contains(complete, false); thinned != (budget == little) {
			t.Fatalf("budget %d: thinned: %v", budget, thinned)
		}
		type row struct {
			Name           string
			Objects, Bytes uint64
		}
		decoded := evaluate[[][]row](t, `(async () => {
			const heap = new HeapHistory(await unpack(document, "data").json(), new Uint8Array(await unpack(document, "columns").arrayBuffer()));
			return heap.snapshots.map((_, i) => compareSnapshots(heap, i, i).map((r) => ({ Name: r.name ?? "rest", Objects: r.objects, Bytes: r.bytes })));
		})()`)
		for i, s := range history {
			want := map[string]row{}
			for _, c := range s.Classes {
				name := c.Class.Name
				if !slices.ContainsFunc(decoded[i], func(r row) bool { return r.Name == name }) && !complete[i] {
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
		if budget == little {
			t.press("#histogram [type=number]", "2")
			t.expect("#histogram tbody tr:last-child", "Smaller classes")
			t.press("#histogram-note a", enter)
			if len(t.texts("#histogram-note")) > 0 {
				t.Error("the nearest complete snapshot is not complete")
			}
		}
	}
}

func testArchive(t *tab) {
	history, err := os.ReadFile(sampleFile(t, snapshottest.NewSample()))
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

	t.open(reportOn(t, file.Name()))
	t.press("#archive summary", " ")
	t.expect("#archive", "threads.txt", `"main" at a.B.<init>`)
}

func testEmpty(t *tab) {
	path := filepath.Join(t.TempDir(), "app.htap")
	sample := snapshottest.NewSample()
	w := snapshot.NewWriter(path, sample.Header, 0)
	must(t, w.WriteCollections(sample.Collections))
	t.open(reportOn(t, path))
	t.expect("main", "com.shop.Main", "Too little data", "Young 1 ms")

	must(t, w.WriteSnapshot(&snapshot.Snapshot{Collection: sample.Snapshots[0].Collection}))
	must(t, w.Close())
	t.open(reportOn(t, path))
	t.expect("main", "No classes", "This history has no references")
}

func testDamaged(t *tab) {
	path := sampleFile(t, snapshottest.NewSample())
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.Truncate(path, info.Size()-10))
	t.open(reportOn(t, path))
	t.expect("main", "Part of the file is damaged", "byte[] 3,003")
}
