package agent_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// The JVM says how many arrays fill its heap, by running out. Half as many must fill half of it.
func TestFullnessFollowsTheOutOfMemoryError(t *testing.T) {
	const small, thirdOfARegion, justOverARegion = 100, 350_000, 1 << 20
	sizes := map[jvmrun.Collector][]int{
		jvmrun.Serial:     {justOverARegion},
		jvmrun.Parallel:   {small},
		jvmrun.G1:         {thirdOfARegion, justOverARegion},
		jvmrun.ZGC:        {justOverARegion},
		jvmrun.Shenandoah: {thirdOfARegion},
	}
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCollector(t, []int{8, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		for _, size := range sizes[collector] {
			agent := agentWith(t, "alert_class=off", "archive=off", "refs=off")
			jvm := start(t, java(t, jdk, append(jdk.Flags(collector), "-Xmx128m", agent)...))
			most, err := strconv.Atoi(strings.TrimSpace(jvm.Ask(fmt.Sprint("leak ", size, math.MaxInt32))))
			if err != nil {
				t.Fatal(err)
			}
			jvm.Ask(fmt.Sprint("leak ", size, most/2))
			jvm.request(control.Snapshot, "")
			jvm.Finish()

			var fullest, last float64
			for _, entry := range jvmtest.History(t, jvm.path(historyFile)).Entries() {
				last = entry.Heap.Fullness()
				fullest = max(fullest, last)
			}
			if fullest < 0.95 || math.Abs(last-0.5) > 0.08 {
				t.Errorf("arrays of %d bytes: the heap was %.2f full with %d of them, and %.2f with half", size, fullest, most, last)
			}
			if !strings.Contains(jvm.Stderr(), "alert: live objects take") {
				t.Errorf("arrays of %d bytes raised no heap alert", size)
			}
		}
	})
}
