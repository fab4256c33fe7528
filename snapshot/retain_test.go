package snapshot_test

import (
	"os"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestARetainedEntryNeedsNoFile(t *testing.T) {
	want := snapshottest.NewSample().Snapshots[0]
	path := snapshottest.File(t, want)
	h := snapshottest.Open(t, path)
	entry := h.Entries()[0]
	kept := entry.Retain()
	if _, err := kept.Load(snapshot.AllParts); err != nil { // reads the names
		t.Fatal(err)
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if h.ForgetNames(); len(h.StableNames()) != 1 {
		t.Errorf("it still has the names %q", h.StableNames())
	}
	got, err := kept.Load(snapshot.AllParts)
	if err != nil {
		t.Fatal(err)
	}
	snapshottest.Equal(t, got, want)
	if _, err := entry.Retain().Load(snapshot.AllParts); err == nil {
		t.Error("an entry that was retained too late has loaded")
	}
}
