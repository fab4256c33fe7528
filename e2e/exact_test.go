package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	longTermJDKs       = []int{8, 11, 17, 21, 25}
	compactingGCs      = []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel}
	concurrentGCs      = []jvmrun.Collector{jvmrun.G1, jvmrun.ZGC, jvmrun.ZGCSingle, jvmrun.Shenandoah, jvmrun.ShenandoahGen}
	hookedGCs          = slices.Concat(compactingGCs, concurrentGCs)
	parallelGC         = []jvmrun.Collector{jvmrun.Parallel}
	g1GC               = []jvmrun.Collector{jvmrun.G1}
	compressedOopGCs   = []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1, jvmrun.Shenandoah}
	promisedCompacting = []int{8, 9, 10, 11, 17, 21, 25}
)

// hookable reports whether the agent promises to hook a case.
func hookable(c matrix.Case) bool {
	left := map[jvmrun.Collector][]int{jvmrun.G1: {9, 10}, jvmrun.ZGCSingle: {11}}
	return slices.Contains(hookedGCs, c.Collector) && !slices.Contains(left[c.Collector], c.JDK.Major)
}

// eachHookable runs a subtest for each case that the agent promises to hook.
func eachHookable(t *testing.T, versions []int, collectors []jvmrun.Collector, test func(*testing.T, matrix.Case)) {
	t.Helper()
	jvmtest.EachCase(t, versions, collectors, func(t *testing.T, c matrix.Case) {
		if !hookable(c) {
			t.Skip("the agent refuses this collector")
		}
		test(t, c)
	})
}

// withAgent is a setup with the agent, its options and JVM options.
func withAgent(t *testing.T, agentOptions string, jvmOptions ...string) matrix.Setup {
	t.Helper()
	return matrix.Setup{Library: jvmtest.Agent(t), AgentOptions: agentOptions, JVMOptions: jvmOptions}
}

// gcLog returns the options that log each collection to gc.log, which readGCLog reads.
func gcLog(jdk *jvmrun.JDK) []string {
	if jdk.Major == 8 {
		return []string{"-XX:+PrintGCDetails", "-Xloggc:gc.log"}
	}
	return []string{"-Xlog:gc,gc+promotion:file=gc.log::filecount=0"}
}

func readGCLog(t *testing.T, jvm *jvmtest.JVM) string {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(jvm.Dir, "gc.log"))
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

func TestExactUnderJVMOptions(t *testing.T) {
	for _, variant := range []struct {
		name       string
		versions   []int
		collectors []jvmrun.Collector
		options    string
	}{
		{"1 thread", promisedCompacting, parallelGC, "-XX:ParallelGCThreads=1"},
		{"8 threads", promisedCompacting, parallelGC, "-XX:ParallelGCThreads=8 -XX:-UseDynamicNumberOfGCThreads"},
		{"8 concurrent threads", []int{8, 17, 25}, concurrentGCs, "-XX:ParallelGCThreads=8 -XX:ConcGCThreads=8 -XX:-UseDynamicNumberOfGCThreads"},
		{"a million objects on 2 threads", []int{8, 17, 25}, parallelGC, "-Dobjects=500000 -XX:ParallelGCThreads=2"},
		{"a million objects on 8 threads", []int{8, 17, 25}, parallelGC, "-Dobjects=500000 -XX:ParallelGCThreads=8 -XX:-UseDynamicNumberOfGCThreads"},
		{"serial old", []int{8, 9, 10, 11}, parallelGC, "-XX:-UseParallelOldGC"},
		{"parallel reference processing", []int{8, 11}, compressedOopGCs, "-XX:+ParallelRefProcEnabled"},
		{"compact headers", []int{24, 25}, hookedGCs, "-XX:+UnlockExperimentalVMOptions -XX:+UseCompactObjectHeaders"},
		{"wide oops", []int{8, 11, 17, 25}, compressedOopGCs, "-XX:-UseCompressedOops"},
		{"wide class pointers", []int{8, 21}, hookedGCs, "-XX:-UseCompressedClassPointers"},
		{"16-byte alignment", []int{8, 25}, hookedGCs, "-XX:ObjectAlignmentInBytes=16"},
		{"CDS off", []int{17, 25}, compressedOopGCs, "-Xshare:off"},
		{"a heap of an odd size", []int{17, 21, 25}, concurrentGCs, "-Xms100m -Xmx301m"},
		{"humongous objects of one region", []int{8, 11, 17, 25}, g1GC, "-XX:G1HeapRegionSize=8m"},
		{"G1 with a heap above 32 GB", []int{11, 17}, g1GC, "-Xmx40g"},
		{"no concurrent class unloading", []int{17}, g1GC, "-XX:-ClassUnloadingWithConcurrentMark"},
		{"a heap with a base", []int{8, 25}, compressedOopGCs, "-XX:HeapBaseMinAddress=64g"},
		{"a heap above 32 GB", []int{8, 25}, slices.Concat(compressedOopGCs, []jvmrun.Collector{jvmrun.ZGC}), "-Xmx33g"},
		{"dead space", []int{21, 25}, compressedOopGCs, "-XX:MarkSweepDeadRatio=50 -XX:MarkSweepAlwaysCompactCount=100 -XX:HeapMaximumCompactionInterval=100"},
	} {
		t.Run(variant.name, func(t *testing.T) {
			t.Parallel()
			eachHookable(t, variant.versions, variant.collectors, func(t *testing.T, c matrix.Case) {
				requireExact(t, c, withAgent(t, "", strings.Fields(variant.options)...))
			})
		})
	}
}

