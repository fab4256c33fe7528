package agent_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
)

var virtualThreadJDKs = []int{21, 25}

func mountsClassPath(t *testing.T) string {
	t.Helper()
	return jvmtest.CompileFor(t, 21, "testdata/agent/Mounts.java")
}

func startMounts(t *testing.T, jdk *jvmrun.JDK, flags ...string) subject {
	t.Helper()
	// With fewer carriers than threads, those that only yield would starve the others.
	const carriers = "-Djdk.virtualThreadScheduler.parallelism=6"
	always := []string{carriers, "-Xmx32m", "-XX:+UseSerialGC", "-XX:+EnableDynamicAgentLoading", "-cp", mountsClassPath(t), "Mounts"}
	cmd := exec.Command(jdk.Tool("java"), slices.Concat(flags, always)...)
	cmd.Env = jvmrun.Environ()
	return start(t, cmd)
}

// javaAgent returns a jar that makes Mounts an agent.
func javaAgent(t *testing.T, jdk *jvmrun.JDK) string {
	t.Helper()
	dir := t.TempDir()
	jar, manifest := filepath.Join(dir, "agent.jar"), filepath.Join(dir, "manifest")
	write(t, manifest, "Premain-Class: Mounts\nAgent-Class: Mounts\nCan-Retransform-Classes: true\n")
	if out, err := exec.Command(jdk.Tool("jar"), "cfm", jar, manifest).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return jar
}

// requireMountEvents reads HotSpot's own switch, once every virtual thread has shown that it still runs.
func (s subject) requireMountEvents(want bool, when string) {
	s.t.Helper()
	s.Ask("progress")
	library, err := symbols.FindLibJVM(s.PID)
	if err != nil {
		s.t.Fatal(err)
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", s.PID))
	if err != nil {
		s.t.Fatal(err)
	}
	defer memory.Close()
	table, err := symbols.Open(library, memory)
	if err != nil {
		s.t.Fatal(err)
	}
	defer table.Close()
	flag, _ := table.Lookup("JvmtiVTMSTransitionDisabler::_VTMS_notify_jvmti_events")
	if value, err := (mem.Reader{ReaderAt: memory}).Uint(mem.Address(flag.Address), 1); err != nil || (value == 1) != want {
		s.t.Fatalf("%s, the switch is %d, want %t (%v)", when, value, want, err)
	}
}

func TestMountsAreNotReportedByDefault(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, virtualThreadJDKs, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := startMounts(t, jdk, agentWith(t))
		pid := strconv.Itoa(jvm.PID)
		jvm.requireMountEvents(false, "at the start")
		jvm.request(control.Set, "alert_deadlock=on")
		jvmtest.Heaptap(t, "snapshot", pid)
		jvmtest.Heaptap(t, "graph", pid)
		jvm.request(control.Detach, "")
		jvm.requireMountEvents(false, "after a snapshot, a graph and a detach")
		jvm.Jcmd("JVMTI.agent_load " + javaAgent(t, jdk))
		jvm.requireMountEvents(true, "after a Java agent was attached")
		jvm.Finish()
	})
}

func TestMountsAreReportedToWhatWasThereFirst(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{25}, func(t *testing.T, jdk *jvmrun.JDK) {
		other := "-javaagent:" + javaAgent(t, jdk)
		for _, flags := range [][]string{
			{other, agentWith(t)},
			{agentWith(t), other},
			{agentWith(t, "offheap=on")},
		} {
			jvm := startMounts(t, jdk, flags...)
			jvm.requireMountEvents(true, fmt.Sprint("with ", flags))
			jvm.Finish()
		}
	})
}

func TestLaterSamplesShowTheVirtualThread(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, virtualThreadJDKs, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, option := range []string{"alloc=on", "offheap=on"} {
			jvm := startMounts(t, jdk, agentWith(t))
			jvm.request(control.Set, option)
			jvm.requireMountEvents(true, "after "+option)
			jvm.Ask("allocate")
			jvm.request(control.Snapshot, "")
			jvm.Finish()
			sites := jvmtest.Heaptap(t, "allocs", jvm.path(historyFile), "--format", "json")
			if !strings.Contains(sites, "Mounts.allocate") || !strings.Contains(sites, `"allocator"`) {
				t.Errorf("%s does not show the thread and its method:\n%s", option, sites)
			}
		}
	})
}

func TestOutOfMemoryOnAVirtualThread(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, virtualThreadJDKs, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := startMounts(t, jdk, agentWith(t, noLimits))
		jvm.Ask("exhaust")
		jvm.requireMountEvents(false, "after the archive")
		jvm.Finish()
		archive := jvm.path("app-oom.zip")
		if size := bytesOf(archivedGraph(t, archive), "byte[]"); size < 20<<20 {
			t.Errorf("the graph shows %d bytes of the virtual thread's arrays", size)
		}
		if texts := fmt.Sprint(jvmtest.History(t, archive).Texts()); !strings.Contains(texts, "at Mounts.fillHeap(Mounts.java:") {
			t.Errorf("the archive lacks the virtual thread's frames:\n%s", texts)
		}
	})
}
