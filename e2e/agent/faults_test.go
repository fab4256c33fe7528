package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func TestBugsInTheAgentLeaveTheApplicationRunning(t *testing.T) {
	library := filepath.Join(t.TempDir(), "faulty.so")
	link := exec.Command("scripts/link-agent.sh", "./testdata/agent/faulty", library)
	link.Dir = testenv.Path(".")
	if out, err := link.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// afterBug returns a JVM whose agent wrote one snapshot, and then ran into a bug.
	afterBug := func(t *testing.T, jdk *jvmrun.JDK, bug, options string) subject {
		jvm := start(t, java(t, jdk, "-agentpath:"+library+"=file="+historyFile+options))
		jvm.collect()
		if err := os.Symlink(bug, jvm.path("bug")); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, "the message", func() bool { return jvm.Stderr() != "" })
		return jvm
	}

	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, bug := range []string{"nil", "wild"} {
			jvm := afterBug(t, jdk, bug, "")
			// The hook engine refuses slots that are still hooked.
			jvm.request(control.Attach, "engine=hook,file=again.htap")
			jvm.collect()
			jvm.Finish()
			requireMessages(t, jvm.Stderr(), "nil pointer dereference, in main.bug")
			if n := len(jvmtest.Snapshots(t, jvm.path(historyFile))); n != 1 {
				t.Errorf("%d snapshots, want only the one before the panic", n)
			}
		}
	})

	for bug, said := range map[string]string{
		"memory": "out of memory", "stack": "stack overflow",
		"unlock": "unlock of unlocked mutex", "goroutine": "nothing guards",
	} {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			jvm := afterBug(t, jvmtest.Newest(t), bug, ",alloc=on,offheap=on")
			testenv.Eventually(t, "the stacks", func() bool { return strings.Contains(jvm.Stderr(), "goroutine ") })
			jvm.Ask("gc")
			jvm.Ask("exhaust 1")
			if _, err := jvm.connect().Control(t.Context(), control.Request{Command: control.Status}); err == nil {
				t.Error("a dead agent gave its status")
			}
			jvm.Finish()
			jvm.requireQuiet()
			requireMessages(t, jvm.Stderr(), "stopped until the JVM restarts")
			if !strings.Contains(jvm.Stderr(), said) {
				t.Errorf("stderr lacks %q", said)
			}
			requireSnapshots(t, jvm.path(historyFile), 1)
		})
	}
}
