package graphs_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/snapshot"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var started = time.Date(2027, 1, 4, 3, 0, 0, 0, time.UTC)

func graphOf(t *testing.T, run snapshot.Header, minute int) []byte {
	h := graphtest.NewHeap()
	h.Header = graph.Header{Time: started.Add(time.Duration(minute) * time.Minute), PID: run.PID, Started: run.Started, Host: run.Host}
	var file bytes.Buffer
	check(t, h.Graph(t).Write(&file))
	return file.Bytes()
}

func names(sources []*graphs.Source) (names []string) {
	for _, s := range sources {
		names = append(names, filepath.Base(s.Name))
	}
	return names
}

func TestTheGraphsOfEachKindOfFile(t *testing.T) {
	t.Chdir(t.TempDir())
	first := snapshot.Header{PID: 1, Started: started, Host: "a"}
	second, elsewhere := first, first
	second.Started, elsewhere.Host = started.Add(time.Hour), "b"
	var history bytes.Buffer
	for _, run := range []snapshot.Header{first, second} {
		check(t, snapshot.NewEncoder(&history, run).WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Time: run.Started}}))
	}
	for name, content := range map[string][]byte{
		"app.htap": history.Bytes(), "oom.zip": archiveOf(t, history.Bytes(), graphOf(t, second, 90)), "notes.txt": []byte("hello"),
		"app-9.hgraph": graphOf(t, first, 9), "app-10.hgraph": graphOf(t, first, 10), "app-11.hgraph": graphOf(t, second, 61),
		"app-12.hgraph": graphOf(t, elsewhere, 12), "app-13.hgraph": graphOf(t, first, 13)[:100],
	} {
		check(t, os.WriteFile(name, content, 0o600))
	}

	for path, want := range map[string][]string{
		"app.htap": {"app-9.hgraph", "app-10.hgraph", "app-11.hgraph"}, "oom.zip": {"oom.zip"}, "app-12.hgraph": {"app-12.hgraph"},
	} {
		sources, err := graphs.List(path)
		if check(t, err); !slices.Equal(names(sources), want) {
			t.Fatalf("%s has %q, want %q", path, names(sources), want)
		}
		if g, err := sources[0].Load(graphs.Watcher{}); err != nil || !g.Time.Equal(sources[0].Time) {
			t.Errorf("%s: %v", path, err)
		}
	}
	for path, want := range map[string]error{"app-13.hgraph": graph.ErrDamaged, "notes.txt": snapshot.ErrForeign, "none": os.ErrNotExist} {
		if _, err := graphs.List(path); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", path, err, want)
		}
	}
	if got := graphs.Unreadable("app.htap"); len(got) != 1 || !errors.Is(got[0], graph.ErrDamaged) || !strings.Contains(got[0].Error(), "app-13.hgraph") {
		t.Errorf("the unreadable graphs are %v", got)
	}
	if got := graphs.Unreadable("other.htap"); got != nil {
		t.Errorf("another file is charged with %v", got)
	}
	if got := names(graphs.OfRun("oom.zip", &second)); !slices.Equal(got, []string{"app-11.hgraph", "oom.zip"}) {
		t.Errorf("the second run has %q", got)
	}
}

func TestACensusHasExactReferences(t *testing.T) {
	h := graphtest.NewHeap()
	order, weak := h.Class("a.Order", 0, "item"), h.Class("java.lang.ref.WeakReference", h.Class("java.lang.ref.Reference", 0, "referent"))
	item := h.New(h.Class("a.Item", 0))
	h.Static(order, "all", h.Array(h.Class("a.Order[]", 0), 3, h.New(order, item), h.New(order, item), h.New(order, h.New(weak, item))))
	s, err := graphs.Count(h.Graph(t)).History("heap").Entries()[0].Load(snapshot.AllParts)
	check(t, err)
	var got []string
	for _, r := range s.References {
		got = append(got, fmt.Sprint(r.From.Name, " ", r.Field.Name, " ", r.Field.Kind, " ", r.To.Name, " ", r.Count, " ", r.Bytes))
	}
	for _, want := range []string{
		fmt.Sprint("a.Order item ", snapshot.InstanceField, " a.Item 2 32"),
		fmt.Sprint("a.Order item ", snapshot.InstanceField, " java.lang.ref.WeakReference 1 16"),
		fmt.Sprint("a.Order all ", snapshot.StaticField, " a.Order[] 1 32"),
		fmt.Sprint("a.Order[]  ", snapshot.ArrayElement, " a.Order 3 48"),
		fmt.Sprint("java.lang.ref.WeakReference referent ", snapshot.WeakReferent, " a.Item 1 16"),
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is not among %q", want, got)
		}
	}
}

func TestAnArchiveWithoutSnapshotsStandsForItsGraph(t *testing.T) {
	run := snapshot.Header{PID: 1, Started: started, Host: "a"}
	for snapshots, want := range []bool{true, false} {
		var history bytes.Buffer
		for range snapshots {
			check(t, snapshot.NewEncoder(&history, run).WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Time: started}}))
		}
		path := filepath.Join(t.TempDir(), "oom.zip")
		check(t, os.WriteFile(path, archiveOf(t, history.Bytes(), graphOf(t, run, 1)), 0o600))
		if graphs.IsAlone(path) != want {
			t.Errorf("with %d snapshots, IsAlone should be %v", snapshots, want)
		}
	}
}

func archiveOf(t *testing.T, history, graphFile []byte) []byte {
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	for name, content := range map[string][]byte{snapshot.ArchiveMember: history, snapshot.ArchiveGraphMember: graphFile} {
		member, err := packer.CreateHeader(&zip.FileHeader{Name: name})
		check(t, err)
		_, err = member.Write(content)
		check(t, err)
	}
	check(t, packer.Close())
	return archive.Bytes()
}
