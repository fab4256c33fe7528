package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

func TestWalk(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.G1, jvmrun.ZGC}
	jvmtest.EachCollector(t, []int{8, 11, 17, 21, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		jvm := start(t, java(t, jdk, append(jdk.Flags(collector), "-Xmx256m", "-Xcheck:jni", agentWith(t, "engine=walk"))...))
		jvm.Ask("hold 1000")
		jvm.Ask("gc")
		if reply := jvm.request(control.Snapshot, ""); reply.Snapshots != 1 || !strings.Contains(reply.Notice, "stopped the application") {
			t.Fatalf("reply %+v", reply)
		}
		want := jvm.Histogram()
		jvm.Finish()
		jvm.requireQuiet()
		requireMessages(t, jvm.Stderr())

		s := jvmtest.Snapshots(t, jvm.path(historyFile))[0]
		got := jvmrun.Histogram{}
		for _, row := range s.Classes {
			got.Add(row.Class.Name, jvmrun.Count{Objects: row.Objects, Bytes: row.Bytes})
		}
		for _, class := range []string{"Subject$Holder", "Subject$Item", "Subject$Item[]"} {
			if got[class] != want[class] || got[class].Objects < 1000 {
				t.Errorf("%s: got %v, the JVM counts %v", class, got[class], want[class])
			}
		}
		requireReferences(t, s)
	})
}

func requireReferences(t *testing.T, s *snapshot.Snapshot) {
	t.Helper()
	type edge struct {
		from, field string
		kind        snapshot.FieldKind
	}
	got := map[edge]uint64{}
	for _, r := range s.References {
		if r.To.Name == "Subject$Item" {
			got[edge{r.From.Name, r.Field.Owner + "." + r.Field.Name, r.Field.Kind}] += r.Count
		}
	}
	want := map[edge]uint64{
		{"Subject$Holder", "Subject$Holder.own", snapshot.InstanceField}:                           1000,
		{"Subject$Holder", "Subject$Base.inherited", snapshot.InstanceField}:                       1000,
		{"Subject$Holder", "Subject$Holder.shared", snapshot.StaticField}:                          1,
		{"Subject$Base", "Subject$Base.baseStatic", snapshot.StaticField}:                          1,
		{"Subject$Item[]", ".", snapshot.ArrayElement}:                                             2000,
		{"java.lang.ref.WeakReference", "java.lang.ref.Reference.referent", snapshot.WeakReferent}: 1000,
		{"java.lang.ref.SoftReference", "java.lang.ref.Reference.referent", snapshot.SoftReferent}: 1000,
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("references to Item:\ngot  %v\nwant %v", got, want)
	}
}
