package graph

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// subject is a JVM that runs testdata/graph/Known.java, at first without the agent.
type subject struct {
	*jvmtest.JVM
	t *testing.T
}

// ways are the flags that choose where a graph is traced. ZGC takes the pause for both.
var ways = map[string][]string{"gentlest": nil, "in the pause": {"--no-fork"}}

func java(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options ...string) *exec.Cmd {
	t.Helper()
	jvmtest.Agent(t)
	args := slices.Concat(jdk.Flags(collector), []string{"-Xmx512m"}, options, []string{"-cp", jvmtest.Compile(t, "testdata/graph/Known.java"), "Known"})
	cmd := exec.Command(jdk.Tool("java"), args...)
	cmd.Dir = t.TempDir()
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd, commands ...string) subject {
	t.Helper()
	jvm := jvmtest.StartCommand(t, cmd)
	jvm.Expect("ready")
	for _, command := range commands {
		jvm.Ask(command)
	}
	return subject{jvm, t}
}

// afterMounts has cmd run after a script, in a mount namespace of its own.
func afterMounts(t *testing.T, script string, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root")
	}
	cmd.Path, cmd.Args = testenv.Tool(t, "unshare"), slices.Concat([]string{"unshare", "--mount", "sh", "-c", script + ` && exec "$@"`, "sh"}, cmd.Args)
	return cmd
}

func (s subject) path(name string) string { return filepath.Join(s.Dir, name) }

func (s subject) graphArgs(output string, flags ...string) []string {
	return slices.Concat([]string{"graph", strconv.Itoa(s.PID), "-o", output}, flags)
}

// capture runs the command, and returns the graph and what was printed.
func (s subject) capture(flags ...string) (*graph.Graph, string) {
	s.t.Helper()
	printed := jvmtest.Heaptap(s.t, s.graphArgs(s.path("known.hgraph"), flags...)...)
	return open(s.t, s.path("known.hgraph")), printed
}

// requireRefusal runs the command, which must fail for a reason and leave nothing behind.
func (s subject) requireRefusal(reason, output string, flags ...string) {
	s.t.Helper()
	if r := jvmtest.Run(s.t, s.graphArgs(output, flags...)...); r.Status != 1 || !strings.Contains(r.Stderr, reason) {
		s.t.Errorf("status %d, want 1 and %q in:\n%s%s", r.Status, reason, r.Stdout, r.Stderr)
	}
	s.requireUnharmed()
}

func (s subject) requireUnharmed() {
	s.t.Helper()
	s.Ask("ping")
	testenv.Eventually(s.t, "no child is left", func() bool { return len(s.children()) == 0 })
	if left, _ := filepath.Glob(s.path(".heaptap-*")); len(left) > 0 {
		s.t.Errorf("%v is left", left)
	}
}

// children lists the JVM's child processes, zombies too.
func (s subject) children() (pids []int) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		if p.PID == s.PID {
			continue
		}
		if stat, err := p.Stat(); err == nil && stat.PPID == s.PID {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func open(t *testing.T, path string) *graph.Graph {
	t.Helper()
	g, err := graph.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func className(g *graph.Graph, o graph.Object) string { return g.Classes[g.ClassOf(o)].Name }

func instances(g *graph.Graph, class string) (found []graph.Object) {
	for o := range g.Objects() {
		if className(g, o) == class {
			found = append(found, o)
		}
	}
	return found
}

// static returns the target of a static field of Known.
func static(t *testing.T, g *graph.Graph, name string) graph.Object {
	t.Helper()
	for _, class := range g.Classes {
		if class.Name == "Known" {
			return field(g, class.Mirror.Object, "Known."+name)
		}
	}
	t.Fatal("the graph lacks the class Known")
	return 0
}

func field(g *graph.Graph, o graph.Object, name string) graph.Object {
	for f, target := range g.References(o) {
		if f != 0 && g.FieldName(f) == name {
			return target
		}
	}
	return 0
}

// reachable returns the objects that a walk from some reaches. An object leads to its class too.
func reachable(g *graph.Graph, from ...graph.Object) map[graph.Object]bool {
	seen := map[graph.Object]bool{}
	for len(from) > 0 {
		o := from[len(from)-1]
		if from = from[:len(from)-1]; o == 0 || seen[o] {
			continue
		}
		seen[o] = true
		from = append(from, g.Classes[g.ClassOf(o)].Mirror.Object)
		for _, target := range g.References(o) {
			from = append(from, target)
		}
	}
	return seen
}
