package control

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var allJDKs = flag.Bool("all-jdks", false, "run each collector on every long-term JDK, and not only on the oldest and the newest")

var (
	stopTheWorld = []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel}
	harmless     = []jvmrun.Collector{jvmrun.G1, jvmrun.ZGC, jvmrun.ZGCSingle} // a requested cycle keeps soft references
	shenandoah   = []jvmrun.Collector{jvmrun.Shenandoah, jvmrun.ShenandoahGen}
	hooked       = slices.Concat(stopTheWorld, harmless, shenandoah)
)

// eachCollector covers the oldest and the newest JDK on which the engine hooks each collector.
func eachCollector(t *testing.T, collectors []jvmrun.Collector, test func(*testing.T, *jvmrun.JDK, jvmrun.Collector)) {
	t.Helper()
	for _, collector := range collectors {
		versions := map[jvmrun.Collector][]int{
			jvmrun.ZGC:           {21, 25},
			jvmrun.ZGCSingle:     {17, 21},
			jvmrun.Shenandoah:    {17, 21, 25},
			jvmrun.ShenandoahGen: {25},
		}[collector]
		if versions == nil {
			versions = []int{8, 11, 17, 21, 25}
		}
		if !*allJDKs && len(versions) > 2 {
			versions = []int{versions[0], versions[len(versions)-1]}
		}
		for _, major := range versions {
			t.Run(fmt.Sprintf("%s/jdk%d", collector, major), func(t *testing.T) {
				jdk := jvmtest.JDK(t, major)
				if !jdk.Has(collector) {
					testenv.Missing(t, fmt.Sprintf("%s on JDK %d", collector, major))
				}
				test(t, jdk, collector)
			})
		}
	}
}

func (j target) awaitSnapshots(count int) {
	j.t.Helper()
	testenv.Eventually(j.t, fmt.Sprint(count, " snapshots"), func() bool { return j.status().Snapshots >= count })
}

func (j target) newestHolds(want int) {
	j.t.Helper()
	wantHeld(j.t, jvmtest.Heaptap(j.t, "histo", j.status().File, "--format", "json"), want)
}

func TestSnapshot(t *testing.T) {
	eachCollector(t, hooked, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		j := start(t, jdk, collector)
		j.heaptap("attach", "engine=hook")
		for round := 1; round <= 3; round++ {
			before := j.fullGCs()
			said := strings.Contains(j.snapshot(round*held), "full GC")
			forced := j.fullGCs() > before
			if want := slices.Contains(stopTheWorld, collector); forced != want || said != want {
				t.Fatalf("forced a full GC: %v, said so: %v, want %v", forced, said, want)
			}
			j.Ask(fmt.Sprint("hold ", held))
		}
		j.finishQuietly()
	})
}

func TestSnapshotWithoutTheAgentLeavesNothingRunning(t *testing.T) {
	j := start(t, jvmtest.Newest(t), jvmrun.G1)
	if notice := j.snapshot(held); !strings.Contains(notice, "heaptap attach") {
		t.Errorf("the notice: %q", notice)
	}
	if got := j.status(); got.Agent != "detached" {
		t.Errorf("afterwards: %+v", got)
	}
	j.finishQuietly()
	if entries, err := os.ReadDir(j.Dir); err != nil || len(entries) != 1 {
		t.Errorf("beside the GC log: %v, %v", entries, err)
	}
}

func TestIntervalIsHarmless(t *testing.T) {
	eachCollector(t, harmless, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		t.Parallel()
		// Far above both the minimum size and what is live, so G1 is free to shrink it.
		j := start(t, jdk, collector, "-Xms8m", "-XX:InitialHeapSize=200m")
		committed := j.committed()
		j.heaptap("attach", "interval=1s")
		j.awaitSnapshots(3)
		j.newestHolds(held)
		if n := j.fullGCs(); n != 0 {
			t.Errorf("%d full GCs", n)
		}
		if j.Ask("soft") != "true" {
			t.Error("a soft reference was cleared")
		}
		if collector == jvmrun.G1 && j.committed() < committed {
			t.Errorf("the heap shrank from %d to %d bytes", committed, j.committed())
		}

		j.heaptap("set", "interval=off")
		before := j.gcLog("System.gc()")
		j.Ask("gc")
		if j.gcLog("System.gc()") == before {
			t.Error("System.gc() did not collect under its own name")
		}
		if collector == jvmrun.G1 && (j.fullGCs() != 1 || j.committed() >= committed) {
			t.Errorf("System.gc() should be one full GC that shrinks the heap: %d, from %d to %d bytes", j.fullGCs(), committed, j.committed())
		}
		j.finishQuietly()
	})
}

