package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

func runTool(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.Command(testenv.Tool(t, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
}

func startOnSerial(t *testing.T, jdk *jvmrun.JDK, options ...string) *jvmtest.JVM {
	t.Helper()
	jar := testenv.Path("internal/jvm/matrix/workload/workload.jar")
	jvm := jvmtest.Start(t, jdk, jvmrun.Serial, append(options, "-cp", jar, "Workload")...)
	jvm.Expect("ready")
	return jvm
}

// requireWalkTookOver checks that no hook sees a full GC, and that a requested walk still counts.
func requireWalkTookOver(t *testing.T, jvm *jvmtest.JVM, file string) {
	t.Helper()
	jvm.Ask("grow")
	jvm.Ask("gc")
	jvmtest.Heaptap(t, "snapshot", strconv.Itoa(jvm.PID))
	counts := jvm.Ask("counts")
	jvm.Finish()
	snapshots := jvmtest.Snapshots(t, file)
	if len(snapshots) != 1 || snapshots[0].Kind != snapshot.Walk {
		t.Fatalf("got %d snapshots, want one walk", len(snapshots))
	}
	if differences, err := matrix.CompareKnown(counts, jvmrun.HistogramOf(snapshots[0])); err != nil || len(differences) > 0 {
		t.Errorf("the walk differs: %v %v", differences, err)
	}
}

func requireOneLineWith(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Count(text, "\n") != 1 || !strings.Contains(text, part) {
			t.Errorf("want one line with %q, got %q", part, text)
		}
	}
}

func TestMissingSymbolIsNamedAndNothingIsHooked(t *testing.T) {
	for mangled, name := range map[string]string{
		"_ZN21OopOopIterateDispatchI18MarkAndPushClosureE6_tableE": "OopOopIterateDispatch<MarkAndPushClosure>::_table",
		"_ZN19InstanceMirrorKlass24_offset_of_static_fieldsE":      "InstanceMirrorKlass::_offset_of_static_fields",
	} {
		t.Run(mangled, func(t *testing.T) {
			jdk := jvmtest.CopyJDK(t, jvmtest.JDK(t, 17))
			runTool(t, "objcopy", "--strip-symbol="+mangled, jvmtest.LibJVM(t, jdk))
			file := filepath.Join(t.TempDir(), "heap.htap")
			jvm := startOnSerial(t, jdk, jvmtest.AgentPath(t, "file="+file))
			requireWalkTookOver(t, jvm, file)
			requireOneLineWith(t, jvm.Stderr(), name)
		})
	}
}

func TestStrippedJVMIsHookedOnlyWithItsOwnDebugFile(t *testing.T) {
	// Of these builds, 8 has a build id and 17 has only a debug link.
	jvmtest.EachJDK(t, []int{8, 17}, func(t *testing.T, original *jvmrun.JDK) {
		jdk, dir := jvmtest.CopyJDK(t, original), t.TempDir()
		libjvm := jvmtest.LibJVM(t, jdk)
		matching, foreign, empty := filepath.Join(dir, "libjvm.debug"), filepath.Join(dir, "foreign"), filepath.Join(dir, "empty")
		runTool(t, "objcopy", "--only-keep-debug", libjvm, matching)
		runTool(t, "objcopy", "--only-keep-debug", jvmtest.LibJVM(t, jvmtest.JDK(t, 11)), foreign)
		runTool(t, "objcopy", "--strip-all", matching, empty)
		runTool(t, "objcopy", "--strip-all", "--remove-section=.gnu_debuglink", libjvm)
		runTool(t, "objcopy", "--add-gnu-debuglink="+matching, libjvm)

		for name, options := range map[string][]string{"none": nil, "foreign": {"debug_file=" + foreign}, "no symbols": {"debug_file=" + empty}} {
			t.Run(name, func(t *testing.T) {
				file := filepath.Join(t.TempDir(), "heap.htap")
				jvm := startOnSerial(t, jdk, jvmtest.AgentPath(t, append(options, "file="+file)...))
				requireWalkTookOver(t, jvm, file)
				requireOneLineWith(t, jvm.Stderr(), "no matching debug file", "openjdk-N-dbg")
			})
		}
		serial := matrix.Case{JDK: jdk, Collector: jvmrun.Serial, Kind: snapshot.Full}
		t.Run("named by the option", func(t *testing.T) {
			requireExact(t, serial, matrix.Setup{Library: jvmtest.Agent(t), AgentOptions: "debug_file=" + matching})
		})
		t.Run("beside the library", func(t *testing.T) {
			runTool(t, "cp", matching, filepath.Dir(libjvm))
			requireExact(t, serial, matrix.Setup{Library: jvmtest.Agent(t)})
		})
	})
}

func TestUpgradedJDKIsNotHookedFromTheNewFile(t *testing.T) {
	jdk := jvmtest.CopyJDK(t, jvmtest.JDK(t, 17))
	jvm := startOnSerial(t, jdk)
	upgrade := jvmtest.LibJVM(t, jdk) + ".new"
	runTool(t, "cp", jvmtest.LibJVM(t, jvmtest.JDK(t, 21)), upgrade)
	if err := os.Rename(upgrade, jvmtest.LibJVM(t, jdk)); err != nil {
		t.Fatal(err)
	}

	file := filepath.Join(t.TempDir(), "heap.htap")
	jvmtest.Agent(t)
	result := jvmtest.Run(t, "attach", strconv.Itoa(jvm.PID), "file="+file)
	if result.Status != 0 || !strings.Contains(result.Stdout+result.Stderr, "is not the file that this JVM loaded") {
		t.Errorf("attach did not name the cause: %+v", result)
	}
	requireWalkTookOver(t, jvm, file)
}
