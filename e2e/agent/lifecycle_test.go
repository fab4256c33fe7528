package agent_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var exits = flag.Int("exits", 2, "runs of each JDK and collector in TestExitInAStorm")

func TestExitInAStorm(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCollector(t, []int{8, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		for range *exits {
			jvm := start(t, java(t, jdk, append(jdk.Flags(collector), agentWith(t, "interval=10ms", "force=on"))...))
			jvm.Send("exit 7")
			if status := jvm.Wait(); status != 7 {
				t.Fatalf("exit status %d", status)
			}
			requireMessages(t, jvm.Stderr())
			requireSnapshots(t, jvm.path(historyFile), 1)
		}
	})
}

func TestHeaderNamesTheProcess(t *testing.T) {
	jvmtest.EachJDK(t, jdks, func(t *testing.T, jdk *jvmrun.JDK) {
		cmd := java(t, jdk, agentWith(t))
		cmd.Args = append(cmd.Args, "gc", "argument")
		jvm := jvmtest.StartCommand(t, cmd)
		jvm.Finish()
		file := filepath.Join(jvm.Dir, historyFile)
		requireSnapshots(t, file, 1)
		h := jvmtest.History(t, file).Entries()[0].Header
		if h.PID != jvm.PID || h.Main != "Subject" || h.Collector != "Serial" || h.MaxHeap != 32<<20 || !strings.HasPrefix(h.Version, jdk.Version) {
			t.Errorf("header %+v", h)
		}
	})
}

func TestOnlyTheFirstLoadIsActive(t *testing.T) {
	duplicate := filepath.Join(t.TempDir(), "copy.so")
	write(t, duplicate, read(t, jvmtest.Agent(t)))
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := start(t, java(t, jdk, agentWith(t), jvmtest.AgentPath(t), "-agentpath:"+duplicate))
		for _, library := range []string{jvmtest.Agent(t), duplicate} {
			if jvm.load(library, "") == nil {
				t.Errorf("attaching %s succeeded", library)
			}
		}
		if runtimes := len(jvm.threads("heaptap")); runtimes != 1 {
			t.Errorf("%d Go runtimes", runtimes)
		}
		jvm.Ask("gc")
		jvm.Finish()
		const said = "already in this JVM"
		requireMessages(t, jvm.Stderr(), said, said, said, said)
		if files, _ := os.ReadDir(jvm.Dir); len(files) != 1 || len(jvmtest.Snapshots(t, jvm.path(historyFile))) != 1 {
			t.Errorf("want one snapshot in one file, have %v", files)
		}
	})
}

func TestRefusalLeavesTheApplicationRunning(t *testing.T) {
	for options, said := range map[string]string{
		"fiel=x":             `unknown option "fiel"`,
		"file=missing/x":     "give option file a path",
		"file=.":             "not a regular file",
		"log=missing/x":      "give option log another path",
		"conf=missing/x.txt": "cannot read the conf file",
	} {
		jvm := start(t, java(t, jvmtest.Newest(t), jvmtest.AgentPath(t, options)))
		jvm.Ask("gc")
		if err := jvm.load(jvmtest.Agent(t), "file="+historyFile); err != nil {
			t.Errorf("attaching after %s: %v", options, err)
		}
		jvm.Ask("gc")
		jvm.Finish()
		requireMessages(t, jvm.Stderr(), said)
		requireSnapshots(t, jvm.path(historyFile), 1)
	}
}

func TestUnusualFlags(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, flag := range []string{"-XX:+PerfDisableSharedMem", "-XX:-UsePerfData", "-XX:+DisableExplicitGC", "-Xrs", "-Xint"} {
			jvm := start(t, java(t, jdk, flag, agentWith(t, "archive=off", "alert_class=off", "alert_heap=off")))
			jvm.Ask("exhaust 1")
			jvm.Finish()
			jvm.requireQuiet()
			requireSnapshots(t, jvm.path(historyFile), 1)
		}
	})
}

func TestEpsilon(t *testing.T) {
	jdk := jvmtest.Newest(t)
	jvm := start(t, java(t, jdk, append(jdk.Flags(jvmrun.Epsilon), agentWith(t))...))
	jvm.Ask("hold 10")
	if reply := jvm.request(control.Snapshot, ""); reply.Engine != "walk" || reply.Collector != "Epsilon" || reply.Snapshots != 1 {
		t.Errorf("reply %+v", reply)
	}
	jvm.Finish()
	requireMessages(t, jvm.Stderr(), "Using the JVMTI walk")
}