func (j target) committed() int {
	j.t.Helper()
	size, err := strconv.Atoi(j.Ask("committed"))
	check(j.t, err)
	return size
}

func TestIntervalWorksWhereExplicitGCIsDisabled(t *testing.T) {
	jdk := jvmtest.JDK(t, 25)
	for _, collector := range []jvmrun.Collector{jvmrun.G1, jvmrun.ZGC} {
		t.Run(string(collector), func(t *testing.T) {
			t.Parallel()
			j := start(t, jdk, collector, "-XX:+DisableExplicitGC")
			j.heaptap("attach", "interval=1s")
			j.awaitSnapshots(1)
			j.Ask("gc")
			if n := j.gcLog("System.gc()", "Pause Full"); n != 0 {
				t.Errorf("%d explicit or full GCs", n)
			}
			j.finishQuietly()
		})
	}
}

// awaitIntervals returns once an agent that may collect has done so a number of times.
func awaitIntervals(t *testing.T, count int) {
	t.Helper()
	clock := start(t, jvmtest.Newest(t), jvmrun.Serial)
	clock.heaptap("attach", "interval=1s,force=on")
	clock.awaitSnapshots(count)
}

func TestIntervalIsOptInWhereItCosts(t *testing.T) {
	jdk := jvmtest.JDK(t, 25)
	var targets []target
	for _, collector := range slices.Concat(stopTheWorld, shenandoah) {
		j := start(t, jdk, collector)
		j.heaptap("attach", "interval=1s")
		targets = append(targets, j)
	}
	awaitIntervals(t, 2)
	for _, j := range targets {
		if n := j.gcLog("Pause Full", "JvmtiEnv"); n != 0 || j.Ask("soft") != "true" {
			t.Errorf("JVM %s: %d forced collections, soft reference kept: %s", j.pid, n, j.Ask("soft"))
		}
		j.heaptap("set", "force=on")
	}
	for _, j := range targets {
		j.awaitSnapshots(1)
		j.newestHolds(held)
		j.finishQuietly()
	}
}

func TestSIGQUITSnapshotIsOptIn(t *testing.T) {
	jvmtest.EachCollector(t, []int{8, 25}, []jvmrun.Collector{jvmrun.Serial, jvmrun.G1}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		j := start(t, jdk, collector, jvmtest.AgentPath(t, "file=app.htap"))
		quit := func() {
			check(t, j.Signal(syscall.SIGQUIT))
			j.Expect("Full thread dump")
		}
		// The JVM takes one signal at a time, so the second dump shows that the first is over.
		quit()
		quit()
		j.snapshot(held)
		if n := j.status().Snapshots; n != 1 {
			t.Fatalf("%d snapshots, want only the one that was asked for", n)
		}
		j.Ask("hold 1")
		j.heaptap("set", "sigquit=on")
		quit()
		j.awaitSnapshots(2)
		j.Finish()
		wantHeld(t, jvmtest.Heaptap(t, "histo", filepath.Join(j.Dir, "app.htap"), "--format", "json"), held+1)
	})
}

// A collection that began before the request may end after it, and is no answer.
func TestSnapshotIsNeverOlderThanTheRequest(t *testing.T) {
	eachCollector(t, hooked, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		j := start(t, jdk, collector, "-XX:+ExplicitGCInvokesConcurrent")
		j.heaptap("attach", "engine=hook")
		j.Ask("collect")
		for round := 1; round <= min(*rounds, 20); round++ {
			j.Ask("hold 100")
			j.snapshot(held + round*100)
		}
		j.finishQuietly()
	})
}
