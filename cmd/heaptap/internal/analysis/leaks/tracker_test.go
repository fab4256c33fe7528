package leaks_test

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestTrackerJudgesAGrowingHistory(t *testing.T) {
	const snapshots, never = 600, 0
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		objects     func(i int) int
		healthyFrom int // counted in snapshots
		healthyTo   int
		leakingFrom int
	}{
		"steady leak":  {func(i int) int { return 1000 * i }, never, never, 10},
		"late leak":    {func(i int) int { return 1000 * max(i, 400) }, 1, 400, 520},
		"filled cache": {func(i int) int { return 1000 * min(i, 50) }, 120, snapshots, snapshots},
		"sawtooth":     {func(i int) int { return 10_000 * (i % 13) }, 60, snapshots, snapshots},
		"noise":        {func(int) int { return 100_000 + random.IntN(50_000) }, 20, snapshots, snapshots},
	} {
		t.Run(name, func(t *testing.T) {
			path, class := filepath.Join(t.TempDir(), "app.htap"), &snapshot.Class{Name: "a.B"}
			var history []*snapshot.Snapshot
			for i := range snapshots {
				n := uint64(1000 + c.objects(i))
				history = append(history, &snapshot.Snapshot{
					Collection: snapshot.Collection{Time: snapshottest.Start.Add(time.Duration(i) * 5 * time.Minute), Kind: snapshot.Concurrent},
					Classes:    []snapshot.ClassCount{{Class: class, Objects: n, Bytes: 64 * n}},
				})
			}
			snapshottest.Write(t, path, snapshottest.Header(1), history...)
			run := snapshottest.Open(t, path).Runs()[0]
			entries := run.Entries

			var tracker leaks.Tracker
			var wrong []int
			for i := range entries {
				run.Entries = entries[:i+1]
				found := len(tracker.Analyze(run, leaks.Options{}).Suspects) > 0
				if found && i >= c.healthyFrom && i < c.healthyTo || !found && i >= c.leakingFrom {
					wrong = append(wrong, i)
				}
			}
			if len(wrong) > 0 {
				t.Errorf("the verdict is wrong after the snapshots %v", wrong)
			}
		})
	}
}
