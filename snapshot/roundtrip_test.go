package snapshot_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/heaptap/heaptap/internal/snapshottest"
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
	if got := h.Windows(); !reflect.DeepEqual(got, want.Windows) {
		t.Errorf("windows are %+v, want %+v", got, want.Windows)
	}
	if h.Verify(); len(h.Damage()) > 0 {
		t.Error(h.Damage())
	}
}
