// Package run tests `heaptap run` on real JVMs.
package run

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

// job is the command line of a JVM that runs Job.java.
func job(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, mode string) []string {
	return slices.Concat([]string{filepath.Join(jdk.Home, "bin", "java")}, jdk.Flags(collector),
		[]string{"-Xms256m", "-Xmx256m", "-cp", jvmtest.Compile(t, "testdata/run"), "Job", mode})
}

func shellWords(words []string) string { return "'" + strings.Join(words, "' '") + "'" }

// arguments shortens the interval, to keep the tests quick.
func arguments(t *testing.T, flags []string, command ...string) []string {
	return slices.Concat([]string{"run", "--library", jvmtest.Agent(t), "--options", "interval=500ms"}, flags, []string{"--"}, command)
}

func expect(t *testing.T, got jvmtest.Result, status int, texts ...string) {
	t.Helper()
	if got.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got.Stdout+got.Stderr, text) }) {
		t.Errorf("status %d, want %d and %q in:\n%s%s", got.Status, status, texts, got.Stdout, got.Stderr)
	}
}

// untilAVerdict runs heaptap, and ends its job once a file beneath folder has enough snapshots.
func untilAVerdict(t *testing.T, cmd *exec.Cmd, folder string) jvmtest.Result {
	t.Helper()
	run := jvmtest.StartCommand(t, cmd)
	testenv.Eventually(t, "there are 9 snapshots", func() bool {
		files, _ := filepath.Glob(filepath.Join(folder, "*", "*.htap"))
		return slices.ContainsFunc(files, func(file string) bool {
			h, err := snapshot.Open(file)
			if err != nil {
				return false
			}
			defer h.Close()
			return len(h.Entries()) >= 9
		})
	})
	run.Send("stop")
	status := run.Wait()
	return jvmtest.Result{Stdout: run.Stdout(), Stderr: run.Stderr(), Status: status}
}

func TestALeakFailsOnEveryCollector(t *testing.T) {
	check := func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		t.Parallel()
		folder := t.TempDir()
		got := untilAVerdict(t, exec.Command(jvmtest.CLI(t), arguments(t, []string{"--fail", "-o", folder}, job(t, jdk, collector, "leak")...)...), folder)
		expect(t, got, 1, "== Job (pid ", "Job.results", "the files are in")
		graphs, _ := filepath.Glob(filepath.Join(folder, "*", "*.hgraph"))
		if len(graphs) == 0 || strings.Contains(got.Stderr, ".hgraph") {
			t.Errorf("want graphs, and no line for each; got %v and:\n%s", graphs, got.Stderr)
		}
	}
	jvmtest.EachCollector(t, []int{25}, []jvmrun.Collector{jvmrun.Serial, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}, check)
	jvmtest.EachCollector(t, []int{8}, []jvmrun.Collector{jvmrun.Parallel}, check)
}

func TestAHealthyJVMPassesBesideABriefOne(t *testing.T) {
	temporary := filepath.Join(t.TempDir(), "it's 100%p #1")
	if err := os.Mkdir(temporary, 0o700); err != nil {
		t.Fatal(err)
	}
	args := arguments(t, []string{"--fail"}, "sh", "-c",
		shellWords(job(t, jvmtest.Newest(t), jvmrun.Serial, "brief"))+" && "+shellWords(job(t, jvmtest.Newest(t), jvmrun.Serial, "healthy")))
	cmd := exec.Command(jvmtest.CLI(t), args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+temporary, "JAVA_TOOL_OPTIONS=-Dgreeting=hello")
	expect(t, untilAVerdict(t, cmd, temporary), 0, " hello\n", "no leak", "too briefly for a verdict: 1")
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestExitStatuses(t *testing.T) {
	brief := job(t, jvmtest.Newest(t), jvmrun.Serial, "brief")
	for _, c := range []struct {
		flags, command []string
		status         int
		text           string
	}{
		{nil, brief, 0, "too little data: a verdict takes"},
		{[]string{"--fail"}, brief, 3, "too little data: a verdict takes"},
		{[]string{"--fail"}, []string{"true"}, 3, "no JVM loaded the agent"},
		{[]string{"--fail"}, []string{"sh", "-c", "exit 42"}, 42, ""},
		{nil, []string{"sh", "-c", "kill -KILL $$"}, 137, ""},
		{nil, []string{"./no-such-command"}, 127, "no-such-command"},
		{[]string{"--options", "file=a.htap"}, brief, 2, "-o chooses the folder"},
		{nil, nil, 2, "Usage"},
	} {
		expect(t, jvmtest.Run(t, arguments(t, c.flags, c.command...)...), c.status, c.text)
	}
}

func TestASignalEndsTheCommandAndTheVerdictFollows(t *testing.T) {
	folder := t.TempDir()
	run := jvmtest.StartCommand(t, exec.Command(jvmtest.CLI(t), arguments(t, []string{"-o", folder}, job(t, jvmtest.Newest(t), jvmrun.Serial, "leak")...)...))
	run.Expect("pid")
	if err := syscall.Kill(run.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	status := run.Wait()
	expect(t, jvmtest.Result{Stdout: run.Stdout(), Stderr: run.Stderr(), Status: status}, 128+int(syscall.SIGTERM), "too little data")
}

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	if terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	return keyboard, terminal
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	keyboard, terminal := openTerminal(t)
	// Two signals that arrive together count as one, so heaptap is held until the command has handled the key.
	const script = `n=0; trap 'n=$((n+1)); echo interrupted' INT; trap 'echo "total $n"; exit' TERM; echo ready; while :; do sleep 0.05; done`
	cmd := exec.Command(jvmtest.CLI(t), arguments(t, nil, "sh", "-c", script)...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop := time.AfterFunc(testenv.Patience, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	defer stop.Stop()
	lines := bufio.NewScanner(output)
	lines.Scan()
	err = cmd.Process.Signal(syscall.SIGSTOP)
	_, keyErr := keyboard.WriteString("\x03")
	lines.Scan()
	err = errors.Join(err, keyErr, cmd.Process.Signal(syscall.SIGCONT), cmd.Process.Signal(syscall.SIGTERM))
	if lines.Scan(); err != nil || lines.Text() != "total 1" {
		t.Errorf("the command said %q: %v", lines.Text(), err)
	}
	_, _ = io.Copy(io.Discard, output)
	_ = cmd.Wait() // the line above is what counts
}

func TestTheAgentStopsInADaemon(t *testing.T) {
	output := filepath.Join(t.TempDir(), "daemon.out")
	script := fmt.Sprintf("%s >%[2]s 2>&1 & until grep -qs ^pid %[2]s; do sleep 0.05; done", shellWords(job(t, jvmtest.Newest(t), jvmrun.G1, "healthy")), output)
	got := jvmtest.Run(t, arguments(t, []string{"-o", t.TempDir()}, "sh", "-c", script)...)
	text, _ := os.ReadFile(output)
	pid := string(regexp.MustCompile(`(?m)^pid (\d+)`).FindSubmatch(text)[1])
	t.Cleanup(func() {
		number, _ := strconv.Atoi(pid)
		_ = syscall.Kill(number, syscall.SIGKILL)
	})
	expect(t, got, 0)
	expect(t, jvmtest.Run(t, "status", pid, "--format", "json"), 0, `"agent": "detached"`)
}
