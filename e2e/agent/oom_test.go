package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

const noLimits = "alert_class=off,alert_heap=off"

// requireLeakOnRecord requires a snapshot in which the leak fills most of the 32 MB heap.
func requireLeakOnRecord(t *testing.T, file string) {
	t.Helper()
	var most uint64
	for _, s := range jvmtest.Snapshots(t, file) {
		for _, row := range s.Classes {
			if row.Class.Name == "Subject$Link" {
				most = max(most, row.Bytes)
			}
		}
	}
	if most < 20<<20 {
		t.Errorf("%s shows only %d bytes of the leak", file, most)
	}
}

func TestArchive(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.G1}
	jvmtest.EachCollector(t, jdks, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		const secret = "hunter2"
		checkJNI := "-Xcheck:jni"
		if jdk.Major == 8 {
			checkJNI = "-XX:-CheckJNICalls" // its own lambdas cause warnings
		}
		agent := agentWith(t, noLimits, `alert_command=echo "$HEAPTAP_ALERT $HEAPTAP_ARCHIVE" >>ran #`+secret)
		cmd := java(t, jdk, append(jdk.Flags(collector), agent, "-Dpassword="+secret, "-XX:OnError=echo "+secret, checkJNI)...)
		cmd.Args, cmd.Env = append(cmd.Args, "--token="+secret), append(cmd.Env, "TOKEN="+secret)
		jvm := start(t, cmd)
		jvm.Ask("exhaust 8")
		jvm.Ask("exhaust 1")
		archive := jvm.path("app-oom.zip")
		testenv.Eventually(t, "the command", func() bool {
			ran, _ := os.ReadFile(jvm.path("ran"))
			return string(ran) == "oom "+archive+"\n"
		})
		jvm.Finish()
		jvm.requireQuiet()
		requireMessages(t, jvm.Stderr(), "OutOfMemoryError: Java heap space; the evidence is in "+archive)
		requirePrivate(t, archive)
		requirePrivate(t, jvm.path(historyFile))
		requireLeakOnRecord(t, archive)
		requireLeakInGraph(t, archive)

		history := jvmtest.History(t, archive)
		all := fmt.Sprintf("%+v %+v", history.Texts(), history.Entries()[0].Header)
		for _, part := range []string{`"glutton-`, "at Subject.fillHeap(Subject.java:", "-Xmx32m", "-Dpassword=...", "MaxHeapSize=33554432", "VmRSS:", "Max open files"} {
			if !strings.Contains(all, part) {
				t.Errorf("the archive lacks %q", part)
			}
		}
		if strings.Contains(all, secret) {
			t.Errorf("the archive holds a secret:\n%s", all)
		}
	})
}

func TestArchiveHasTheEarlyHistory(t *testing.T) {
	jvm := start(t, java(t, jvmtest.Newest(t), agentWith(t, noLimits, "max_size=1m", "refs=exact", "interval=10ms", "force=on")))
	testenv.Eventually(t, "rotation", func() bool {
		rotated, _ := filepath.Glob(jvm.path(historyFile + ".*"))
		return len(rotated) >= 3
	})
	jvm.request(control.Set, "interval=off")
	jvm.Ask("exhaust 1")
	jvm.Finish()
	want, got := jvmtest.History(t, jvm.path(historyFile)).Entries(), jvmtest.History(t, jvm.path(archiveFile)).Entries()
	if !got[0].Time.Equal(want[0].Time) {
		t.Errorf("the archive begins %v after the snapshot file", got[0].Time.Sub(want[0].Time))
	}
}

func TestKillAfterArchive(t *testing.T) {
	jvm := start(t, java(t, jvmtest.Newest(t), agentWith(t, noLimits, "kill=on", "archive=%p.zip")))
	jvm.Send("exhaust 8")
	testenv.Eventually(t, "the JVM's end", jvm.Exited)
	if status := jvm.Wait(); status != 128+int(syscall.SIGKILL) {
		t.Errorf("exit status %d", status)
	}
	requireMessages(t, jvm.Stderr(), "killing the JVM")
	requireLeakOnRecord(t, jvm.path(fmt.Sprintf("%d.zip", jvm.PID)))
}

const heapDump = "-XX:+HeapDumpOnOutOfMemoryError"

// requireWholeDump requires HPROF's last record, HEAP DUMP END, which has a time and no body.
func requireWholeDump(t *testing.T, path string) {
	t.Helper()
	dump := read(t, path)
	if end := dump[max(len(dump)-9, 0):]; len(dump) < 16<<20 || end[0] != 0x2C || end[5:] != "\x00\x00\x00\x00" {
		t.Errorf("the dump is cut after %d bytes", len(dump))
	}
}

// With nothing to write, the agent is ready to kill while the first thread has hardly begun its dump.
func TestKillWaitsForTheHeapDump(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, place := range []string{"-XX:HeapDumpPath=d.hprof", "-XX:HeapDumpPath=.", "-XX:OnOutOfMemoryError=sleep 0.2 && touch ran"} {
			agent := agentWith(t, noLimits, "kill=on", "archive=off", "graph=off")
			jvm := start(t, java(t, jdk, append(jdk.Flags(jvmrun.G1), "-Xmx64m", heapDump, place, agent)...))
			jvm.Send("exhaust 8")
			testenv.Eventually(t, "the JVM's end", jvm.Exited)
			dumps, _ := filepath.Glob(jvm.path("*.hprof*"))
			if status := jvm.Wait(); status != 128+int(syscall.SIGKILL) || len(dumps) != 1 {
				t.Fatalf("%s: exit status %d, with %v", place, status, dumps)
			}
			requireWholeDump(t, dumps[0])
			if strings.Contains(place, "ran") {
				read(t, jvm.path("ran"))
			}
		}
	})
}

// With these flags the JVM ends straight after a collection, and sends no event.
func TestJVMEndsOnOutOfMemory(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.G1}
	jvmtest.EachCollector(t, []int{8, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		for flag, want := range map[string]int{"-XX:+ExitOnOutOfMemoryError": 3, "-XX:+CrashOnOutOfMemoryError": 128 + int(syscall.SIGABRT)} {
			jvm := start(t, under(t, java(t, jdk, append(jdk.Flags(collector), flag, agentWith(t))...), "prlimit", "--core=0"))
			jvm.Send("exhaust 8")
			if status := jvm.Wait(); status != want {
				t.Errorf("%s: exit status %d", flag, status)
			}
			if strings.Contains(jvm.Stdout(), "-XX:OnOutOfMemoryError") {
				t.Errorf("%s: HotSpot ran a command", flag)
			}
			requireLeakOnRecord(t, jvm.path(historyFile))
			requireLeakOnRecord(t, jvm.path(archiveFile))
			requireLeakInGraph(t, jvm.path(archiveFile))
		}
	})
}
