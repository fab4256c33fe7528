package graph

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var captures = flag.Int("captures", 6, "how many graphs in a row TestCapturesUnderLoad takes of each JVM")

func TestCapturesUnderLoad(t *testing.T) {
	t.Parallel()
	for _, p := range []struct {
		jdk       int
		collector jvmrun.Collector
	}{{8, jvmrun.G1}, {17, jvmrun.Shenandoah}, {17, jvmrun.ZGCSingle}, {21, jvmrun.Parallel}, {25, jvmrun.G1}, {25, jvmrun.ZGC}, {25, jvmrun.ShenandoahGen}} {
		jvmtest.EachCollector(t, []int{p.jdk}, []jvmrun.Collector{p.collector}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
			s := start(t, java(t, jdk, collector, "-Xmx96m", "-XX:+ExplicitGCInvokesConcurrent"), "churn")
			virtual := 0
			if jdk.Major >= 21 {
				s.Ask("virtual 20")
				virtual = 20
			}
			for i := range *captures {
				g, err := matrix.CaptureGraph(t.Context(), s.PID, jvmtest.Agent(t), control.GraphRequest{NoFork: i%4 == 3, LongPause: true})
				if err != nil {
					t.Fatalf("capture %d: %v", i, err)
				}
				counts := matrix.GraphHistogram(g)
				if nodes, locals := counts["Known$Node"].Objects, counts["Known$OnlyVirtual"].Objects; nodes != 5000 || locals != uint64(virtual) {
					t.Fatalf("capture %d has %d nodes and %d locals of virtual threads", i, nodes, locals)
				}
			}
			s.Ask("spawn")
			s.requireUnharmed()
			s.Finish()
		})
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	cmd := java(t, jvmtest.Newest(t), jvmrun.G1, jvmtest.AgentPath(t, "file=disk/app.htap"))
	s := start(t, afterMounts(t, "mkdir disk && mount -t tmpfs -o size=128k none disk", cmd))
	disk := fmt.Sprintf("/proc/%d/cwd/disk", s.PID)
	s.requireRefusal("there is room for", filepath.Join(disk, "known.hgraph"))
	if r := jvmtest.Run(t, "graph", fmt.Sprint(s.PID)); r.Status != 1 || !strings.Contains(r.Stderr, "there is room for") {
		t.Errorf("beside the snapshots: status %d:\n%s", r.Status, r.Stderr)
	}
	if files, _ := os.ReadDir(disk); len(files) > 1 {
		t.Errorf("%v are left", files)
	}
	// This disk fills up only as it is written.
	for _, flags := range ways {
		s.requireRefusal("no space left", "/dev/full", flags...)
	}
	s.capture()
}

// withMemory starts a JVM to which the machine seems to have little free memory, and returns what changes that.
func withMemory(t *testing.T, commands ...string) (s subject, setFree func(mebibytes int)) {
	t.Helper()
	cmd := java(t, jvmtest.Newest(t), jvmrun.G1)
	path := filepath.Join(cmd.Dir, "meminfo")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	setFree = func(mebibytes int) {
		if _, err := file.WriteAt(fmt.Appendf(nil, "MemTotal: 16777216 kB\nMemAvailable: %8d kB\n", mebibytes<<10), 0); err != nil {
			t.Fatal(err)
		}
	}
	setFree(8000)
	return start(t, afterMounts(t, "mount --bind meminfo /proc/meminfo", cmd), commands...), setFree
}

// stalledFile returns a FIFO that is open, and never read.
func (s subject) stalledFile() string {
	s.t.Helper()
	path := s.path("stalled")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		s.t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = file.Close() })
	return path
}

func TestTightMemoryAndStalledDisk(t *testing.T) {
	t.Parallel()
	s, setFree := withMemory(t, "nodes 1000000", "gc")
	stalled := s.stalledFile()
	s.requireRefusal("gave up after", stalled, "--timeout=3s")

	setFree(32)
	g, printed := s.capture("--pause")
	if g.Forked || !strings.Contains(printed, "a fork could need") || len(instances(g, "Known$Node")) != 1_005_000 {
		t.Errorf("with 32 MB free, %d objects:\n%s", g.Len(), printed)
	}
	// The ring is now too small for the graph, so the pause depends on the disk.
	s.requireRefusal("check the disk", stalled, "--pause")

	setFree(8)
	s.requireRefusal("of memory", s.path("other.hgraph"), "--pause")
}

