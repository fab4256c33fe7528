package control

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// dialects has a JDK for each way in which HotSpot answers a request to load an agent.
var dialects = []int{8, 17, 21, 25}

func open(t *testing.T, pid int) *attach.JVM {
	t.Helper()
	jvm, err := attach.Open(pid)
	check(t, err)
	t.Cleanup(func() { check(t, jvm.Close()) })
	return jvm
}

func TestLifeCycleOnEveryJDK(t *testing.T) {
	jvmtest.EachJDK(t, jvmtest.Versions, func(t *testing.T, jdk *jvmrun.JDK) {
		j := start(t, jdk, jvmrun.Serial)
		j.heaptap("attach", "file=a b.htap")
		if got := j.status(); got.Agent != "active" || got.File != filepath.Join(j.Dir, "a b.htap") || got.Main != "Target" {
			t.Fatalf("after attach: %+v", got)
		}
		j.snapshot(held)
		j.heaptap("detach")
		if got := j.status(); got.Agent != "detached" {
			t.Fatalf("after detach: %+v", got)
		}
		j.finishQuietly()
		wantHeld(t, jvmtest.Heaptap(t, "histo", filepath.Join(j.Dir, "a b.htap"), "--format", "json"), held)
	})
}

func TestJcmdAndLoadReportTheJVMsReason(t *testing.T) {
	jvmtest.EachJDK(t, dialects, func(t *testing.T, jdk *jvmrun.JDK) {
		j := start(t, jdk, jvmrun.Serial)
		jvm := open(t, j.PID)
		if out, err := jvm.Jcmd(t.Context(), "VM.flags"); err != nil || !strings.Contains(out, "-XX:+UseSerialGC") {
			t.Errorf("VM.flags: %q, %v", out, err)
		}
		if _, err := jvm.Jcmd(t.Context(), "No.such"); err == nil || !strings.Contains(err.Error(), "Unknown diagnostic command") {
			t.Errorf("an unknown command: %v", err)
		}
		err := jvm.Load(t.Context(), "/no/such.so", "")
		if refusal, ok := errors.AsType[*attach.LoadError](err); !ok || !strings.Contains(refusal.Reason, "/no/such.so") {
			t.Errorf("a missing library: %v", err)
		}

		j.refuses("/no/such.so: no such file", "attach", "--library", "/no/such.so")
		j.refuses("not a whole shared library", "attach", "--library", filepath.Join(j.Dir, "gc.log"))
		j.refuses("did not load the agent", "attach", "--library", emptyLibrary(t, "gcc", "libother.so"))
		j.finishQuietly()
	})
}

func TestDynamicLoadingDisabled(t *testing.T) {
	jvmtest.EachJDK(t, []int{17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		j := start(t, jdk, jvmrun.Serial, "-XX:-EnableDynamicAgentLoading")
		j.refuses("-XX:+EnableDynamicAgentLoading", "attach")
		j.finishQuietly()
	})
}

func TestAttachMechanismDisabled(t *testing.T) {
	j := start(t, jvmtest.Newest(t), jvmrun.Serial, "-XX:+DisableAttachMechanism")
	j.refuses("DisableAttachMechanism", "attach")
	j.finishQuietly()
}

func TestJustLaunched(t *testing.T) {
	jvmtest.EachJDK(t, dialects, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, signals := range []string{"-XX:-ReduceSignalUsage", "-Xrs"} {
			j := launch(t, jdk, jvmrun.Serial, signals)
			j.heaptap("attach")
			j.filled().snapshot(held)
			j.finishQuietly()
		}
	})
}

func TestBadOptionThenGoodOne(t *testing.T) {
	jvmtest.EachJDK(t, dialects, func(t *testing.T, jdk *jvmrun.JDK) {
		j := start(t, jdk, jvmrun.Serial)
		if result := jvmtest.Run(t, "attach", j.pid, "reffs=off"); result.Status == 0 || !strings.Contains(result.Stderr, "reffs") {
			t.Fatalf("a mistyped option: %+v", result)
		}
		if j.status().Agent != "none" {
			t.Fatal("a mistyped option loaded the agent")
		}
		j.refuses("no-such.conf", "attach", "conf=no-such.conf") // only the agent can tell
		j.Ask("gc")
		j.heaptap("attach", "refs=off")
		j.snapshot(held)
		j.finishQuietly()
	})
}

