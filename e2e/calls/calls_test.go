// Package calls tests call counts, the deadlock alert and the recipe for SNMP traps on real JVMs.
package calls

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

const (
	poolNames = "calls=a.Pool.acquire+a.Pool.release+a.Pool.get+a.Pool.größe𐐀"
	// The rounds of Caller.java's commands.
	threadRounds, loaderRounds = 50_000, 7
)

type row struct {
	Method, Class, Signature, Problem string
	Calls, Change                     uint64
}

func readCalls(t *testing.T, file string, args ...string) (rows []row) {
	t.Helper()
	output := jvmtest.Heaptap(t, append([]string{"calls", file, "--format", "json"}, args...)...)
	if err := json.Unmarshal([]byte(output), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

// wantRounds requires each of poolNames' methods to have these figures, and returns the other rows.
func wantRounds(t *testing.T, rows []row, calls, change uint64) (others []row) {
	t.Helper()
	missing := map[string]bool{
		"a.Pool.acquire(): int": true, "a.Pool.acquire(int): int": true, "a.Pool.acquire(long, java.lang.String[]): long": true,
		"a.Pool.release(): void": true, "a.Pool.get(): java.lang.String": true, "a.Pool.größe𐐀(): void": true,
	}
	for _, r := range rows {
		if !missing[r.Method+r.Signature] {
			others = append(others, r)
		} else if r.Calls != calls || r.Change != change || r.Class != "a.Pool" || r.Problem != "" {
			t.Errorf("got %+v, want %d calls and a change of %d", r, calls, change)
		}
		delete(missing, r.Method+r.Signature)
	}
	if len(missing) > 0 {
		t.Errorf("missing: %v", missing)
	}
	return others
}

func start(t *testing.T, jdk *jvmrun.JDK, program string, flags ...string) *jvmtest.JVM {
	t.Helper()
	flags = append(flags, "-Xmx64m", "-cp", jvmtest.Compile(t, "testdata/calls"), program)
	jvm := jvmtest.Start(t, jdk, "Serial", flags...)
	jvm.Expect("ok")
	return jvm
}

func control(t *testing.T, jvm *jvmtest.JVM, command string, args ...string) {
	t.Helper()
	jvmtest.Heaptap(t, append([]string{command, strconv.Itoa(jvm.PID)}, args...)...)
}

// finish also requires that only the program wrote to stdout.
func finish(t *testing.T, jvm *jvmtest.JVM) {
	t.Helper()
	jvm.Finish()
	for line := range strings.Lines(jvm.Stdout()) {
		if !strings.HasPrefix(line, "ok") {
			t.Errorf("on stdout: %s", line)
		}
	}
}

func TestCountsAreExact(t *testing.T) {
	counted := map[string]uint64{
		"a.Pool.line": 1, "a.Pool.<init>": 3, "Caller$Shape.corners": 1, "java.util.zip.Adler32.reset": 1, "java.sql.Timestamp.getNanos": 1,
	}
	problems := map[string]string{
		"a.Pool.outside": "native", "Caller$Shape.sides": "abstract", "java.lang.Math.min": "intrinsic",
		"a.Pool.aquire": "no such method", "a.Pol.acquire": "no class",
	}
	names := poolNames
	for name := range maps.Keys(counted) {
		names += "+" + name
	}
	for name := range maps.Keys(problems) {
		names += "+" + name
	}
	jvmtest.EachJDK(t, jvmtest.Versions, func(t *testing.T, jdk *jvmrun.JDK) {
		file := filepath.Join(t.TempDir(), "app.htap")
		flags := []string{jvmtest.AgentPath(t, "file="+file, names)}
		if jdk.Major != 9 { // whose own launcher draws warnings
			flags = append(flags, "-Xcheck:jni")
		}
		jvm := start(t, jdk, "Caller", flags...)
		jvm.Ask("threads")
		control(t, jvm, "snapshot")
		jvm.Ask("loaders")
		jvm.Ask("others")
		if line := jvm.Ask("line"); line != "48" {
			t.Errorf("a stack trace has line %s", line)
		}
		finish(t, jvm)

		wantRounds(t, readCalls(t, file, "--at", "1"), threadRounds, threadRounds)
		seen := map[string]bool{}
		for _, r := range wantRounds(t, readCalls(t, file), threadRounds+loaderRounds, loaderRounds) {
			seen[r.Method] = true
			problem := problems[r.Method]
			if r.Method == "java.lang.Math.min" && r.Problem == "" { // its overloads became intrinsics one by one
				continue
			}
			if r.Calls != counted[r.Method] || !strings.Contains(r.Problem, problem) || (r.Problem == "") != (problem == "") {
				t.Errorf("got %+v", r)
			}
		}
		if len(seen) != len(counted)+len(problems) {
			t.Errorf("there are rows only for %v", seen)
		}
		for _, line := range []string{"a.Pol.acquire is not counted", "a.Pool.aquire is not counted", "Math.min(int, int): int is not counted: it is an intrinsic"} {
			if strings.Count(jvm.Stderr(), line) != 1 {
				t.Errorf("the log should say once: %s", line)
			}
		}
	})
}

func TestAttachSetAndDetach(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		file := filepath.Join(t.TempDir(), "app.htap")
		jvm := start(t, jdk, "Caller")
		attach := func() { control(t, jvm, "attach", "file="+file+","+poolNames, "--library", jvmtest.Agent(t)) }
		jvm.Ask("threads") // so that the methods are compiled and inlined
		attach()
		jvm.Ask("threads")
		control(t, jvm, "snapshot")
		control(t, jvm, "set", poolNames+"+a.Pool.line")
		jvm.Ask("threads")
		control(t, jvm, "detach")
		wantRounds(t, readCalls(t, file), 2*threadRounds, threadRounds)

		jvm.Ask("threads")
		attach()
		jvm.Ask("loaders")
		jvm.Ask("strict")
		finish(t, jvm)
		others := wantRounds(t, readCalls(t, file), loaderRounds, loaderRounds)
		if len(others) != 4 || !strings.Contains(others[0].Problem, "loaders refuses") {
			t.Errorf("the strict loader gave %+v", others)
		}
		page := jvmtest.Heaptap(t, "report", file, "-o", "-")
		if !strings.Contains(page, "a.Pool.release(): void</bdi></th><td>7</td>") {
			t.Error("the report lacks the counts")
		}
	})
}

