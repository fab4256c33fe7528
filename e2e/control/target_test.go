package control

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

const (
	held      = 50_000
	heldClass = "Target$Held"
)

// target is a JVM that runs Target.java.
type target struct {
	*jvmtest.JVM
	t   *testing.T
	pid string // the JVM's, where a wrapper program is its parent
}

func classes(t *testing.T) string {
	t.Helper()
	jvmtest.Agent(t)
	return jvmtest.Compile(t, "testdata/attach/Target.java")
}

// launch starts a target and does not wait for it.
func launch(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options ...string) target {
	t.Helper()
	jvmtest.CLI(t)
	jvm := jvmtest.Start(t, jdk, collector, slices.Concat([]string{"-Xmx256m", "-Xloggc:gc.log"}, options, []string{"-cp", classes(t), "Target"})...)
	return target{jvm, t, strconv.Itoa(jvm.PID)}
}

// start returns a target that holds a known number of objects.
func start(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options ...string) target {
	t.Helper()
	return launch(t, jdk, collector, options...).filled()
}

func (j target) filled() target {
	j.t.Helper()
	j.Expect("ready")
	j.Ask(fmt.Sprint("hold ", held))
	return j
}

// heaptap runs a command on this JVM and requires success.
func (j target) heaptap(command string, arguments ...string) jvmtest.Result {
	j.t.Helper()
	result := jvmtest.Run(j.t, append([]string{command, j.pid}, arguments...)...)
	if result.Status != 0 {
		j.t.Fatalf("heaptap %s %q: status %d\n%s", command, arguments, result.Status, result.Stderr)
	}
	return result
}

// refuses runs a command on this JVM and requires that it fails with a reason.
func (j target) refuses(reason, command string, arguments ...string) {
	j.t.Helper()
	result := jvmtest.Run(j.t, append([]string{command, j.pid}, arguments...)...)
	if result.Status != 1 || !strings.Contains(result.Stderr, reason) {
		j.t.Fatalf("heaptap %s %q: status %d, want 1 and %q in:\n%s", command, arguments, result.Status, reason, result.Stderr)
	}
}

type status struct {
	PID                                           int
	JDK, Main, Agent, Engine, File, Options, User string
	FileFromHere                                  string `json:"file_from_here"`
	Snapshots                                     int
}

func (j target) status() status {
	j.t.Helper()
	return decode[status](j.t, j.heaptap("status", "--format", "json").Stdout)[0]
}

func decode[Row any](t *testing.T, text string) []Row {
	t.Helper()
	var rows []Row
	if err := json.Unmarshal([]byte(text), &rows); err != nil || len(rows) == 0 {
		t.Fatalf("no rows in %q: %v", text, err)
	}
	return rows
}

// wantHeld checks a histogram in JSON against what the target is known to hold.
func wantHeld(t *testing.T, histogram string, want int) {
	t.Helper()
	got := 0
	for _, row := range decode[struct {
		Class   string
		Objects int
	}](t, histogram) {
		if row.Class == heldClass {
			got = row.Objects
		}
	}
	if got != want {
		t.Fatalf("%d objects of %s, want %d", got, heldClass, want)
	}
}

// snapshot takes one, checks it, and returns the command's notices.
func (j target) snapshot(want int) string {
	j.t.Helper()
	result := j.heaptap("snapshot", "--format", "json")
	wantHeld(j.t, result.Stdout, want)
	return result.Stderr
}

// gcLog counts the lines of the JVM's own log that hold any of the texts.
func (j target) gcLog(texts ...string) int {
	j.t.Helper()
	count := 0
	for line := range strings.Lines(read(j.t, filepath.Join(j.Dir, "gc.log"))) {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) }) {
			count++
		}
	}
	return count
}

func (j target) fullGCs() int {
	j.t.Helper()
	return j.gcLog("Pause Full", "Full GC")
}

// finishQuietly requires that the JVM still works, and that no SIGQUIT made it dump its threads.
func (j target) finishQuietly() {
	j.t.Helper()
	j.Ask("hold 0")
	j.Finish()
	if strings.Contains(j.Stdout(), "Full thread dump") {
		j.t.Error("the JVM printed a thread dump")
	}
}

func (j target) proc(name string) string { return filepath.Join("/proc", j.pid, name) }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	if out, err := exec.Command(testenv.Tool(t, program), arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, arguments, err, out)
	}
}

// copyOfAgent puts the library in a folder that only its owner may enter.
func copyOfAgent(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.Chmod(filepath.Dir(path), 0o700))
	run(t, "cp", jvmtest.Agent(t), path)
	return path
}