func TestConcurrentClients(t *testing.T) {
	j := start(t, jvmtest.Newest(t), jvmrun.Serial)
	j.heaptap("attach")
	var clients sync.WaitGroup
	for range 12 { // more than the listener's backlog
		clients.Go(func() {
			if out, err := exec.Command(jvmtest.CLI(t), "snapshot", j.pid).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	clients.Wait()
	j.finishQuietly()
}

func TestOnlyAttachLoadsTheAgent(t *testing.T) {
	jdk := jvmtest.Newest(t)
	j := start(t, jdk, jvmrun.Serial)
	listed := decode[status](t, jvmtest.Heaptap(t, "status", "--format", "json"))
	i := slices.IndexFunc(listed, func(row status) bool { return row.PID == j.PID })
	if i < 0 || listed[i].Main != "Target" || listed[i].Agent != "none" || !strings.HasPrefix(jdk.Version, listed[i].JDK) || listed[i].JDK == "" {
		t.Fatalf("JVM %d in %+v", j.PID, listed)
	}
	if got := j.status(); got.Agent != "none" {
		t.Errorf("status: %+v", got)
	}
	j.refuses("heaptap attach", "set", "refs=off")
	j.refuses("does not have the agent", "detach")
	if _, err := os.Stat("/tmp/.java_pid" + j.pid); err == nil {
		t.Error("the JVM started its attach listener")
	}
	if strings.Contains(read(t, j.proc("maps")), "heaptap.so") {
		t.Error("the JVM loaded the agent")
	}
	j.finishQuietly()
}

func TestAgentUnderAnotherNameAndDeleted(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		library := copyOfAgent(t, "libmine.so")
		j := start(t, jdk, jvmrun.Serial, "-agentpath:"+library)
		check(t, os.Remove(library))
		j.snapshot(held)
		j.refuses("already", "attach")
		j.heaptap("detach")
		j.heaptap("attach")
		j.snapshot(held)
		if strings.Contains(read(t, j.proc("maps")), "libheaptap.so") {
			t.Error("a second copy was loaded")
		}
		j.finishQuietly()
	})
}

func TestSet(t *testing.T) {
	j := start(t, jvmtest.Newest(t), jvmrun.Serial)
	j.heaptap("attach", "refs=off")
	j.heaptap("set", "top=3")
	j.refuses("cannot change", "set", "top=4,file=other.htap")
	if got := j.status().Options; !strings.Contains(got, "refs=off") || !strings.Contains(got, "top=3") {
		t.Errorf("options: %q", got)
	}
	j.snapshot(held)
	testenv.Eventually(t, "the top line", func() bool { return strings.Contains(j.Stderr(), heldClass) })
	j.heaptap("detach")
	j.refuses("attach", "set", "top=2")
	j.finishQuietly()
}

func emptyLibrary(t *testing.T, compiler, name string) string {
	t.Helper()
	library := filepath.Join(t.TempDir(), name)
	run(t, compiler, "-shared", "-x", "c", "-o", library, os.DevNull)
	return library
}

// impostor starts a process that has a libjvm.so mapped and is no JVM.
func impostor(t *testing.T, compiler string, arguments ...string) target {
	t.Helper()
	jvmtest.Agent(t)
	jvmtest.CLI(t)
	program := filepath.Join(t.TempDir(), "impostor")
	run(t, compiler, "-o", program, testenv.Path("testdata/attach/impostor.c"), "-ldl")
	process := jvmtest.StartCommand(t, exec.Command(program, append([]string{emptyLibrary(t, compiler, "libjvm.so")}, arguments...)...))
	process.Expect("ready")
	return target{process, t, strconv.Itoa(process.PID)}
}

func TestSIGQUITGoesOnlyToAJVMThatCatchesIt(t *testing.T) {
	t.Parallel() // heaptap gives a young process some seconds to become a JVM
	t.Run("sleep", func(t *testing.T) {
		t.Parallel()
		sleep := jvmtest.StartCommand(t, exec.Command("sleep", "600"))
		target{sleep, t, strconv.Itoa(sleep.PID)}.refuses("not a HotSpot JVM", "attach")
		if sleep.Exited() {
			t.Error("it was killed")
		}
	})
	t.Run("Xrs without its socket", func(t *testing.T) {
		t.Parallel()
		j := start(t, jvmtest.Newest(t), jvmrun.Serial, "-Xrs")
		testenv.Eventually(t, "the socket", func() bool { return os.Remove("/tmp/.java_pid"+j.pid) == nil })
		j.refuses("does not catch SIGQUIT", "attach")
		j.finishQuietly()
	})
}

func TestMuslIsRefused(t *testing.T) {
	process := impostor(t, "musl-gcc", "catch")
	process.refuses("musl", "attach")
	process.Finish()
	if strings.Contains(process.Stdout(), "quit") {
		t.Error("it got a signal")
	}
}

func TestAnotherArchitectureIsRefused(t *testing.T) {
	const machineOffset = 18
	j := start(t, jvmtest.Newest(t), jvmrun.Serial)
	library := copyOfAgent(t, "libheaptap.so")
	content := []byte(read(t, library))
	binary.LittleEndian.PutUint16(content[machineOffset:], uint16(elf.EM_RISCV))
	check(t, os.WriteFile(library, content, 0o600))
	j.refuses("another architecture", "attach", "--library", library)
	j.finishQuietly()
}
