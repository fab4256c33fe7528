package dumps

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

type setting struct {
	jdk         int
	collector   jvmrun.Collector
	flags, dump string
}

var settings = []setting{
	{8, jvmrun.Parallel, "-XX:-UseCompressedOops", ""},
	{11, jvmrun.G1, "-XX:-UseCompressedOops", ""},
	{17, jvmrun.Shenandoah, "-XX:-UseCompressedOops", "-gz=1"},
	{17, jvmrun.Serial, "-XX:ObjectAlignmentInBytes=16 -XX:-UseCompressedClassPointers", ""},
	{21, jvmrun.ZGC, "", "-gz=1"},
	{23, jvmrun.Serial, "-XX:-UseCompressedClassPointers", ""},
	{25, jvmrun.G1, "-XX:+UseCompactObjectHeaders -XX:ParallelGCThreads=4", "-parallel=4"},
	{25, jvmrun.ZGC, "-XX:+UseCompactObjectHeaders", "-gz=1 -parallel=2"},
}

func TestADumpEqualsTheJVMsHistogram(t *testing.T) {
	all := slices.Clone(settings)
	for _, major := range jvmtest.Versions {
		all = append(all, setting{jdk: major, collector: jvmrun.Serial})
	}
	for _, s := range all {
		t.Run(strings.TrimSpace(fmt.Sprint(s.collector, " ", s.flags, " ", s.dump)), func(t *testing.T) {
			jvmtest.EachJDK(t, []int{s.jdk}, func(t *testing.T, jdk *jvmrun.JDK) {
				t.Parallel()
				k := startKnown(t, jdk, s.collector, strings.Fields(s.flags)...)
				dump := k.dumpEqualToHistogram(s.dump)
				_, g := convert(t, dump)
				checkThreads(t, g, jdk.Major)
			})
		})
	}
}

// dumpEqualToHistogram takes a dump between two histograms that are the same, and compares it with them.
func (k known) dumpEqualToHistogram(options string) (dump string) {
	var before, after jvmrun.Histogram
	// The first collections still have cleaners to run.
	testenv.Eventually(k.t, "a heap at rest", func() bool {
		before, dump, after = k.histogram(), k.dump(options), k.histogram()
		return maps.Equal(before, after)
	})
	got := histo(k.t, dump)
	for class := range got {
		after.Add(class, jvmrun.Count{})
	}
	for class, want := range after {
		if got := got[class]; got.Objects != want.Objects || got.Bytes != want.Bytes {
			k.t.Errorf("%s: the dump has %+v, and the JVM %+v", class, got, want)
		}
	}
	return dump
}

func (k known) histogram() jvmrun.Histogram {
	histogram, err := jvmrun.ParseHistogram(k.jcmd("GC.class_histogram"))
	check(k.t, err)
	// A dump has the arrays that fill gaps in the heap as int[].
	for class, count := range histogram {
		if strings.Contains(class, "FillerArray") || strings.Contains(class, "FillerElement") {
			delete(histogram, class)
			histogram.Add("int[]", count)
		}
	}
	if k.jdk <= 10 { // its dumper hides the object that stands for a deleted JNI handle
		all := histogram["java.lang.Object"]
		histogram["java.lang.Object"] = jvmrun.Count{Objects: all.Objects - 1, Bytes: all.Bytes - all.Bytes/all.Objects}
	}
	return histogram
}

func checkThreads(t *testing.T, g *graph.Graph, jdk int) {
	t.Helper()
	var got []string
	for _, r := range g.Roots {
		if class := g.Classes[g.ClassOf(r.Object)].Name; r.Kind == graph.LocalRoot && r.Frame != 0 && strings.HasPrefix(class, "Known$On") {
			thread := g.Threads[r.Thread-1]
			frame := thread.Frames[r.Frame-1]
			got = append(got, fmt.Sprintf("%s: %s in %s.%s(%s:%d)", thread.Name, class, frame.Class, frame.Method, frame.File, frame.Line))
		}
	}
	frame := holdingFrame(t)
	want := []string{"café worker: Known$OnStack in " + frame, "作業 worker: Known$OnStack in " + frame}
	if jdk >= 22 { // 21 dumps no parked thread's stack
		want = append(want, "virtual one: Known$OnVirtualStack in "+frame)
	}
	for _, local := range want {
		if !slices.Contains(got, local) {
			t.Errorf("no root is %q; there are %q", local, got)
		}
	}
}

// holdingFrame is where Known's threads wait.
func holdingFrame(t *testing.T) string {
	source, err := os.ReadFile(testenv.Path("testdata/dumps/Known.java"))
	check(t, err)
	before, _, _ := bytes.Cut(source, []byte("never.await()"))
	return fmt.Sprintf("Known.hold(Known.java:%d)", 1+bytes.Count(before, []byte("\n")))
}

// knownRetained is what Known's classes retain, with compressed references.
var knownRetained = map[string]uint64{
	"Known$Line":     1000 * (16 + 96),
	"Known$Customer": 1000 * (16 + 96),
	"Known$Order":    1000*(24+16+96) + 500*(16+96),
	"Known$Link":     1000 * 24,
	"Known$OnStack":  2 * (16 + 100_016),
	"Known$Cached":   16,
}

func TestCommandsTakeDumpsAndGraphs(t *testing.T) {
	k := startKnown(t, jvmtest.Newest(t), jvmrun.Serial)
	dump := k.dump("")
	file, _ := convert(t, dump)
	exported := export(t, file)

	for _, source := range []string{dump, file, exported} {
		classes := histo(t, source)
		for class, want := range knownRetained {
			if got := classes[class].Retained; got != want {
				t.Errorf("%s: %s retains %d bytes, want %d", source, class, got, want)
			}
		}
		for want, command := range map[string][]string{
			",1000,24000\n":        {"export", source, "--format", "csv"},
			"Known$Order.customer": {"refs", source, "Customer"},
			"Known.orders":         {"holders", source},
		} {
			if got := jvmtest.Heaptap(t, command...); !strings.Contains(got, want) {
				t.Errorf("%v lacks %q:\n%.2000s", command, want, got)
			}
		}
		content, err := os.ReadFile(source)
		check(t, err)
		if has := bytes.Contains(content, []byte("planted-password")); has != (source == dump) {
			t.Errorf("%s has the password: %v", source, has)
		}
		if result := jvmtest.Run(t, "export", file, "--format", "csv", "-o", source); !strings.Contains(result.Stderr, "would be overwritten") {
			t.Errorf("writing over %s gives %+v", source, result)
		}
	}
	if got := jvmtest.Heaptap(t, "diff", dump, file, "--format", "json"); strings.TrimSpace(got) != "[]" {
		t.Errorf("the graph differs from its dump: %s", got)
	}
	_, g := convert(t, exported)
	checkThreads(t, g, jvmtest.Newest(t).Major)
}

func TestACutDumpGivesWhatItHas(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		dump := startKnown(t, jdk, jvmrun.Serial).dump("")
		whole := histo(t, dump)["java.lang.String"].Objects
		info, err := os.Stat(dump)
		check(t, err)
		check(t, os.Truncate(dump, info.Size()*9/10))
		if got := histo(t, dump)["java.lang.String"].Objects; got == 0 || got > whole {
			t.Errorf("it has %d of %d strings", got, whole)
		}
		file, _ := convert(t, dump)
		for _, source := range []string{dump, file} {
			if result := jvmtest.Run(t, "holders", source); result.Status != 0 || !strings.Contains(result.Stderr, "cut short") {
				t.Errorf("holders gives %+v", result)
			}
		}
	})
}