func TestRefusedForkFallsBackToThePause(t *testing.T) {
	t.Parallel()
	cmd := java(t, jvmtest.Newest(t), jvmrun.Serial)
	wrapper := filepath.Join(cmd.Dir, "nofork")
	if out, err := exec.Command(testenv.Tool(t, "gcc"), "-o", wrapper, testenv.Path("testdata/graph/nofork.c")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd.Path, cmd.Args = wrapper, append([]string{wrapper}, cmd.Args...)
	s := start(t, cmd)
	if g, printed := s.capture(); g.Forked || !strings.Contains(printed, "refused a fork") || len(instances(g, "Known$Node")) != 5000 {
		t.Errorf("%d objects:\n%s", g.Len(), printed)
	}
	s.requireNoForkAdviceLeft()
}

func (s subject) requireNoForkAdviceLeft() {
	s.t.Helper()
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", s.PID))
	if err != nil || strings.Contains(string(mappings), " dc ") {
		s.t.Errorf("a mapping is still left out of forks (%v)", err)
	}
}

// stopChild starts a capture, and stops its child once that has confined itself. A child that is too
// quick to catch gives a graph, and another is tried.
func (s subject) stopChild() (child procfs.Proc, command *exec.Cmd, stderr *strings.Builder) {
	s.t.Helper()
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); {
		command, stderr = exec.Command(jvmtest.CLI(s.t), s.graphArgs(s.path("stopped.hgraph"))...), new(strings.Builder)
		command.Stderr = stderr
		if err := command.Start(); err != nil {
			s.t.Fatal(err)
		}
		for state(command.Process.Pid) != "Z" {
			for _, pid := range s.children() {
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
				if !strings.Contains(string(status), "heaptap-graph") || unix.Kill(pid, unix.SIGSTOP) != nil {
					continue
				}
				testenv.Eventually(s.t, "the child stops or ends", func() bool { return !strings.ContainsAny(state(pid), "RSD") })
				if child, _ = procfs.NewProc(pid); state(pid) == "T" {
					return child, command, stderr
				}
			}
		}
		if err := errors.Join(command.Wait(), os.Remove(s.path("stopped.hgraph"))); err != nil {
			s.t.Fatalf("%v: %s", err, stderr)
		}
	}
	s.t.Fatal("no child was caught")
	return child, nil, nil
}

// state returns a process's state as ps shows it, or "" if there is none.
func state(pid int) string {
	process, _ := procfs.NewProc(pid)
	stat, _ := process.Stat()
	return stat.State
}

func TestChildIsConfinedAndAlwaysEnded(t *testing.T) {
	t.Parallel()
	s, setFree := withMemory(t, "nodes 3000000", "gc")
	requireFailure := func(command *exec.Cmd, stderr *strings.Builder, reason string) {
		t.Helper()
		if err := command.Wait(); err == nil || !strings.Contains(stderr.String(), reason) {
			t.Errorf("%v, want a failure and %q in: %s", err, reason, stderr)
		}
		if _, err := os.Stat(s.path("stopped.hgraph")); err == nil {
			t.Error("a failed capture left a file")
		}
		s.requireUnharmed()
	}

	child, command, stderr := s.stopChild()
	descriptors, err := child.FileDescriptors()
	childLimits, _ := child.Limits()
	score, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", child.PID))
	if err != nil || len(descriptors) > 0 || childLimits.CoreFileSize != 0 || string(score) != "1000\n" {
		t.Errorf("the child has the descriptors %v (%v), a core limit of %d and the score %q", descriptors, err, childLimits.CoreFileSize, score)
	}
	s.Ask("spawn") // the application runs, and its own children are not mixed up with this one
	s.requireNoForkAdviceLeft()
	_ = unix.Kill(child.PID, unix.SIGKILL)
	requireFailure(command, stderr, "ended early")

	_, command, stderr = s.stopChild()
	setFree(10)
	requireFailure(command, stderr, "memory ran low")
	setFree(8000)

	_, command, stderr = s.stopChild()
	_ = command.Process.Signal(os.Interrupt)
	requireFailure(command, stderr, "interrupt")

	child, command, _ = s.stopChild()
	s.Kill()
	testenv.Eventually(t, "the child ends with the JVM", func() bool { return state(child.PID) == "" || state(child.PID) == "Z" })
	if command.Wait() == nil {
		t.Error("the command succeeded without its JVM")
	}
}