// Before JDK 19 the fillers in a cycle's root regions are int arrays, and so are some of the workload's objects.
func TestExactIntArraysAmongFillers(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{8, 11, 17}, func(t *testing.T, jdk *jvmrun.JDK) {
		for name, age := range map[string]string{"promoted": "0", "survivors": "1"} {
			t.Run(name, func(t *testing.T) {
				// Small buffers make many fillers.
				setup := withAgent(t, "", "-XX:MaxTenuringThreshold="+age, "-XX:-ResizePLAB", "-XX:OldPLABSize=256", "-XX:YoungPLABSize=256")
				jvm := jvmtest.StartStress(t, matrix.Case{JDK: jdk, Collector: jvmrun.G1, Kind: snapshot.Concurrent}, setup)
				jvm.Check("grow")
				for round := range 4 {
					jvm.Do("sprout")
					got := jvmrun.HistogramOf(jvm.Collect())["int[]"]
					if want := jvm.Histogram()["int[]"]; got != want {
						t.Errorf("round %d: %+v, and the JVM has %+v", round, got, want)
					}
				}
			})
		}
	})
}

func requireExact(t *testing.T, c matrix.Case, setup matrix.Setup) {
	t.Helper()
	if r := c.Run(t.Context(), setup); r.Status != matrix.Exact {
		t.Errorf("%s: %s", r.Status, r.Report())
	}
}

func TestExactInEachRefsMode(t *testing.T) {
	t.Parallel()
	eachHookable(t, longTermJDKs, hookedGCs, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, "refs=off"))
		jvm.Check("grow")
		if s := jvm.Collect(); s.Refs != snapshot.RefsOff || len(s.References) > 0 {
			t.Errorf("refs=off gave %d references", len(s.References))
		}
		jvmtest.Heaptap(t, "set", pidOf(jvm.JVM), "refs=exact")
		jvm.Check("grow")
		requireKnownReferences(t, jvm.Collect())
	})
}

// G1 counts as it adjusts pointers, and skips that phase when no region is free or sparse.
func TestExactCountsWhenG1CompactsNothing(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		setup := withAgent(t, "refs=off", "-XX:MarkSweepDeadRatio=100", "-Xms8m", "-XX:MinHeapFreeRatio=0", "-XX:MaxHeapFreeRatio=0", "-Xlog:gc+phases:file=gc.log::filecount=0")
		jvm := jvmtest.StartStress(t, matrix.Case{JDK: jdk, Collector: jvmrun.G1, Kind: snapshot.Full}, setup)
		jvm.Do("grow")
		for range 4 { // with nothing allocated in between, the heap shrinks to fit
			want, s, err := matrix.SameGC(t.Context(), jvm.Process, jvm.File)
			if err != nil {
				t.Fatal(err)
			}
			if differences := matrix.CompareSameGC(want, jvmrun.HistogramOf(s)); len(differences) > 0 {
				t.Error(differences)
			}
		}
		jvm.Finish()
		if !strings.Contains(readGCLog(t, jvm.JVM), "No Regions selected for compaction") {
			t.Error("each collection compacted something")
		}
	})
}

