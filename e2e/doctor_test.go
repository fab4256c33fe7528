package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/doctor"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/jvm/recording"
)

func TestDoctorRecordsWhatReplaysTheSame(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		file := filepath.Join(t.TempDir(), "jdk.rec")
		out := jvmtest.Heaptap(t, "doctor", jdk.Home, "--record", file)
		recordings, err := recording.Read(file)
		if err != nil || len(recordings) < 4 {
			t.Fatalf("%d recordings, %v", len(recordings), err)
		}
		for _, r := range recordings {
			d := doctor.Examine(r)
			if !strings.Contains(out, d.String()) || (d.Refusal == nil) != hookable(matrix.Case{JDK: jdk, Collector: jvmrun.Collector(r.Name)}) {
				t.Errorf("%s replays as\n%s\nand doctor printed\n%s", r.Name, d, out)
			}
		}
	})
}

func TestDoctorOnAProcess(t *testing.T) {
	t.Parallel()
	jdk := jvmtest.Newest(t)
	jvm := jvmtest.StartStress(t, matrix.Case{JDK: jdk, Collector: jvmrun.Parallel}, matrix.Setup{})
	pid := pidOf(jvm.JVM)
	if out := jvmtest.Heaptap(t, "doctor", pid); !strings.Contains(out, "Parallel") || !strings.Contains(out, "vtable for ParallelScavengeHeap") {
		t.Errorf("no plan in:\n%s", out)
	}
	jvmtest.Heaptap(t, "attach", pid, "engine=hook", "--library", jvmtest.Agent(t))
	if out := jvmtest.Heaptap(t, "doctor", pid); !strings.Contains(out, "hooked already") {
		t.Errorf("with the agent:\n%s", out)
	}
	jvmtest.Heaptap(t, "detach", pid)
	if out := jvmtest.Heaptap(t, "doctor", pid); !strings.Contains(out, "vtable for ParallelScavengeHeap") {
		t.Errorf("detaching left a slot patched:\n%s", out)
	}
	jvm.Finish()
	if r := jvmtest.Run(t, "doctor", pid); r.Status != 1 || !strings.Contains(r.Stderr, "no process") {
		t.Errorf("after its exit: %+v", r)
	}
}

func TestDoctorNamesTheRemedy(t *testing.T) {
	t.Parallel()
	r := jvmtest.Run(t, "doctor", jvmtest.JDK(t, 8).Home, "--collector=cms")
	if r.Status != 1 || !strings.Contains(r.Stdout, "CMS cannot be hooked") || !strings.Contains(r.Stdout, "use G1") {
		t.Errorf("got %+v", r)
	}
}

// The oracle is HotSpot's own refusal to start.
func TestDoctorWarnsOfFlagsThatRuleOutAgentpath(t *testing.T) {
	t.Parallel()
	jdk, archive := jvmtest.Newest(t), filepath.Join(t.TempDir(), "app.jsa")
	for _, flags := range [][]string{
		{"-XX:ArchiveClassesAtExit=" + archive},
		{"-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=" + archive},
		{"-XX:+RecordDynamicDumpInfo"},
		{"-Xshare:auto"},
	} {
		refuses := jvmtest.Start(t, jdk, jvmrun.Serial, append(flags, jvmtest.AgentPath(t), "-version")...).Wait() != 0
		arguments := []string{"doctor", jdk.Home, "--collector=g1"}
		for _, flag := range flags {
			arguments = append(arguments, "--jvm-option="+flag)
		}
		r := jvmtest.Run(t, arguments...)
		if warns := strings.Contains(r.Stderr, "heaptap attach"); r.Status != 0 || warns != refuses {
			t.Errorf("%q: the JVM refuses: %v; doctor's status is %d, and it says %q", flags, refuses, r.Status, r.Stderr)
		}
	}
}
