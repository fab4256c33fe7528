package snapshot_test

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func minute(n int) time.Time { return time.Unix(1_700_000_000+int64(n)*60, 0) }

// numberFields gives each number in a struct a value of its own, so that a field without an encoding shows.
func numberFields(v reflect.Value, next *uint64) {
	for i := range v.NumField() {
		*next += 1000
		switch field := v.Field(i); {
		case field.CanUint():
			field.SetUint(*next)
		case field.CanInt():
			field.SetInt(int64(*next))
		case field.Kind() == reflect.Struct:
			numberFields(field, next)
		}
	}
}

func TestEveryFigureSurvivesTheFile(t *testing.T) {
	var p snapshot.Process
	numberFields(reflect.ValueOf(&p).Elem(), new(uint64))
	heap := snapshot.HeapSpace{Taken: 75, Capacity: 100}
	path := filepath.Join(t.TempDir(), "a.htap")
	w := snapshot.NewWriter(path, snapshottest.Header(1), 0)
	must(t,
		w.WriteReading(&snapshot.Reading{Time: minute(1), Process: p}),
		w.WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Time: minute(2)}, Heap: heap, Process: p}),
		w.WriteReading(&snapshot.Reading{Time: minute(3), Process: p}),
		w.Close())

	run, err := snapshottest.Open(t, path).Run(0)
	must(t, err)
	want := []snapshot.Reading{{Time: minute(1), Process: p}, {Time: minute(2), Process: p}, {Time: minute(3), Process: p}}
	if got := run.Readings(); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(run.Latest, want[2]) {
		t.Errorf("readings %+v, latest %+v; want %+v", got, run.Latest, want)
	}
	if got := run.Entries[0].Heap; got != heap || got.Fullness() != 0.75 {
		t.Errorf("heap %+v, want %+v", got, heap)
	}
}

func TestReleasedFileHasAFullness(t *testing.T) {
	for _, e := range snapshottest.Open(t, "testdata/version1.htap").Entries() {
		if want := (snapshot.HeapSpace{Taken: e.Bytes, Capacity: e.Header.MaxHeap}); e.Heap != want || want.Capacity == 0 {
			t.Errorf("snapshot %d: heap %+v, want %+v", e.Index, e.Heap, want)
		}
	}
}

func TestRunsTellHowEachProcessEnded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.htap")
	writer := func(pid int) *snapshot.Writer { return snapshot.NewWriter(path, snapshottest.Header(pid), 0) }
	at := func(n int) *snapshot.Snapshot {
		return &snapshot.Snapshot{Collection: snapshot.Collection{Time: minute(n)}}
	}
	oom := snapshot.OutOfMemory{Time: minute(3), Resource: snapshot.MetaspaceResource, Message: "Metaspace"}

	w := writer(1)
	must(t, w.WriteSnapshot(at(1)), w.WriteSnapshot(at(2)), w.WriteOutOfMemory(oom), w.WriteExit(snapshot.Exit{Time: minute(4)}), w.Close())
	w = writer(2)
	must(t, w.WriteSnapshot(at(5)), w.WriteExit(snapshot.Exit{Time: minute(6), Detached: true}), w.Close())
	w = writer(2) // attached again, and then killed
	must(t, w.WriteSnapshot(at(7)), w.Close())
	w = writer(3)
	defer w.Close()
	must(t, w.WriteReading(&snapshot.Reading{Time: minute(8)}))

	type outcome struct {
		pid, snapshots  int
		oom             []snapshot.OutOfMemory
		exited, running bool
		end             time.Time
	}
	h := snapshottest.Open(t, path)
	var got []outcome
	for _, r := range h.Runs() {
		got = append(got, outcome{r.Header.PID, len(r.Entries), r.OutOfMemory, r.Exit != nil, r.Running, r.End()})
	}
	want := []outcome{
		{1, 2, []snapshot.OutOfMemory{oom}, true, false, minute(4)},
		{2, 2, nil, false, false, minute(7)},
		{3, 0, nil, false, true, minute(8)},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("runs %+v, want %+v", got, want)
	}
	if run := h.RunOf(h.Entries()[2].Header); run.Number != 2 {
		t.Errorf("the third snapshot is of run %d, want 2", run.Number)
	}
	if _, err := h.Run(4); err == nil {
		t.Error("run 4 of 3 was found")
	}
}

func TestAllocationIsCountedOnce(t *testing.T) {
	var counter snapshot.AllocationCounter
	for i, step := range []struct {
		kind                 snapshot.Kind
		from, to             int
		before, after, total uint64
	}{
		{snapshot.Young, 1, 1, 100, 10, 100},
		{snapshot.Young, 1, 1, 100, 10, 100},     // the same again
		{snapshot.Young, 3, 3, 110, 20, 200},     // inside the cycle below
		{snapshot.Concurrent, 2, 4, 90, 50, 230}, // 30 more since the young one
		{snapshot.Full, 5, 5, 50, 15, 230},       // idle
		{snapshot.Walk, 6, 6, 0, 99, 230},
	} {
		c := snapshot.Collection{Kind: step.kind, Time: minute(step.to), Duration: minute(step.to).Sub(minute(step.from)), UsedBefore: step.before, UsedAfter: step.after}
		if got := counter.Add(c); got != step.total {
			t.Errorf("after collection %d: %d, want %d", i, got, step.total)
		}
	}
}
