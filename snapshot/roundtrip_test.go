package snapshot_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestEveryValueComesBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.htap")
	sample := snapshottest.NewSample()
	sample.Write(t, path)
	checkSample(t, snapshottest.Open(t, path), sample)
}

func checkSample(t *testing.T, h *snapshot.History, want *snapshottest.Sample) {
	t.Helper()
	entries := h.Entries()
	if len(entries) != len(want.Snapshots) {
		t.Fatalf("%d snapshots, want %d", len(entries), len(want.Snapshots))
	}
	for i, e := range entries {
		got, err := e.Load(snapshot.AllParts)
		if err != nil {
			t.Fatal(err)
		}
		snapshottest.Equal(t, got, want.Snapshots[i])
		if e.Index != i+1 || *e.Header != want.Header || e.ClassCount != len(got.Classes) {
			t.Errorf("entry %d is %+v", i+1, e)
		}
	}
	var collections []snapshot.Collection
	h.Collections(snapshot.Cursor{}, func(_ *snapshot.Header, c snapshot.Collection) { collections = append(collections, c) })
	if !reflect.DeepEqual(collections, want.Collections) {
		t.Errorf("collections are %+v, want %+v", collections, want.Collections)
	}
	for i := range want.Windows {
		want.Windows[i].Header = h.Entries()[0].Header
	}
	if got := h.Windows(); !reflect.DeepEqual(got, want.Windows) {
		t.Errorf("windows are %+v, want %+v", got, want.Windows)
	}
	if h.Verify(); len(h.Damage()) > 0 {
		t.Error(h.Damage())
	}
}

// The file is never written again: every release must read it.
func TestVersion1OpensWhole(t *testing.T) {
	checkSample(t, snapshottest.Open(t, "testdata/version1.htap"), snapshottest.NewSample())
}

func TestOnlyTheRequestedPartsAreDecoded(t *testing.T) {
	e := snapshottest.Open(t, "testdata/version1.htap").Entries()[1]
	s, err := e.Load(snapshot.References)
	if err != nil || len(s.References) != 5 || len(s.Classes)+len(s.Holdings)+len(s.Sites)+len(s.Process.Threads) > 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestExtremeValues(t *testing.T) {
	long := &snapshot.Class{Name: strings.Repeat("é", 100_000), LoaderID: math.MaxUint64}
	want := &snapshot.Snapshot{Classes: []snapshot.ClassCount{
		{Class: long, Objects: math.MaxUint64, Bytes: math.MaxUint64}, {Class: long, Objects: 0, Bytes: 7}, {Class: &snapshot.Class{}, Objects: 3},
	}}
	// Rows this uniform shrink by more than the reader accepts, unless the writer pads them.
	for range 50_000 {
		want.Classes = append(want.Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: "Same"}, Objects: 1, Bytes: 16})
	}
	path, header := filepath.Join(t.TempDir(), "a.htap"), snapshot.Header{Main: long.Name, Host: long.Name}
	snapshottest.Write(t, path, header, want)
	got, err := snapshottest.Open(t, path).Entries()[0].Load(snapshot.AllParts)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(got.Classes, func(a, b snapshot.ClassCount) int { return strings.Compare(b.Class.Name, a.Class.Name) })
	got.Classes, want.Classes = slices.Delete(got.Classes, 10, 50_000), slices.Delete(want.Classes, 10, 50_000)
	snapshottest.Equal(t, got, want)
}

func TestProcessesShareAFileAndTheirLambdas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.htap")
	names := []string{"a.B$$Lambda$1/471910020", "a.B$$Lambda$14/0x00007f41b8000a08", "a.B$$Lambda/0x0000000032040210", "a.B$$Lambda/0x0000000032040210"}
	pids := []int{1, 2, 3, 3}
	for i, name := range names {
		snapshottest.Write(t, path, snapshottest.Header(pids[i]), counting(uint64(i+1), &snapshot.Class{Name: name}))
	}
	h := snapshottest.Open(t, path)
	var classes []*snapshot.Class
	for e, s := range h.Snapshots(snapshot.Classes) {
		c := s.Classes[0].Class
		if e.Header.PID != pids[e.Index-1] || c.Name != names[e.Index-1] || c.Stable != "a.B$$Lambda" || h.StableNames()[c.Index] != c.Stable {
			t.Errorf("snapshot %d of process %d has %+v", e.Index, e.Header.PID, c)
		}
		classes = append(classes, c)
	}
	if e := h.Entries(); len(h.StableNames()) != 2 || classes[2] != classes[3] || e[2].Header != e[3].Header {
		t.Error("equal classes and headers are not shared")
	}
}

