package jvmtest

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// JVM is a child JVM whose methods fail the test on any error. It is killed when the test ends,
// and if the test failed its output and crash log are shown.
type JVM struct {
	*jvmrun.Process
	t testing.TB
}

// Start runs java in a temporary folder of its own. An empty collector leaves the choice to the JVM.
func Start(t testing.TB, jdk *jvmrun.JDK, collector jvmrun.Collector, args ...string) *JVM {
	t.Helper()
	return StartCommand(t, exec.Command(jdk.Tool("java"), slices.Concat(jdk.Flags(collector), args)...))
}

// StartCommand is Start for a JVM that needs its own environment, folder or wrapper program.
func StartCommand(t testing.TB, cmd *exec.Cmd) *JVM {
	t.Helper()
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	process, err := jvmrun.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return adopt(t, process)
}

func adopt(t testing.TB, process *jvmrun.Process) *JVM {
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Logf("%s\nstdout:\n%s\nstderr:\n%s\n%s", process, tail(process.Stdout()), tail(process.Stderr()), process.CrashLog())
		}
	})
	return &JVM{process, t}
}

func tail(text string) string {
	const limit = 6000
	return text[max(0, len(text)-limit):]
}

func patiently[T any](t testing.TB, step func(context.Context) (T, error)) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	result, err := step(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Send writes one line to stdin.
func (j *JVM) Send(line string) {
	j.t.Helper()
	if err := j.Process.Send(line); err != nil {
		j.t.Fatal(err)
	}
}

// Expect skips to the next line of stdout that starts with prefix, and returns the rest of it.
func (j *JVM) Expect(prefix string) string {
	j.t.Helper()
	return patiently(j.t, func(ctx context.Context) (string, error) { return j.Process.Expect(ctx, prefix) })
}

// Ask sends a command and returns the rest of the next line that starts with "ok".
func (j *JVM) Ask(command string) string {
	j.t.Helper()
	j.Send(command)
	return j.Expect("ok")
}

// Wait closes stdin and returns the exit status: 128 plus its number if a signal ended the JVM.
func (j *JVM) Wait() int {
	j.t.Helper()
	return patiently(j.t, j.Process.Wait)
}

// Finish closes stdin and requires a clean exit.
func (j *JVM) Finish() {
	j.t.Helper()
	if status := j.Wait(); status != 0 {
		j.t.Fatalf("the JVM exited with status %d", status)
	}
}

// Result is the outcome of a command.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs the heaptap command, whatever its exit status.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	cli := CLI(t)
	return patiently(t, func(ctx context.Context) (Result, error) {
		var stdout, stderr strings.Builder
		cmd := exec.CommandContext(ctx, cli, args...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			return Result{}, err
		}
		return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, ctx.Err()
	})
}

// Heaptap runs the heaptap command, requires success, and returns its stdout.
func Heaptap(t testing.TB, args ...string) string {
	t.Helper()
	result := Run(t, args...)
	if result.Status != 0 {
		t.Fatalf("heaptap %s: status %d\n%s%s", strings.Join(args, " "), result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
