package jvmtest

import (
	"context"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// Jcmd runs a diagnostic command in the JVM.
func (j *JVM) Jcmd(command string) string {
	j.t.Helper()
	return patiently(j.t, func(ctx context.Context) (string, error) { return j.Process.Jcmd(ctx, command) })
}

// Histogram is the JVM's own count of its live objects. Most collectors run a full GC for it.
func (j *JVM) Histogram() jvmrun.Histogram {
	j.t.Helper()
	return patiently(j.t, j.Process.Histogram)
}

// History opens a snapshot file until the test ends.
func History(t testing.TB, file string) *snapshot.History {
	t.Helper()
	history, err := snapshot.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = history.Close() })
	return history
}

// Snapshots reads all of every snapshot in a file.
func Snapshots(t testing.TB, file string) []*snapshot.Snapshot {
	t.Helper()
	var snapshots []*snapshot.Snapshot
	for _, entry := range History(t, file).Entries() {
		s, err := entry.Load(snapshot.AllParts)
		if err != nil {
			t.Fatal(err)
		}
		snapshots = append(snapshots, s)
	}
	return snapshots
}