func TestRunsShareOnlyEqualFields(t *testing.T) {
	path, class := filepath.Join(t.TempDir(), "a.htap"), &snapshot.Class{Name: "A"}
	var want []*snapshot.Snapshot
	for _, owner := range []string{"B", "C", "B"} {
		s := &snapshot.Snapshot{}
		for _, f := range []snapshot.Field{{Owner: "A", Name: "x"}, {Owner: owner, Name: "y"}, {Owner: "D", Name: owner}} {
			s.References = append(s.References, snapshot.Reference{From: class, Field: &f, To: class})
		}
		snapshottest.Write(t, path, snapshottest.Header(1), s)
		want = append(want, s)
	}
	distinct := map[*snapshot.Field]bool{}
	for e, got := range snapshottest.Open(t, path).Snapshots(snapshot.References) {
		snapshottest.Equal(t, got, want[e.Index-1])
		for _, r := range got.References {
			distinct[r.Field] = true
		}
	}
	if len(distinct) != 5 {
		t.Errorf("%d fields, want 5", len(distinct))
	}
}

func TestSnapshotsAreSmall(t *testing.T) {
	var file bytes.Buffer
	encoder, generator := snapshot.NewEncoder(&file, snapshot.Header{}), snapshottest.NewGenerator(snapshottest.Shape{Classes: 5000})
	for i, limit := range []int{30_000, 10_000} {
		file.Reset()
		if must(t, encoder.WriteSnapshot(generator.Next())); file.Len() > limit {
			t.Errorf("snapshot %d of 5,000 classes takes %d bytes", i+1, file.Len())
		}
	}
}

func TestThinningUnderAReaderIsNoDamage(t *testing.T) {
	path, classes := filepath.Join(t.TempDir(), "a.htap"), someClasses(50)
	w := snapshot.NewWriter(path, snapshot.Header{}, 64<<10)
	defer w.Close()
	write := func() {
		for n := range uint64(400) {
			must(t, w.WriteSnapshot(counting(n+1, classes...)))
		}
	}
	write()
	h := snapshottest.Open(t, path)
	write()
	if read := len(numbers(t, h)); read == len(h.Entries()) || len(h.Damage()) > 0 {
		t.Errorf("read %d of %d snapshots; damage: %v", read, len(h.Entries()), h.Damage())
	}
}

func TestConcurrentLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.htap")
	snapshottest.Shape{Snapshots: 8, Classes: 300, References: 300, Leak: 10}.Write(t, path)
	h := snapshottest.Open(t, path)
	var group sync.WaitGroup
	for _, e := range h.Entries() {
		group.Go(func() {
			s, err := e.Load(snapshot.AllParts)
			if _, refreshErr := h.Refresh(); err != nil || refreshErr != nil || len(s.Classes) != 300 || len(s.References) != 304 {
				t.Errorf("snapshot %d: %v, %v", e.Index, err, refreshErr)
			}
		})
	}
	group.Wait()
}

// counting returns a snapshot that can be recognised by n: it has n objects of each class.
func counting(n uint64, classes ...*snapshot.Class) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Collection: snapshot.Collection{Kind: snapshot.Full, UsedAfter: n}}
	for _, c := range classes {
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: c, Objects: n, Bytes: 16 * n})
	}
	return s
}

// numbers returns the n of each snapshot that counting made, after checking its rows.
func numbers(t *testing.T, h *snapshot.History) []uint64 {
	t.Helper()
	var all []uint64
	for _, s := range h.Snapshots(snapshot.Classes) {
		for _, row := range s.Classes {
			if row.Objects != s.UsedAfter || row.Class.Name == snapshot.LostName {
				t.Fatalf("snapshot %d has %d of %s", s.UsedAfter, row.Objects, row.Class.Name)
			}
		}
		all = append(all, s.UsedAfter)
	}
	return all
}

// someClasses have names that do not compress away.
func someClasses(n int) []*snapshot.Class {
	classes := make([]*snapshot.Class, n)
	for i := range classes {
		classes[i] = &snapshot.Class{Name: fmt.Sprintf("C%x", uint64(i+1)*0x9E3779B97F4A7C15)}
	}
	return classes
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