func TestBesideAnotherAgent(t *testing.T) {
	jar := filepath.Join(t.TempDir(), "other.jar")
	out, err := os.Create(jar)
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(out)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(manifest, "Premain-Class: OtherAgent\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n")
	if err := errors.Join(err, archive.Close(), out.Close()); err != nil {
		t.Fatal(err)
	}
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		file := filepath.Join(t.TempDir(), "app.htap")
		jvm := start(t, jdk, "Caller", jvmtest.AgentPath(t, "file="+file, poolNames), "-javaagent:"+jar)
		jvm.Ask("threads")
		if jvm.Ask("edited") != "true" && jdk.Major > 8 { // on 8, heaptap comes last
			t.Error("the other agent did not see the edit")
		}
		control(t, jvm, "set", "calls=off")
		if jvm.Ask("edited") != "false" {
			t.Error("the class was not restored")
		}
		control(t, jvm, "set", poolNames)
		jvm.Ask("threads")
		jvm.Ask("retransform")
		jvm.Ask("threads")
		finish(t, jvm)
		wantRounds(t, readCalls(t, file), 2*threadRounds, 2*threadRounds)
	})
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestParametersKeepTheirNames(t *testing.T) {
	classes := t.TempDir()
	run(t, jvmtest.JDK(t, 8).Tool("javac"), "-parameters", "-d", classes, testenv.Path("testdata/calls/Named.java"))
	jvmtest.EachJDK(t, []int{8, 11, 17, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := jvmtest.Start(t, jdk, "Serial", "-Xcheck:jni", "-cp", classes, "Named")
		const want = "[long size] [final int amount, java.lang.String reason]"
		check := func(when string) {
			if got := jvm.Ask("names"); got != want {
				t.Errorf("%s: got %s", when, got)
			}
		}
		check("at first")
		for range 2 {
			control(t, jvm, "attach", "calls=Named.take", "--library", jvmtest.Agent(t))
			check("attached")
			control(t, jvm, "detach")
			check("detached")
		}
		finish(t, jvm)
	})
}

func TestSharedArchiveOfJDK8(t *testing.T) {
	jdk, dir := jvmtest.JDK(t, 8), t.TempDir()
	file := filepath.Join(dir, "app.htap")
	const unlock = "-XX:+UnlockDiagnosticVMOptions"
	archive := "-XX:SharedArchiveFile=" + filepath.Join(dir, "classes.jsa")
	run(t, jdk.Tool("java"), unlock, archive, "-Xshare:dump")
	jvm := start(t, jdk, "Caller", unlock, archive, "-Xshare:on", jvmtest.AgentPath(t, "file="+file, "calls=java.util.TreeMap.pollLastEntry"))
	jvm.Ask("others")
	finish(t, jvm)
	if rows := readCalls(t, file); len(rows) != 1 || rows[0].Calls != 1 {
		t.Errorf("got %+v", rows)
	}
}
