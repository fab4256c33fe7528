package e2e

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// runRace runs a program of testdata/races to its end, and returns the snapshots that it gave.
func runRace(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, program string, options []string, args ...string) []*snapshot.Snapshot {
	t.Helper()
	file := filepath.Join(t.TempDir(), "race.htap")
	launch := []string{jvmtest.AgentPath(t, "file="+file), "-cp", jvmtest.Compile(t, "testdata/races/"+program+".java"), program}
	jvm := jvmtest.Start(t, jdk, collector, slices.Concat(options, launch, args)...)
	jvm.Expect("ok")
	jvm.Finish()
	snapshots := jvmtest.Snapshots(t, file)
	if len(snapshots) == 0 {
		t.Fatalf("there is no snapshot\n%s", jvm.Stderr())
	}
	return snapshots
}

// ZGC clears a large array between safepoints, and marks it without reading it.
func TestArraysBeingClearedAreNotRead(t *testing.T) {
	t.Parallel()
	jvmtest.EachCollector(t, []int{17, 25}, []jvmrun.Collector{jvmrun.ZGC, jvmrun.ZGCSingle}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		snapshots := runRace(t, jdk, collector, "Clearing", []string{"-Xmx256m"}, "4")
		if !slices.ContainsFunc(snapshots[len(snapshots)-1].References, func(r snapshot.Reference) bool {
			return r.From.Name == "Clearing$Kept[]" && r.Count > 90_000
		}) {
			t.Error("the elements of a large array that is ready were not read either")
		}
	})
}

// Concurrent collectors unload classes before the walk, and the application loads others meanwhile.
func TestAClassAtAnUnloadedOnesAddressIsLearnedAnew(t *testing.T) {
	t.Parallel()
	runRace(t, jvmtest.JDK(t, 25), jvmrun.ZGC, "Reloading", []string{"-Xmx256m"}, "12")
}

func TestAChainEndsAtAnObjectOfTheWrongClass(t *testing.T) {
	t.Parallel()
	holdings := runRace(t, jvmtest.JDK(t, 17), jvmrun.Serial, "Mistyped", []string{"-Xmx64m"})[0].Holdings
	if !slices.ContainsFunc(holdings, func(h snapshot.Holding) bool { return h.From.Name == "Mistyped" && h.Entries == 100 }) {
		t.Error("no field holds the 100 links that come before it")
	}
}

// One array's elements are drawn together, so they tell no more than one instance does.
func TestTheErrorOfElementsGoesByTheArraysSampled(t *testing.T) {
	t.Parallel()
	const arrays = 5000
	for _, r := range runRace(t, jvmtest.JDK(t, 17), jvmrun.Serial, "Rows", []string{"-Xmx64m"}, strconv.Itoa(arrays))[0].References {
		if r.From.Name == "Rows$Cell[]" && r.Samples > 0 && r.Samples < arrays {
			return
		}
	}
	t.Error("the elements were not sampled, or count as more samples than there are arrays")
}

func TestSmallMediumPagesAreWalked(t *testing.T) {
	t.Parallel()
	snapshots := runRace(t, jvmtest.JDK(t, 25), jvmrun.ZGC, "MediumPages", []string{"-Xms8m", "-Xmx2g"})
	if got := jvmrun.HistogramOf(snapshots[len(snapshots)-1])["MediumPages$Kept[]"].Objects; got != 20 {
		t.Errorf("the last snapshot has %d of the 20 arrays", got)
	}
}

// A young pause waits until the survivors have been scanned, so a long search there must give up.
func TestSearchesFromSurvivorsGiveWayToAPause(t *testing.T) {
	t.Parallel()
	options := []string{"-XX:+ExplicitGCInvokesConcurrent", "-Xms128m", "-Xmx128m", "-Xmn8m"}
	for _, s := range runRace(t, jvmtest.JDK(t, 17), jvmrun.G1, "Survivors", options) {
		counted := slices.ContainsFunc(s.Holdings, func(h snapshot.Holding) bool { return h.From.Name == "Survivors$Holder" && !h.Truncated })
		if jvmrun.HistogramOf(s)["Survivors$Holder"].Objects > 0 && !counted {
			return
		}
	}
	t.Error("the queue was counted to its end in every cycle")
}
