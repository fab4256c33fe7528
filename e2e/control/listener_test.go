package control

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// These tests are about commands that take long. The JVM's attach listener must stay free meanwhile.

// loadNatives gives the target its commands mlockall and critical.
func (j target) loadNatives(jdk *jvmrun.JDK) {
	j.t.Helper()
	library, include := filepath.Join(j.t.TempDir(), "native.so"), filepath.Join(jdk.Home, "include")
	run(j.t, "gcc", "-shared", "-fPIC", "-I"+include, "-I"+include+"/linux", "-o", library, testenv.Path("testdata/attach/native.c"))
	j.Ask("load " + library)
}

// withoutFullGC returns a target that cannot do a full GC until the file "leave" exists.
func withoutFullGC(t *testing.T) target {
	t.Helper()
	jdk := jvmtest.JDK(t, 17)
	j := start(t, jdk, jvmrun.Serial)
	j.loadNatives(jdk)
	j.Ask("critical")
	testenv.Eventually(t, "the critical section", func() bool {
		_, err := os.Stat(filepath.Join(j.Dir, "entered"))
		return err == nil
	})
	return j
}

func TestSnapshotUnderGCLocker(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 11, 17}, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, collector := range []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel} {
			j := start(t, jdk, collector)
			j.Ask("deflate 2")
			for range 8 {
				j.snapshot(held)
			}
			j.finishQuietly()
		}
	})
}

func TestJcmdAnswersWhileASnapshotWaits(t *testing.T) {
	t.Parallel()
	j := withoutFullGC(t)
	client := jvmtest.StartCommand(t, exec.Command(jvmtest.CLI(t), "snapshot", j.pid, "--format", "json"))
	testenv.Eventually(t, "the reason for the wait", func() bool { return strings.Contains(client.Stderr(), "JNI critical section") })
	_, err := open(t, j.PID).Jcmd(t.Context(), "Thread.print")
	check(t, err)
	j.refuses("--timeout", "snapshot", "--timeout=300ms")

	check(t, os.WriteFile(filepath.Join(j.Dir, "leave"), nil, 0o600))
	client.Finish()
	wantHeld(t, client.Stdout(), held)
	j.finishQuietly()
}

func TestOneOffSessionEndsWithAKilledCommand(t *testing.T) {
	j := withoutFullGC(t)
	client := jvmtest.StartCommand(t, exec.Command(jvmtest.CLI(t), "snapshot", j.pid))
	var during status
	testenv.Eventually(t, "the session", func() bool {
		during = j.status()
		return during.Agent == "active"
	})
	client.Kill()
	testenv.Eventually(t, "the session's end", func() bool {
		_, err := os.Stat(during.File)
		return err != nil && j.status().Agent == "detached"
	})
	check(t, os.WriteFile(filepath.Join(j.Dir, "leave"), nil, 0o600))
	j.finishQuietly()
}

func TestConcurrentSnapshotsWithNoAgent(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		j := start(t, jdk, jvmrun.Serial)
		var results [4]jvmtest.Result
		var clients sync.WaitGroup
		for i := range results {
			clients.Go(func() { results[i] = jvmtest.Run(t, "snapshot", j.pid, "--format", "json") })
		}
		clients.Wait()
		for _, result := range results {
			if result.Status != 0 {
				t.Fatal(result.Stderr)
			}
			wantHeld(t, result.Stdout, held)
		}
		if got := j.status(); got.Agent != "detached" {
			t.Errorf("afterwards: %+v", got)
		}
		j.finishQuietly()
	})
}
