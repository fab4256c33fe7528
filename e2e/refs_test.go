package e2e

import (
	"cmp"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// knownGraph is what KnownGraph.java builds.
var knownGraph = map[string]uint64{
	".branches Branch[]":       1,
	".special Special":         1,
	"Branch[]. Branch":         100_000,
	"Branch.always Leaf":       99_900,
	"Branch.always Special":    100,
	"Branch.sometimes Leaf":    33_300,
	"Branch.sometimes Special": 34,
	"Branch.sibling Branch":    50_000,
	"Branch.inherited Weak":    10_000,
	"Branch.inherited Soft":    10_000,
	"Weak.referent Leaf weak":  10_000,
	"Soft.referent Leaf soft":  10_000,
}

func TestExactReferencesEqualAKnownGraph(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/leaks")
	check := func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, engine string) {
		file := filepath.Join(t.TempDir(), "graph.htap")
		jvm := jvmtest.Start(t, jdk, collector, "-Xms256m", jvmtest.AgentPath(t, "file="+file, "refs=exact", "engine="+engine), "-cp", classes, "corpus.KnownGraph")
		jvm.Expect("ready")
		jvmtest.Heaptap(t, "snapshot", strconv.Itoa(jvm.PID))
		jvm.Finish()
		snapshots := jvmtest.Snapshots(t, file)
		got, short := map[string]uint64{}, strings.NewReplacer("corpus.KnownGraph$", "", "corpus.KnownGraph", "")
		for _, r := range snapshots[len(snapshots)-1].References {
			if strings.HasPrefix(r.From.Name, "corpus.") && strings.HasPrefix(r.To.Name, "corpus.") {
				strength := map[snapshot.FieldKind]string{snapshot.WeakReferent: " weak", snapshot.SoftReferent: " soft"}[r.Field.Kind]
				got[short.Replace(r.From.Name+"."+r.Field.Name+" "+r.To.Name+strength)] += r.Count
				if r.Samples != 0 {
					t.Errorf("%s.%s is an estimate", r.From.Name, r.Field.Name)
				}
			}
		}
		if !maps.Equal(got, knownGraph) {
			t.Errorf("got  %v\nwant %v", got, knownGraph)
		}
	}
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCollector(t, []int{8, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		check(t, jdk, collector, "hook")
	})
	t.Run("walk", func(t *testing.T) {
		jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) { check(t, jdk, jvmrun.G1, "walk") })
	})
}

func TestLeakIsFoundAfterOutOfMemoryError(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/leaks")
	jvmtest.EachCollector(t, []int{21}, []jvmrun.Collector{jvmrun.Parallel, jvmrun.G1}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		file := filepath.Join(cmp.Or(*corpusFolder, t.TempDir()), "full-"+string(collector)+".htap")
		jvm := jvmtest.Start(t, jdk, collector, "-Xmx64m", "-XX:+ExitOnOutOfMemoryError", jvmtest.AgentPath(t, "file="+file), "-cp", classes, "corpus.UntilFull")
		if status := jvm.Wait(); status != 3 {
			t.Fatalf("the JVM exited with status %d", status)
		}
		first, _, _ := strings.Cut(jvmtest.Heaptap(t, "leaks", file), "\n2. ")
		if !strings.Contains(first, "static corpus.UntilFull.orders") {
			t.Errorf("got\n%s\n%s", first, jvmtest.Heaptap(t, "list", file))
		}
	})
}
