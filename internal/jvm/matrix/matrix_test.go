package matrix

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

func TestWorkloadJarIsCurrent(t *testing.T) {
	jar, err := zip.NewReader(bytes.NewReader(workloadJar), int64(len(workloadJar)))
	if err != nil {
		t.Fatal(err)
	}
	built, err := fs.ReadFile(jar, "Workload.java")
	if err != nil {
		t.Fatal(err)
	}
	if source, err := os.ReadFile("workload/Workload.java"); err != nil || !bytes.Equal(source, built) {
		t.Errorf("workload.jar was built from another source; run `make workload` (%v)", err)
	}
}

func count(objects, bytes uint64) jvmrun.Count { return jvmrun.Count{Objects: objects, Bytes: bytes} }

func classesOf(differences []Difference) (classes []string) {
	for _, d := range differences {
		classes = append(classes, d.Class)
	}
	return classes
}

func TestComparisons(t *testing.T) {
	const fillerClass = "jdk.internal.vm.FillerElement[]"
	live := jvmrun.Histogram{"Workload$Plain": count(1000, 24_000), "byte[]": count(9000, 976_000)}
	jvm := maps.Clone(live)
	jvm[fillerClass] = count(500, 500_000)
	for _, test := range []struct {
		name          string
		change        jvmrun.Histogram
		sameGC, quiet []string
	}{
		{"equal but for fillers", nil, nil, nil},
		{"one workload object short", jvmrun.Histogram{"Workload$Plain": count(999, 24_000)}, []string{"Workload$Plain"}, []string{"Workload$Plain"}},
		{"0.1% of the bytes", jvmrun.Histogram{"byte[]": count(9000, 977_000)}, []string{"byte[]"}, nil},
		{"more of the bytes", jvmrun.Histogram{"byte[]": count(9000, 977_008)}, []string{"byte[]"}, []string{"(whole heap)", "byte[]"}},
		{"more of the objects", jvmrun.Histogram{"byte[]": count(8989, 976_000)}, []string{"byte[]"}, []string{"(whole heap)", "byte[]"}},
		{"a class that is not there", jvmrun.Histogram{"a.B": count(1, 16)}, []string{"a.B"}, nil},
		{"a filler counted", jvmrun.Histogram{fillerClass: count(1, 16)}, []string{fillerClass}, []string{fillerClass}},
	} {
		got := maps.Clone(live)
		maps.Copy(got, test.change)
		if classes := classesOf(CompareSameGC(jvm, got)); !slices.Equal(classes, test.sameGC) {
			t.Errorf("%s: the same GC differs in %q, want %q", test.name, classes, test.sameGC)
		}
		if classes := classesOf(CompareQuietHeap(jvm, got)); !slices.Equal(classes, test.quiet) {
			t.Errorf("%s: the quiet heap differs in %q, want %q", test.name, classes, test.quiet)
		}
	}
}

func TestCompareKnown(t *testing.T) {
	got := jvmrun.Histogram{"W$E[]": count(2, 32), "W$$Lambda": count(3, 48)}
	differences, err := CompareKnown("[LW$E;=2 W$$Lambda$4/0x0000000800c0=3 W$Gone=1", got)
	if classes := classesOf(differences); err != nil || !slices.Equal(classes, []string{"W$Gone"}) {
		t.Errorf("got %q, %v", classes, err)
	}
	if _, err := CompareKnown("", got); err == nil {
		t.Error("no counts at all passed")
	}
}

func TestMarkdown(t *testing.T) {
	old, recent := &jvmrun.JDK{Version: "1.8.0"}, &jvmrun.JDK{Version: "25"}
	got := Markdown([]Result{
		{Case: Case{old, jvmrun.G1, snapshot.Full}, Status: Exact},
		{Case: Case{old, jvmrun.CMS, snapshot.Concurrent}, Status: Refused, Reason: "no <CMS>"},
		{Case: Case{recent, jvmrun.G1, snapshot.Full}, Status: Differs, Reason: "2 differences"},
		{Case: Case{recent, jvmrun.ZGC, snapshot.Concurrent}, Status: Exact},
	})
	want := "| JDK | G1-full | ZGC | CMS |\n| --- | --- | --- | --- |\n" +
		"| 1.8.0 | exact | - | refused (1) |\n| 25 | differs (2) | exact | - |\n\n1. `no <CMS>`\n2. `2 differences`\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
