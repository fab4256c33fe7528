package allocs

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

var pool = snapshot.ThreadCount{Pattern: "a-rather-long-pool-#-thread-#", Live: 120}

func TestProcessFiguresMatchTheJVMsOwn(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 9, 11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.Serial, "refs=off", "-XX:+PerfDisableSharedMem", "-Xbatch")
		s.Ask("figures")
		s.Ask("threads 120")
		s.Ask("loaders 100")
		s.Ask("gc") // some JDKs give metaspace back only after the snapshot
		got := s.snapshot().Process
		var want snapshot.Process
		_, err := fmt.Sscan(s.Ask("figures"), &want.Metaspace, &want.CompiledCode, &want.ClassesLoaded, &want.ClassesUnloaded, &want.ThreadsStarted, &want.ThreadsLive)
		if err != nil {
			t.Fatal(err)
		}
		process, err := procfs.NewProc(s.PID)
		if err != nil {
			t.Fatal(err)
		}
		status, err := process.NewStatus()
		if err != nil {
			t.Fatal(err)
		}
		within(t, "RSS", got.RSS, status.VmRSS, 0.2)
		within(t, "metaspace", got.Metaspace, want.Metaspace, 0.05)
		within(t, "compiled code", got.CompiledCode, want.CompiledCode, 0.1)
		within(t, "classes loaded", got.ClassesLoaded, want.ClassesLoaded, 0.01)
		within(t, "classes unloaded", got.ClassesUnloaded, want.ClassesUnloaded, 0)
		within(t, "threads started", got.ThreadsStarted, want.ThreadsStarted, 0.01)
		within(t, "live threads", got.ThreadsLive, want.ThreadsLive, 0.01)
		elder := snapshot.ThreadCount{Pattern: "Reference Handler", Live: 1} // older than the agent
		if got.Threads[0] != pool || !slices.Contains(got.Threads, elder) || len(got.Monitors) > 0 {
			t.Errorf("threads are %v, and monitors %v", got.Threads, got.Monitors)
		}
		s.finish()
	})
}

func TestThreadsAreNamedOnAttachWithoutPerfData(t *testing.T) {
	s := start(t, jvmtest.Newest(t), jvmrun.Serial, "", "-XX:-UsePerfData")
	s.Ask("threads 60")
	s.attach("refs=off")
	s.control("detach")
	s.attach("refs=off")
	s.Ask("threads 60")
	if got := s.snapshot().Process; got.Threads[0] != pool || got.RSS == 0 || got.Metaspace == 0 || got.CompiledCode == 0 {
		t.Errorf("got %+v", got)
	}
	s.finish()
}

func TestContendedMonitorsByClass(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 17, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.Serial, "refs=off", "-Xcheck:jni")
		s.Ask("contend 3 1")
		s.control("set", "monitors=on")
		s.Ask("contend 5 20")
		monitors := s.snapshot().Process.Monitors
		i := slices.IndexFunc(monitors, func(m snapshot.MonitorWait) bool { return m.Class == "Allocator$Gate" })
		if i < 0 || monitors[i].Count != 5 || monitors[i].Wait < 5*15*time.Millisecond {
			t.Errorf("got %v, want 5 waits of 20 ms for a Gate", monitors)
		}
		s.finish()
	})
}
