package e2e

import (
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/snapshot"
)

func TestNothingIsLostBySkippingReferences(t *testing.T) {
	t.Parallel()
	c := matrix.Case{JDK: jvmtest.Newest(t), Collector: jvmrun.Serial, Kind: snapshot.Full}
	jvm := jvmtest.StartStress(t, c, withAgent(t, "", "-Dobjects=1000"))
	jvm.Do("sprout")
	// The references are then as old as they get.
	skipAllThatMayBe := func(before ...string) {
		for i, skipped := 0, 0; skipped < snapshot.ReferencePeriod-1; i++ {
			if i == 100 {
				t.Fatal("the collections do not skip references")
			}
			jvm.Do(before...)
			if skipped++; jvm.Collect().Refs != snapshot.RefsOff {
				skipped = 0
			}
		}
	}

	skipAllThatMayBe()
	if out := jvmtest.Heaptap(t, "refs", jvm.File, "Workload$Batch"); !strings.Contains(out, "held") {
		t.Errorf("refs did not find the newest references:\n%s", out)
	}
	jvmtest.Heaptap(t, "snapshot", pidOf(jvm.JVM))
	if entries := jvmtest.History(t, jvm.File).Entries(); entries[len(entries)-1].Refs == snapshot.RefsOff {
		t.Error("a snapshot that was asked for has no references")
	}

	skipAllThatMayBe()
	for range 6 {
		jvm.Do("sprout")
		jvm.Collect()
	}
	if out := jvmtest.Heaptap(t, "leaks", jvm.File); !strings.Contains(out, "Workload.batches") {
		t.Errorf("six snapshots of a new leak did not name its holder:\n%s", out)
	}
	skipAllThatMayBe("leak 1000")
	if out := jvmtest.Heaptap(t, "leaks", jvm.File); !strings.Contains(out, "Stress.kept") {
		t.Errorf("the holder was lost with the newest snapshots' references:\n%s", out)
	}
}
