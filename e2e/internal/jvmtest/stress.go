package jvmtest

import (
	"context"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/snapshot"
)

// EachCase runs a subtest, such as "jdk17/G1-full", for each of the matrix's cases.
func EachCase(t *testing.T, versions []int, collectors []jvmrun.Collector, test func(*testing.T, matrix.Case)) {
	t.Helper()
	EachJDK(t, versions, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, c := range matrix.Cases(jdk, collectors) {
			t.Run(c.Name(), func(t *testing.T) { test(t, c) })
		}
	})
}

// Stress is a JVM that runs testdata/stress: the matrix's workload, with commands that strain the collector.
type Stress struct {
	*JVM
	File string // where the agent writes

	trial *matrix.Trial
}

// StartStress starts the workload and waits until it is ready. The agent runs if setup names a library.
func StartStress(t testing.TB, c matrix.Case, setup matrix.Setup) *Stress {
	t.Helper()
	setup.Main, setup.ClassPath = "Stress", Compile(t, "internal/jvm/matrix/workload", "testdata/stress")
	trial, err := c.Start(t.TempDir(), setup)
	if err != nil {
		t.Fatal(err)
	}
	s := &Stress{adopt(t, trial.Process), trial.File, trial}
	patiently(t, func(ctx context.Context) (any, error) { return nil, trial.Ready(ctx) })
	return s
}

// Do has the workload carry out commands.
func (s *Stress) Do(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		s.Ask(command)
	}
}

// Check carries out commands and collects. The snapshot must equal the JVM's histogram and the known counts.
func (s *Stress) Check(commands ...string) {
	s.t.Helper()
	RequireNone(s.t, patiently(s.t, func(ctx context.Context) ([]matrix.Difference, error) { return s.trial.Check(ctx, commands...) }))
}

// Collect calls System.gc() and returns its snapshot.
func (s *Stress) Collect() *snapshot.Snapshot {
	s.t.Helper()
	since := time.Now()
	s.Ask("gc")
	return patiently(s.t, func(ctx context.Context) (*snapshot.Snapshot, error) {
		return matrix.Await(ctx, s.File, since, func(snapshot.Collection) bool { return true })
	})
}

// FreeAllGarbage collects until no garbage of the workload's classes is left, and returns their counts.
// From then on, every snapshot must have these.
func (s *Stress) FreeAllGarbage() (counts string, since time.Time) {
	s.t.Helper()
	s.Do(matrix.FreeAllGarbage...)
	since = time.Now()
	s.Do("sleep 2") // the file rounds times down
	return s.Ask("counts"), since
}

// RequireKnown checks every snapshot after since against the counts, and returns how many of each kind it saw.
func (s *Stress) RequireKnown(counts string, since time.Time) map[snapshot.Kind]int {
	s.t.Helper()
	checked := map[snapshot.Kind]int{}
	for entry, snap := range History(s.t, s.File).Snapshots(snapshot.Classes) {
		if snap.Time.Add(-snap.Duration).Before(since) {
			continue
		}
		differences, err := matrix.CompareKnown(counts, jvmrun.HistogramOf(snap))
		if err != nil {
			s.t.Fatal(err)
		}
		if len(differences) > 0 {
			s.t.Logf("in snapshot %d (%s, %s):", entry.Index, snap.Kind, snap.Cause)
			RequireNone(s.t, differences)
		}
		checked[snap.Kind]++
	}
	return checked
}

// RequireSameGC takes the JVM's histogram, which the snapshot of that full GC must equal, and returns the snapshot.
func (j *JVM) RequireSameGC(file string) *snapshot.Snapshot {
	j.t.Helper()
	return patiently(j.t, func(ctx context.Context) (*snapshot.Snapshot, error) {
		want, s, err := matrix.SameGC(ctx, j.Process, file)
		if err == nil {
			RequireNone(j.t, matrix.CompareSameGC(want, jvmrun.HistogramOf(s)))
		}
		return s, err
	})
}

// RequireNone ends the test if there are differences.
func RequireNone(t testing.TB, differences []matrix.Difference) {
	t.Helper()
	if len(differences) > 0 {
		t.Fatal(matrix.Result{Reason: "the snapshot differs", Differences: differences}.Report())
	}
}
