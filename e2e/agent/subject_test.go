// Package agent_test checks on real JVMs that the agent is a good guest.
package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// The oldest and the newest JDK, and the one between them where HotSpot's signal code changed.
var jdks = []int{8, 17, 25}

const historyFile = "app.htap"

// subject is a JVM that runs Subject.java.
type subject struct {
	*jvmtest.JVM
	t *testing.T
}

// agentWith is the flag that loads the agent, writing to historyFile.
func agentWith(t *testing.T, options ...string) string {
	t.Helper()
	return jvmtest.AgentPath(t, append(options, "file="+historyFile)...)
}

func classPath(t *testing.T) string {
	t.Helper()
	return jvmtest.Compile(t, "testdata/agent/Subject.java")
}

// java is the command that runs Subject on a small heap, on Serial unless flags choose a collector.
func java(t *testing.T, jdk *jvmrun.JDK, flags ...string) *exec.Cmd {
	t.Helper()
	if !slices.ContainsFunc(flags, func(f string) bool { return strings.HasPrefix(f, "-XX:+Use") && strings.HasSuffix(f, "GC") }) {
		flags = slices.Concat(jdk.Flags(jvmrun.Serial), flags)
	}
	cmd := exec.Command(jdk.Tool("java"), slices.Concat([]string{"-Xmx32m"}, flags, []string{"-cp", classPath(t), "Subject"})...)
	cmd.Dir, cmd.Env = t.TempDir(), jvmrun.Environ()
	return cmd
}

// under makes a program such as prlimit run cmd.
func under(t *testing.T, cmd *exec.Cmd, wrapper ...string) *exec.Cmd {
	t.Helper()
	cmd.Path, cmd.Args = testenv.Tool(t, wrapper[0]), slices.Concat(wrapper, cmd.Args)
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) subject {
	t.Helper()
	jvm := jvmtest.StartCommand(t, cmd)
	jvm.Expect("ready")
	return subject{jvm, t}
}

func (s subject) path(name string) string { return filepath.Join(s.Dir, name) }

func (s subject) connect() *attach.JVM {
	s.t.Helper()
	jvm, err := attach.Open(s.PID)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = jvm.Close() })
	return jvm
}

// load is what jcmd's JVMTI.agent_load does.
func (s subject) load(library, options string) error {
	s.t.Helper()
	return s.connect().Load(s.t.Context(), library, options)
}

func (s subject) request(command control.Command, options string) control.Reply {
	s.t.Helper()
	reply, err := s.connect().Control(s.t.Context(), control.Request{Command: command, Options: options})
	if err != nil || reply.Error != "" {
		s.t.Fatalf("%s: %v %s", command, err, reply.Error)
	}
	return reply
}

// collect runs a full GC and waits until its snapshot is written or lost.
func (s subject) collect() control.Reply {
	s.t.Helper()
	before := s.request(control.Status, "")
	s.Ask("gc")
	var after control.Reply
	testenv.Eventually(s.t, "a snapshot", func() bool {
		after = s.request(control.Status, "")
		return after.Snapshots+after.Dropped > before.Snapshots+before.Dropped
	})
	return after
}

func messages(output string) (lines []string) {
	for line := range strings.Lines(output) {
		if _, message, ok := strings.Cut(line, "heaptap: "); ok {
			lines = append(lines, message)
		}
	}
	return lines
}

// requireMessages requires that the agent said exactly so many lines, each with its part.
func requireMessages(t *testing.T, output string, parts ...string) {
	t.Helper()
	if lines := messages(output); !slices.EqualFunc(lines, parts, strings.Contains) {
		t.Errorf("the agent said %q, want lines with %q", lines, parts)
	}
}

// requireQuiet requires that only the application wrote to stdout.
func (s subject) requireQuiet() {
	s.t.Helper()
	for line := range strings.Lines(s.Stdout()) {
		if line != "ready\n" && !strings.HasPrefix(line, "ok") {
			s.t.Fatalf("on stdout: %q", line)
		}
	}
}

// requireSnapshots requires a file without damage, with at least so many snapshots.
func requireSnapshots(t *testing.T, file string, least int) {
	t.Helper()
	history := jvmtest.History(t, file)
	if len(history.Entries()) < least || len(history.Damage()) > 0 {
		t.Errorf("%s has %d snapshots, want at least %d; damage: %v", file, len(history.Entries()), least, history.Damage())
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root")
	}
}
