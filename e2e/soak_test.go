package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	soakTime     = flag.Duration("soak", 20*time.Second, "how long each case of TestSoak runs; a quarter as long again with heap verification")
	soakTogether = flag.Bool("soak-together", true, "run the cases of TestSoak side by side")
)

var soakCases = []struct {
	major     int
	collector jvmrun.Collector
	kind      snapshot.Kind
}{
	{25, jvmrun.Serial, snapshot.Full},
	{25, jvmrun.Parallel, snapshot.Full},
	{25, jvmrun.G1, snapshot.Concurrent},
	{25, jvmrun.ZGC, snapshot.Concurrent},
	{25, jvmrun.Shenandoah, snapshot.Concurrent},
	{8, jvmrun.Parallel, snapshot.Full},
	{8, jvmrun.G1, snapshot.Concurrent},
}

func TestSoak(t *testing.T) {
	// t.Parallel would run only as many cases at once as there are cores.
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, row := range soakCases {
		cases.Go(func() {
			t.Run(fmt.Sprintf("jdk%d-%s", row.major, row.collector), func(t *testing.T) {
				c := matrix.Case{JDK: jvmtest.JDK(t, row.major), Collector: row.collector, Kind: row.kind}
				if !c.JDK.Has(c.Collector) {
					testenv.Missing(t, string(c.Collector))
				}
				soak(t, c, *soakTime)
				soak(t, c, *soakTime/4, "-XX:+UnlockDiagnosticVMOptions", "-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC", "-XX:+ShenandoahVerify")
			})
		})
		if !*soakTogether {
			cases.Wait()
		}
	}
}

// soak strains one JVM. Every snapshot must have the known counts, and the agent must not grow.
func soak(t *testing.T, c matrix.Case, duration time.Duration, options ...string) {
	options = slices.Concat(steadyRSS, []string{"-Xms128m", "-Xmx128m", "-XX:+UseStringDeduplication", "-XX:-UseGCOverheadLimit"}, options)
	// Soft references could otherwise expire between the last cycle and the histogram that it is compared with.
	options = append(options, "-XX:SoftRefLRUPolicyMSPerMB=1000000")
	jvm := jvmtest.StartStress(t, c, withAgent(t, "archive=off,alert_heap=off,alert_class=off", options...))
	// A class that meets OutOfMemoryError in its initialiser is lost for good, so each command runs once first.
	jvm.Do("grow", "ballast 50", "loaders 20", "threads 1", "litter 1", "promote 1", "spike 1", "sleep 1")
	counts, since := jvm.FreeAllGarbage()
	jvm.Send(fmt.Sprintf("strain %d promote 2;garbage 8;sleep 20|loaders 20;threads 5;litter 500;sleep 20|gc;sleep 200;spike 45;gc;sleep 200",
		duration.Milliseconds()))
	const samples = 20
	var process, own []int
	for range samples {
		time.Sleep(duration / samples)
		if jvm.Exited() {
			t.Fatal("the JVM died")
		}
		process, own = append(process, privateRSS(t, jvm.JVM)), append(own, agentKB(t, jvm.PID)>>10)
	}
	jvm.Expect("ok")
	jvm.FreeAllGarbage()
	jvm.Collect() // so every earlier snapshot is on disk
	checked := jvm.RequireKnown(counts, since)
	jvm.Check()
	jvm.Finish()
	t.Logf("%v: exact snapshots %v, RSS in MB %v, of which the agent's %v", duration, checked, process, own)
	if len(checked) == 0 {
		t.Error("no snapshot came")
	}
	const most, warmUp = 24, time.Minute
	if slices.Max(own) > most {
		t.Errorf("the agent took %d MB", slices.Max(own))
	}
	if duration/4 < warmUp {
		return // HotSpot's tables and the file's dictionaries are still filling
	}
	// The whole process covers what the agent takes from malloc, and grows without the agent too.
	const ownAllowance, processAllowance = 4, 16
	if troughGrowth(own) > ownAllowance || troughGrowth(process) > processAllowance {
		t.Errorf("the agent grew by %d MB, and the process by %d MB", troughGrowth(own), troughGrowth(process))
	}
}

// This soak goes by work and not by the clock, so that it is short and still can see a leak: of a
// kilobyte for each snapshot, or of a hundred bytes for each class that has come and gone.
func TestMemoryStaysFlatOverManySnapshots(t *testing.T) {
	t.Parallel()
	const rounds, snapshotsInARound, allowanceKB = 20, 60, 640
	c := matrix.Case{JDK: jvmtest.JDK(t, 25), Collector: jvmrun.Serial, Kind: snapshot.Full}
	jvm := jvmtest.StartStress(t, c, withAgent(t, "max_size=1m", "-Xms32m", "-Xmx32m", "-XX:TieredStopAtLevel=1"))
	var own []int
	for range rounds {
		for range snapshotsInARound {
			jvm.Do("loaders 10", "gc")
		}
		jvm.Collect() // so every earlier snapshot is on disk
		own = append(own, agentKB(t, jvm.PID))
	}
	jvm.Finish()
	t.Logf("the agent's memory in kB: %v", own)
	if troughGrowth(own) > allowanceKB {
		t.Errorf("the agent grew by %d kB: %v", troughGrowth(own), own)
	}
}

// troughGrowth compares the last quarter of a series with the second. Memory rises and falls with
// the JVM's collections and with Go's, so it goes by their lowest points.
func troughGrowth(rss []int) int {
	n := len(rss)
	return slices.Min(rss[n*3/4:]) - slices.Min(rss[n/4:n/2])
}

var mappingPattern = regexp.MustCompile(`(?ms)^([0-9a-f]+)-.*?^Anonymous: +(\d+) kB.*?^VmFlags:(.*?)$`)

// agentKB is the memory of Go's heap and of the engine's tables, in kB. The first has a fixed
// place, and only the second is mapped both without huge pages and without reserving swap.
func agentKB(t *testing.T, pid int) int {
	t.Helper()
	goHeap := map[string]uint64{"amd64": 0xc0, "arm64": 0x40}[runtime.GOARCH]
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	if err != nil {
		t.Fatal(err)
	}
	kB := 0
	for _, mapping := range mappingPattern.FindAllStringSubmatch(string(smaps), -1) {
		start, _ := strconv.ParseUint(mapping[1], 16, 64)
		size, _ := strconv.Atoi(mapping[2])
		if flags := mapping[3]; start>>32 == goHeap || strings.Contains(flags, " nh") && strings.Contains(flags, " nr") {
			kB += size
		}
	}
	if kB == 0 {
		t.Fatal("no mapping is the agent's")
	}
	return kB
}
