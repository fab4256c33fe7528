package e2e

import (
	"regexp"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	youngPause = regexp.MustCompile(`Pause Young|\[GC \(Allocation Failure\)|\[GC pause`)
	fullPause  = regexp.MustCompile(`Pause Full|\[Full GC`)
)

// The JVM's own log says which collections there were.
func TestEveryCollectionHasARecord(t *testing.T) {
	t.Parallel()
	const heap, young = 256 << 20, 32 << 20
	jvmtest.EachCase(t, longTermJDKs, []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1}, func(t *testing.T, c matrix.Case) {
		if c.Kind != snapshot.Full {
			t.Skip("the same young collections as in the full case")
		}
		started := time.Now().Truncate(time.Millisecond)
		jvm := jvmtest.StartStress(t, c, withAgent(t, "", append(gcLog(c.JDK), "-Xms256m", "-Xmx256m", "-Xmn32m", "-XX:-ScavengeBeforeFullGC")...))
		jvm.Do("garbage 300", "gc", "garbage 300", "gc", "garbage 100")
		jvm.Finish()
		log := readGCLog(t, jvm.JVM)

		history := jvmtest.History(t, jvm.File)
		var light []snapshot.Collection
		history.Collections(snapshot.Cursor{}, func(_ *snapshot.Header, c snapshot.Collection) { light = append(light, c) })
		if want := len(youngPause.FindAllString(log, -1)); len(light) != want || want < 10 {
			t.Errorf("%d light records, and the log has %d young collections", len(light), want)
		}
		for _, gc := range light {
			freed := int64(gc.UsedBefore) - int64(gc.UsedAfter)
			if gc.Kind != snapshot.Young || gc.Cause != "Allocation Failure" && gc.Cause != "G1 Evacuation Pause" ||
				gc.Duration <= 0 || gc.Duration > time.Since(started) || gc.Time.Before(started) || gc.Time.After(time.Now()) ||
				freed < young/3 || freed > young || gc.Committed > heap || gc.Committed < heap-young {
				t.Fatalf("not a young collection of this run: %+v", gc)
			}
		}
		if want := len(fullPause.FindAllString(log, -1)); len(history.Entries()) != want || want != 2 {
			t.Errorf("%d snapshots, and the log has %d full collections", len(history.Entries()), want)
		}
		for _, e := range history.Entries() {
			if e.Kind != snapshot.Full || e.Cause != "System.gc()" || e.Duration <= 0 || e.UsedAfter < e.Bytes || e.UsedBefore < e.Bytes {
				t.Errorf("not a System.gc() that left %d bytes: %+v", e.Bytes, e.Collection)
			}
		}
	})
}
