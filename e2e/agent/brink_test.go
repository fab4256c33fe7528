package agent_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// A thread that attaches allocates its java.lang.Thread, and this heap has no room for one.
func TestTheAgentIsNeverTheAllocationThatEndsAJVM(t *testing.T) {
	t.Parallel()
	jvmtest.EachJDK(t, []int{17, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := subject{jvmtest.Start(t, jdk, jvmrun.G1, "-Xshare:off", "-Xms32m", "-Xmx32m", "-XX:+ExitOnOutOfMemoryError",
			agentWith(t, noLimits), "-cp", jvmtest.Compile(t, "testdata/agent/Brink.java"), "Brink"), t}
		jvm.Expect("ready")
		jvm.request(control.Status, "") // HotSpot allocates for its attach listener too
		jvm.Ask("")
		jvm.Ask("f")
		testenv.Eventually(t, "the full heap's snapshot", func() bool {
			entries := jvmtest.History(t, jvm.path(historyFile)).Entries()
			return len(entries) > 0 && entries[len(entries)-1].Bytes > 29<<20
		})
		jvm.request(control.Set, "interval=1s")
		testenv.Eventually(t, "the timer", func() bool { return strings.Contains(jvm.Stderr(), "no snapshot on the timer") })
		jvmtest.Heaptap(t, "graph", strconv.Itoa(jvm.PID))
		jvm.Finish()
	})
}
