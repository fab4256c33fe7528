package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

const guavaJar = "/usr/share/java/guava.jar"

// runRace runs a program of testdata/races to its end, and returns the snapshots that it gave.
func runRace(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, program string, options []string, args ...string) []*snapshot.Snapshot {
	t.Helper()
	file := filepath.Join(t.TempDir(), "race.htap")
	launch := []string{jvmtest.AgentPath(t, "file="+file), "-cp", jvmtest.Compile(t, "testdata/races/"+program+".java") + ":" + guavaJar, program}
	jvm := jvmtest.Start(t, jdk, collector, slices.Concat(options, launch, args)...)
	jvm.Expect("ok")
	jvm.Finish()
	snapshots := jvmtest.Snapshots(t, file)
	if len(snapshots) == 0 {
		t.Fatalf("there is no snapshot\n%s", jvm.Stderr())
	}
	return snapshots
}

func newestWithReferences(t *testing.T, snapshots []*snapshot.Snapshot) *snapshot.Snapshot {
	t.Helper()
	for _, s := range slices.Backward(snapshots) {
		if s.Refs != snapshot.RefsOff {
			return s
		}
	}
	t.Fatal("no snapshot has references")
	return nil
}

// ZGC clears a large array between safepoints, and marks it without reading it.
func TestArraysBeingClearedAreNotRead(t *testing.T) {
	t.Parallel()
	jvmtest.EachCollector(t, []int{17, 25}, []jvmrun.Collector{jvmrun.ZGC, jvmrun.ZGCSingle}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		snapshots := runRace(t, jdk, collector, "Clearing", []string{"-Xmx256m"}, "4")
		if !slices.ContainsFunc(newestWithReferences(t, snapshots).References, func(r snapshot.Reference) bool {
			return r.From.Name == "Clearing$Kept[]" && r.Count > 90_000
		}) {
			t.Error("the elements of a large array that is ready were not read either")
		}
	})
}

// Concurrent collectors unload classes before the scan, and the application loads others meanwhile.
func TestAClassAtAnUnloadedOnesAddressIsLearnedAnew(t *testing.T) {
	t.Parallel()
	const ofEachKind = 128
	snapshots := runRace(t, jvmtest.JDK(t, 25), jvmrun.ZGC, "Reloading", []string{"-Xmx256m"}, "12")
	for i, s := range snapshots {
		for _, class := range []string{"Reloading$Linked", "Reloading$Numeric"} {
			// A cycle also marks what is replaced while it runs, so only the last has a known count.
			if got := jvmrun.HistogramOf(s)[class].Objects; i == len(snapshots)-1 && got != ofEachKind {
				t.Errorf("the last snapshot has %d of %s, want %d", got, class, ofEachKind)
			}
		}
		for _, r := range s.References {
			if r.From.Name == "Reloading$Numeric" || r.From.Name == "Reloading$Linked" && r.To.Name != "Reloading$Loader" {
				t.Errorf("snapshot %d has a reference from %s to %s", i+1, r.From.Name, r.To.Name)
			}
		}
	}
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
	const entries = 900_000
	gaveWay := 0
	for _, s := range runRace(t, jvmtest.JDK(t, 17), jvmrun.G1, "Survivors", options) {
		if s.Refs == snapshot.RefsOff || jvmrun.HistogramOf(s)["Survivors$Holder"].Objects == 0 {
			continue
		}
		i := slices.IndexFunc(s.Holdings, func(h snapshot.Holding) bool { return h.From.Name == "Survivors$Holder" })
		switch {
		case i < 0:
			t.Error("a snapshot has the holder, and no row for its queue")
		case s.Holdings[i].Truncated:
			gaveWay++
		case s.Holdings[i].Entries%entries != 0: // a dead holder can still be among the survivors
			t.Errorf("the queue has %d entries, and is not marked as cut short", s.Holdings[i].Entries)
		}
	}
	if gaveWay == 0 {
		t.Error("the queue was counted to its end in every cycle")
	}
}

func TestAGuavaCacheHoldsItsKeysAndValues(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(guavaJar); err != nil {
		testenv.Missing(t, "Debian's libguava-java")
	}
	holdings := runRace(t, jvmtest.JDK(t, 17), jvmrun.Serial, "GuavaCaches", []string{"-Xmx64m"})[0].Holdings
	for field, entries := range map[string]uint64{"one": 300, "many": 5000} {
		content := map[string]uint64{}
		for _, h := range holdings {
			if h.From.Name == "GuavaCaches" && h.Field.Name == field && h.Entries == entries {
				content[h.Content.Name] += h.Count
			}
		}
		if content["GuavaCaches$Key"] != entries || content["GuavaCaches$Value"] != entries || content["com.google.common.cache.LocalCache$Segment"] != 0 {
			t.Errorf("the rows of %s that have %d entries hold %v", field, entries, content)
		}
	}
}

func TestAMapsEntriesAreItsSize(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{8, 11, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		entries, values := map[string]uint64{}, uint64(0)
		for _, h := range newestWithReferences(t, runRace(t, jdk, jvmrun.Serial, "CountedMaps", []string{"-Xmx128m"})).Holdings {
			if h.From.Name == "CountedMaps" {
				entries[h.Field.Name] = h.Entries
			}
			if h.Field.Name == "skipList" && h.Content.Name == "CountedMaps$Value" {
				values += h.Count
			}
		}
		want := map[string]uint64{"identity": 300, "immutable": 500, "skipList": 200_000}
		if jdk.Major == 8 {
			want["skipList"]++ // it keeps no count, and its header node has a value
		}
		if !maps.Equal(entries, want) || values < 190_000 || values > 200_000 {
			t.Errorf("the maps have %v entries, and the skip list %d values", entries, values)
		}
	})
}
