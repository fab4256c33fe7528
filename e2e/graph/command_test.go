package graph

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

func TestCommandNeedsNoAgentAndCollectsNothing(t *testing.T) {
	t.Parallel()
	s := start(t, java(t, jvmtest.Newest(t), jvmrun.G1, "-Xmn64m", "-Xlog:gc:file=gc.log"))
	command := exec.Command(jvmtest.CLI(t), "graph", strconv.Itoa(s.PID))
	command.Dir = t.TempDir()
	printed, err := command.Output()
	match := regexp.MustCompile(`^(\S+\.hgraph): [\d.]+ kB, [\d,]+ objects; paused [\d.]+ m?s\nForked`).FindSubmatch(printed)
	if err != nil || match == nil {
		t.Fatalf("%v:\n%s", err, printed)
	}
	path := filepath.Join(command.Dir, string(match[1]))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v (%v)", info, err)
	}
	if g := open(t, path); g.PID != s.PID || g.Main != "Known" || g.Collector != "G1" || g.Pause <= 0 {
		t.Errorf("the header is %+v", g.Header)
	}
	if log, err := os.ReadFile(s.path("gc.log")); err != nil || strings.Contains(string(log), "Pause") {
		t.Errorf("the JVM collected (%v):\n%s", err, log)
	}
	if r := jvmtest.Run(t, "detach", strconv.Itoa(s.PID)); !strings.Contains(r.Stdout+r.Stderr, "not active") {
		t.Errorf("the agent is still attached: %+v", r)
	}
}

func TestGraphGoesBesideTheSnapshots(t *testing.T) {
	t.Parallel()
	s := start(t, java(t, jvmtest.Newest(t), jvmrun.Parallel, jvmtest.AgentPath(t, "file=app.htap")))
	path, _, _ := strings.Cut(jvmtest.Heaptap(t, "graph", strconv.Itoa(s.PID)), ": ")
	if filepath.Dir(path) != s.Dir || len(instances(open(t, path), "Known$Node")) != 5000 {
		t.Errorf("the graph is in %s", path)
	}
}

// Garbage counts towards the expected pause, and costs the test less than live objects would.
func TestLongPauseNeedsTheFlag(t *testing.T) {
	t.Parallel()
	s := start(t, java(t, jvmtest.Newest(t), jvmrun.Serial, "-Xmx2g", "-Xmn1800m"), "leaves 50000000")
	s.requireRefusal("s; --pause allows that", s.path("known.hgraph"), "--no-fork")
	if g, _ := s.capture("--no-fork", "--pause"); len(instances(g, "Known$Node")) != 5000 {
		t.Errorf("the graph has %d objects", g.Len())
	}
}

func TestHeapThatIsFull(t *testing.T) {
	t.Parallel()
	s := start(t, java(t, jvmtest.JDK(t, 17), jvmrun.G1, "-Xmx32m"))
	s.Jcmd("VM.version") // HotSpot cannot start its attach listener in a full heap
	s.Ask("fill")
	if g, _ := s.capture("--pause"); len(instances(g, "Known$Base")) < 1_000_000 {
		t.Errorf("the graph has %d objects", g.Len())
	}
}
