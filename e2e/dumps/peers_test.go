package dumps

import (
	"encoding/json"
	"flag"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func visualVMLibrary(t *testing.T) string {
	const artifact = "org.graalvm.visualvm.modules:org-graalvm-visualvm-lib-jfluid-heap:2.1.4"
	return jvmtest.Jars(t, artifact)[artifact]
}

func output(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, arguments...)
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// inVisualVM returns a dump's classes, and the other lines of Inspect.java.
func inVisualVM(t *testing.T, dump string) (classes map[string]classRow, lines []string) {
	classes = map[string]classRow{}
	text := output(t, jvmtest.JDK(t, 21).Tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", visualVMLibrary(t),
		testenv.Path("testdata/dumps/visualvm/Inspect.java"), dump)
	for line := range strings.Lines(text) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		if words[0] != "class" {
			lines = append(lines, strings.Join(words, " "))
			continue
		}
		number := func(i int) uint64 {
			n, err := strconv.ParseUint(words[i], 10, 64)
			check(t, err)
			return n
		}
		sum := classes[words[1]]
		classes[words[1]] = classRow{sum.Objects + number(2), sum.Bytes + number(3), sum.Retained + number(4)}
	}
	return classes, lines
}

// compared are classes whose sizes the other readers get right. They know neither the fields that HotSpot adds nor its holes.
var compared = []string{
	"Known$Line", "Known$Customer", "Known$Order", "Known$Link", "Known$OnStack", "Known$Customer[]", "long[]", "byte[]", "java.lang.String",
}

func compareClasses(t *testing.T, what string, ours, theirs map[string]classRow) {
	t.Helper()
	for _, class := range compared {
		got, want := ours[class], theirs[class]
		if !strings.HasPrefix(class, "Known") { // the readers differ on what is reachable among the JDK's own objects
			got.Retained, want.Retained = 0, 0
		}
		if got != want || got.Objects == 0 {
			t.Errorf("%s: we have %+v of %s, and the other reader %+v", what, got, class, want)
		}
	}
}

func TestVisualVMAgreesOnADumpAndOnAnExport(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		t.Parallel()
		for source, dump := range dumpsOfKnown(t, jdk) {
			classes, lines := inVisualVM(t, dump)
			compareClasses(t, filepath.Base(source), histo(t, source), classes)
			for _, want := range []string{"frame café worker " + holdingFrame(t), "frame 作業 worker " + holdingFrame(t), "local hold Known$OnStack"} {
				if !slices.Contains(lines, want) {
					t.Errorf("%s: VisualVM finds no %q, but %q", source, want, lines)
				}
			}
		}
	})
}

// dumpsOfKnown maps each file for heaptap to the same heap for another reader: the JVM's dump, and the export of a captured graph.
func dumpsOfKnown(t *testing.T, jdk *jvmrun.JDK) map[string]string {
	k := startKnown(t, jdk, jvmrun.Serial)
	dump, captured := k.dump(""), filepath.Join(t.TempDir(), "captured.hgraph")
	jvmtest.Heaptap(t, "graph", strconv.Itoa(k.PID), "-o", captured, "--library", jvmtest.Agent(t))
	return map[string]string{dump: dump, captured: export(t, captured)}
}

var analyzer = flag.String("analyzer", "", "hprof-analyzer, which takes too long to compile for every run; make test-dumps gives it")

func TestHprofAnalyzerAgreesOnADumpAndOnAnExport(t *testing.T) {
	if *analyzer == "" {
		t.Skip("make test-dumps runs it")
	}
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		for source, dump := range dumpsOfKnown(t, jdk) {
			var report struct {
				Overview struct {
					Histogram []struct {
						Class                        string `json:"pretty_class"`
						Instances, Shallow, Retained uint64
					}
				}
			}
			check(t, json.Unmarshal([]byte(output(t, *analyzer, dump, "--format", "json")), &report))
			ours, theirs := histo(t, source), map[string]classRow{}
			for _, r := range report.Overview.Histogram {
				theirs[r.Class] = classRow{r.Instances, r.Shallow, r.Retained}
			}
			// It leaves out unreachable objects, and counts a Class object's own fields as retained by the class. Only an export has those.
			const classObject = 1024
			for _, class := range compared {
				got, want := ours[class], theirs[class]
				if source != dump && want.Retained-got.Retained < classObject {
					want.Retained = got.Retained
				}
				if strings.HasPrefix(class, "Known") && (got != want || got.Objects == 0) {
					t.Errorf("%s: we have %+v of %s, and hprof-analyzer %+v", source, got, class, want)
				}
			}
		}
	})
}