func TestJavaToolOptions(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		cmd := java(t, jdk)
		child := strings.Join(cmd.Args, " ") + " gc"
		cmd.Env = append(cmd.Env, "JAVA_TOOL_OPTIONS="+agentWith(t))
		jvm := start(t, cmd)
		jvm.collect()
		for command, want := range map[string]string{
			child + " & " + child + " && wait $!":                                "0",
			fmt.Sprintf("%s %d VM.uptime >/dev/null", jdk.Tool("jcmd"), jvm.PID): "0",
			jdk.Tool("keytool") + " -list -keystore missing >/dev/null":          "1",
		} {
			if status := jvm.Ask("shell " + command); status != want {
				t.Errorf("%s: status %s", command, status)
			}
		}
		jvm.Finish()
		jvm.requireQuiet()
		files, _ := filepath.Glob(jvm.path("*.htap"))
		withSnapshots := 0
		for _, file := range files {
			if entries := jvmtest.History(t, file).Entries(); len(entries) > 1 {
				t.Errorf("%s has %d snapshots", file, len(entries))
			} else {
				withSnapshots += len(entries)
			}
		}
		if withSnapshots != 3 {
			t.Errorf("%d files of %q have a snapshot, want the parent's and each child's", withSnapshots, files)
		}
	})
}

func TestTimerForcesOnlyIfAllowed(t *testing.T) {
	jvm := start(t, java(t, jvmtest.Newest(t), agentWith(t, "interval=10ms")))
	jvm.Ask("shell sleep 0.2")
	if reply := jvm.request(control.Set, "top=off"); reply.Snapshots != 0 {
		t.Fatalf("the timer forced %d full GCs", reply.Snapshots)
	}
	jvm.request(control.Set, "force=on")
	testenv.Eventually(t, "the timer", func() bool { return jvm.request(control.Status, "").Snapshots >= 3 })
}

func TestTimerIsHarmless(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.G1, jvmrun.ZGC}
	jvmtest.EachCollector(t, []int{8, 17, 21, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		jvm := start(t, java(t, jdk, append(jdk.Flags(collector), "-Xmx256m", "-verbose:gc", agentWith(t))...))
		jvm.Ask("soften")
		jvm.request(control.Set, "interval=10ms")
		testenv.Eventually(t, "three cycles", func() bool { return jvm.request(control.Status, "").Snapshots >= 3 })
		if jvm.Ask("soft") != "kept" || strings.Contains(jvm.Stdout(), "Full") {
			t.Error("the timer cleared a soft reference or caused a full GC")
		}
		jvm.Ask("gc")
		jvm.Finish()
		if collector == jvmrun.G1 && !regexp.MustCompile(`Full.*\(System.gc`).MatchString(jvm.Stdout()) {
			t.Error("System.gc() is no longer a full GC")
		}
	})
}

func TestSnapshotOnSIGQUIT(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := start(t, java(t, jdk, agentWith(t)))
		jvm.request(control.Status, "") // the first attach sends a SIGQUIT of its own
		jvm.signal(syscall.SIGQUIT)
		jvm.Expect("Full thread dump")
		jvm.Ask("shell sleep 0.1")
		if reply := jvm.request(control.Set, "sigquit=on"); reply.Snapshots != 0 {
			t.Fatal("SIGQUIT forced a full GC by default")
		}
		jvm.signal(syscall.SIGQUIT)
		testenv.Eventually(t, "the snapshot", func() bool { return jvm.request(control.Status, "").Snapshots == 1 })
	})
}

func TestHeapStatsConf(t *testing.T) {
	cmd := java(t, jvmtest.Newest(t), jvmtest.AgentPath(t, testenv.Path("internal/options/testdata/heapstats.conf")))
	const theirs = "a HeapStats snapshot file"
	write(t, filepath.Join(cmd.Dir, "orders.dat"), theirs)
	jvm := start(t, cmd)
	jvm.Ask("gc")
	jvm.Finish()
	requireMessages(t, jvm.Stderr(), "no effect: loglevel, rank_order, snmp_send, archive_command", "instead", "top: ")
	requireSnapshots(t, jvm.path(fmt.Sprintf("orders-%d.dat", jvm.PID)), 1)
	if read(t, jvm.path("orders.dat")) != theirs {
		t.Error("the HeapStats file was changed")
	}
}