// requireKnownReferences checks the references that follow from how the workload builds its objects.
func requireKnownReferences(t *testing.T, s *snapshot.Snapshot) {
	t.Helper()
	got := map[string]uint64{}
	for _, r := range s.References {
		got[r.From.Name+"."+r.Field.Name+" "+r.To.Name] += r.Count
	}
	live := jvmrun.HistogramOf(s)
	for reference, want := range map[string]uint64{
		"Workload$Plain.leaf Workload$Leaf":       live["Workload$Leaf"].Objects,
		"Workload$Plain.next Workload$Plain":      live["Workload$Plain"].Objects - live["Workload$Bare"].Objects,
		"Workload$Element[]. Workload$Element":    live["Workload$Element"].Objects,
		"Workload$Guest.statics java.lang.Object": live["Workload$Loader"].Objects,
	} {
		if got[reference] != want || want == 0 {
			t.Errorf("%s: %d references, want %d", reference, got[reference], want)
		}
	}
}

// On JDK 10 and 11 the archive holds its own copies of the Klass vtables, made before a late agent comes.
func TestExactWhenAttachedLateWithCDS(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, promisedCompacting, func(t *testing.T, jdk *jvmrun.JDK) {
		archive := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:SharedArchiveFile=" + filepath.Join(t.TempDir(), "classes.jsa")}
		jvmtest.Start(t, jdk, "", append(archive, "-Xmx512m", "-Xshare:dump")...).Finish()
		for _, c := range slices.DeleteFunc(matrix.Cases(jdk, hookedGCs), func(c matrix.Case) bool { return !hookable(c) }) {
			t.Run(c.Name(), func(t *testing.T) {
				setup := withAgent(t, "")
				setup.Late = true
				if slices.Contains(compressedOopGCs, c.Collector) { // as the archive has
					setup.JVMOptions = slices.Concat(archive, []string{"-Xshare:on"})
				}
				if !c.HasDormantObjects() {
					requireExact(t, c, setup)
					return
				}
				jvm := jvmtest.StartStress(t, c, setup)
				counts, since := jvm.FreeAllGarbage()
				jvm.Collect()
				if len(jvm.RequireKnown(counts, since)) == 0 {
					t.Error("no snapshot came")
				}
			})
		}
	})
}

var promotionFailed = regexp.MustCompile(`(?i)promotion failed|\) --\[PSYoungGen`)

// After a failed promotion the full GC starts from a heap with live objects in every space.
func TestExactAfterPromotionFailure(t *testing.T) {
	t.Parallel()
	jvmtest.EachCase(t, promisedCompacting, compactingGCs, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, "archive=off", append(gcLog(c.JDK), "-Xms128m", "-Xmx128m", "-Xmn96m")...))
		jvm.Do("grow")
		counts, since := jvm.FreeAllGarbage()
		jvm.Do("spike 200")
		jvm.Check()
		jvm.Finish()
		if !promotionFailed.MatchString(readGCLog(t, jvm.JVM)) {
			t.Error("no promotion failed")
		}
		if checked := jvm.RequireKnown(counts, since); checked[snapshot.Full] < 3 {
			t.Errorf("only %d snapshots of a full heap", checked[snapshot.Full])
		}
	})
}

// Clojure's compiler defines a class, in a loader of its own, for each form that it is given.
func TestExactOnClojure(t *testing.T) {
	t.Parallel()
	const jar = "/usr/share/java/clojure.jar"
	if _, err := os.Stat(jar); err != nil {
		testenv.Missing(t, "Debian's libclojure-java")
	}
	const program = `(do (defrecord Row [id name tags])
		(def rows (into (sorted-map) (for [i (range 20000)] [i (->Row i (str "row " i) (set (range (mod i 9))))])))
		(def compiled (mapv #(eval (list 'fn '[x] (list '+ 'x %))) (range 100)))
		(println "\nok"))`
	eachHookable(t, longTermJDKs, []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1}, func(t *testing.T, c matrix.Case) {
		if c.Kind != snapshot.Full {
			t.Skip("only a full GC has a histogram of its own")
		}
		file := filepath.Join(t.TempDir(), "clojure.htap")
		jvm := jvmtest.Start(t, c.JDK, c.Collector, slices.Concat(matrix.NoDeadSpace,
			[]string{"-Xmx256m", "-XX:TieredStopAtLevel=1", jvmtest.AgentPath(t, "engine=hook", "file="+file), "-cp", jar, "clojure.main"})...)
		for range 2 {
			jvm.Ask(program)
			if rows := jvmrun.HistogramOf(jvm.RequireSameGC(file))["user.Row"]; rows.Objects != 20000 {
				t.Errorf("%d rows, want 20000", rows.Objects)
			}
		}
		jvm.Finish()
	})
}
