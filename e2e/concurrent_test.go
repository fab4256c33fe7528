package e2e

import (
	"flag"
	"math"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	evacuationFailed = regexp.MustCompile(`(?i)to-space exhausted|evacuation failure`)
	mixedPause       = regexp.MustCompile(`(?i)\(mixed\)|Pause Mixed`)
	stall            = regexp.MustCompile(`Pause Full|\[Full GC|Allocation Stall|Pause Degenerated`)
)

func eachConcurrent(t *testing.T, versions []int, test func(*testing.T, matrix.Case)) {
	t.Helper()
	eachHookable(t, versions, concurrentGCs, func(t *testing.T, c matrix.Case) {
		if c.Kind != snapshot.Concurrent {
			t.Skip("not a concurrent cycle")
		}
		test(t, c)
	})
}

func TestRetainedSetStaysExactUnderAllocation(t *testing.T) {
	t.Parallel()
	const cycles = 50
	eachConcurrent(t, longTermJDKs, func(t *testing.T, c matrix.Case) {
		// G1 gets a heap so tight that evacuation fails. The others would stall in it, and then scans are given up.
		options, ballast, rest := gcLog(c.JDK), "ballast 8", "sleep 10"
		if c.Collector == jvmrun.G1 {
			options = append(options, "-Xms192m", "-Xmx192m", "-XX:G1ReservePercent=0", "-XX:G1HeapWastePercent=0")
			ballast, rest = "ballast 25", "sleep 1"
		}
		jvm := jvmtest.StartStress(t, c, withAgent(t, "archive=off", options...))
		jvm.Do("grow", ballast)
		counts, since := jvm.FreeAllGarbage()
		jvm.Collect()
		history := jvmtest.History(t, jvm.File)
		jvm.Do("repeat promote 2;garbage 4;"+rest, "repeat gc;sleep 20")
		concurrentSnapshots := func() int {
			if _, err := history.Refresh(); err != nil {
				t.Fatal(err)
			}
			return len(slices.DeleteFunc(slices.Clone(history.Entries()), func(e *snapshot.Entry) bool {
				return e.Kind != snapshot.Concurrent || e.Time.Before(since)
			}))
		}
		// The deadline is for each snapshot, so that a busy machine only takes longer.
		for round, taken, lastTaken := 0, 0, time.Now(); taken < cycles; round++ {
			if now := concurrentSnapshots(); now > taken {
				taken, lastTaken = now, time.Now()
			} else if time.Since(lastTaken) > testenv.Patience {
				t.Fatalf("only %d cycles gave a snapshot", taken)
			}
			jvm.Do("sleep 200")
			if round%5 == 1 && c.Collector == jvmrun.G1 {
				jvm.Do("spike 60")
			}
		}
		jvm.Do("stop")
		jvm.Finish()
		checked := jvm.RequireKnown(counts, since)
		log := readGCLog(t, jvm.JVM)
		failures, mixed := len(evacuationFailed.FindAllString(log, -1)), len(mixedPause.FindAllString(log, -1))
		t.Logf("exact snapshots: %v; %d evacuation failures, %d mixed collections", checked, failures, mixed)
		if c.Collector == jvmrun.G1 && (failures == 0 || mixed == 0) {
			t.Error("the load was too light to prove anything")
		}
	})
}

// stalling fills most of the heap, and then allocates faster than ZGC can free.
var stalling = []string{"ballast 65", "repeat promote 1;garbage 8"}

func TestZGCGivesSnapshotsWhileThreadsStall(t *testing.T) {
	t.Parallel()
	jvmtest.EachCase(t, []int{17, 25}, []jvmrun.Collector{jvmrun.ZGC, jvmrun.ZGCSingle}, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, "interval=1s,archive=off,graph=off", gcLog(c.JDK)...))
		jvm.Do("grow")
		counts, since := jvm.FreeAllGarbage()
		jvm.Do(stalling...)
		testenv.Eventually(t, "a stall", func() bool { return stall.MatchString(readGCLog(t, jvm.JVM)) })
		snapshots := func() int { return len(jvmtest.History(t, jvm.File).Entries()) }
		before := snapshots()
		testenv.Eventually(t, "three snapshots by the interval", func() bool { return snapshots() >= before+3 })
		jvmtest.Heaptap(t, "set", pidOf(jvm.JVM), "interval=off")
		jvmtest.Heaptap(t, "snapshot", pidOf(jvm.JVM))
		jvm.Do("stop")
		jvm.Finish()
		jvm.RequireKnown(counts, since)
	})
}

var harmlessRounds = flag.Int("harmless", 0, "rounds of TestNoMoreStallsThanWithoutTheAgent, which needs an idle machine")

// The count of stalls depends on timing, so this is a measurement that `make harmless` asks for.
func TestNoMoreStallsThanWithoutTheAgent(t *testing.T) {
	if *harmlessRounds == 0 {
		t.Skip("run `make harmless`")
	}
	eachConcurrent(t, longTermJDKs, func(t *testing.T, c matrix.Case) {
		var stalls [2][]int
		var snapshots []int
		ballast := "ballast 85"
		switch c.Collector { // with more, ZGC runs out of memory even without the agent
		case jvmrun.ZGC:
			ballast = "ballast 75"
		case jvmrun.ZGCSingle:
			ballast = "ballast 60"
		default:
		}
		for round := range 2 * *harmlessRounds {
			setup := withAgent(t, "alert_heap=off,alert_class=off", append(gcLog(c.JDK), "-XX:MaxTenuringThreshold=15")...)
			if round%2 == 0 {
				setup.Library = ""
			}
			jvm := jvmtest.StartStress(t, c, setup)
			jvm.Do(ballast, "gc")
			before := len(readGCLog(t, jvm.JVM))
			for range 100 {
				jvm.Do("promote 2", "garbage 2", "sleep 5")
			}
			jvm.Finish()
			if setup.Library != "" {
				snapshots = append(snapshots, len(jvmtest.History(t, jvm.File).Entries()))
			}
			stalls[round%2] = append(stalls[round%2], len(stall.FindAllString(readGCLog(t, jvm.JVM)[before:], -1)))
		}
		t.Logf("full GCs and stalls without the agent %v, with it %v, for %v snapshots", stalls[0], stalls[1], snapshots)
		// Stalls come at random, so two counts of the same rate differ by about the root of their sum.
		without, with := sum(stalls[0]), sum(stalls[1])
		if with-without > 2*math.Sqrt(with+without) {
			t.Errorf("%.0f stalls with the agent, and %.0f without", with, without)
		}
	})
}

func sum(counts []int) (total float64) {
	for _, count := range counts {
		total += float64(count)
	}
	return total
}
