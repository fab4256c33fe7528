// Package snapshottest makes histories for tests and benchmarks: from given snapshots, a small
// Sample with every kind of value, and synthetic ones of any size.
package snapshottest

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// Start is when the made-up processes started.
var Start = time.Unix(1_767_225_600, 0)

// Header returns the header of a made-up process.
func Header(pid int) snapshot.Header {
	return snapshot.Header{
		PID: pid, Started: Start, Host: "shop-1", Main: "com.shop.Main", JVM: "OpenJDK 64-Bit Server VM",
		Version: "21.0.4+7", Collector: "G1", MaxHeap: 4 << 30, Agent: "test",
	}
}

// Write appends one process's snapshots to the file at path.
func Write(t testing.TB, path string, header snapshot.Header, snapshots ...*snapshot.Snapshot) {
	t.Helper()
	w := snapshot.NewWriter(path, header, 0)
	for _, s := range snapshots {
		must(t, w.WriteSnapshot(s))
	}
	must(t, w.Close())
}

// File writes the snapshots to a temporary file and returns its path.
func File(t testing.TB, snapshots ...*snapshot.Snapshot) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.htap")
	Write(t, path, Header(1), snapshots...)
	return path
}

// Open opens a history until the end of the test.
func Open(t testing.TB, path string) *snapshot.History {
	t.Helper()
	h, err := snapshot.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

// Equal fails the test unless two snapshots have the same values, in any order of rows.
func Equal(t testing.TB, got, want *snapshot.Snapshot) {
	t.Helper()
	gotLines, wantLines := describe(got), describe(want)
	if len(gotLines) != len(wantLines) {
		t.Fatalf("the snapshot has %d rows, want %d", len(gotLines)-1, len(wantLines)-1)
	}
	for i := range gotLines {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("the snapshot has\n%s\nwant\n%s", gotLines[i], wantLines[i])
		}
	}
}

func describe(s *snapshot.Snapshot) []string {
	class := func(c *snapshot.Class) []any { return []any{c.Name, c.Loader, c.LoaderID, c.JDK, c.Module} }
	lines := []string{fmt.Sprintf("%+v %v %+v %+v %+v", s.Collection, s.Refs, s.Sites, s.Process, s.Agent)}
	for _, r := range s.Classes {
		lines = append(lines, fmt.Sprintln("class", class(r.Class), r.Objects, r.Bytes))
	}
	for _, r := range s.References {
		lines = append(lines, fmt.Sprintln("reference", class(r.From), *r.Field, class(r.To), r.Count, r.Bytes, r.Samples))
	}
	for _, r := range s.Holdings {
		lines = append(lines, fmt.Sprintln("holding", class(r.From), *r.Field, class(r.Container), class(r.Content), r.Entries, r.Count, r.Bytes, r.Truncated))
	}
	slices.Sort(lines)
	return lines
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
