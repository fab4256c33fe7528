package e2e

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/jvmrun"
	"github.com/heaptap/heaptap/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/matrix"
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
					jvmtest.Missing(t, string(c.Collector))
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

// soak strains one JVM. Every snapshot must have the known counts, and the process must not grow.
func soak(t *testing.T, c matrix.Case, duration time.Duration, options ...string) {
	options = slices.Concat(steadyRSS, []string{"-Xms128m", "-Xmx128m", "-XX:+UseStringDeduplication", "-XX:-UseGCOverheadLimit"}, options)
	jvm := jvmtest.StartStress(t, c, withAgent(t, "archive=off,alert_heap=off,alert_class=off", options...))
	// A class that meets OutOfMemoryError in its initialiser is lost for good, so each command runs once first.
	jvm.Do("grow", "ballast 50", "loaders 20", "threads 1", "litter 1", "promote 1", "spike 1", "sleep 1")
	counts, since := jvm.Settle()
	jvm.Send(fmt.Sprintf("strain %d promote 2;garbage 8;sleep 20|loaders 20;threads 5;litter 500;sleep 20|gc;sleep 200;spike 45;gc;sleep 200",
		duration.Milliseconds()))
	const samples = 20
	var rss []int
	for range samples {
		time.Sleep(duration / samples)
		if jvm.Exited() {
			t.Fatal("the JVM died")
		}
		rss = append(rss, privateRSS(t, jvm.JVM))
	}
	jvm.Expect("ok")
	jvm.Settle()
	jvm.Collect() // so every earlier snapshot is on disk
	checked := jvm.RequireKnown(counts, since)
	jvm.Check()
	jvm.Finish()
	t.Logf("%v: exact snapshots %v, RSS in MB %v", duration, checked, rss)
	if len(checked) == 0 {
		t.Error("no snapshot came")
	}
	// Metaspace rises and falls with the collections, so the troughs are compared.
	const allowance = 16
	if grown := slices.Min(rss[samples*3/4:]) - slices.Min(rss[samples/4:samples/2]); grown > allowance {
		t.Errorf("RSS grew by %d MB", grown)
	}
}
