// Package allocs tests allocation sites, off-heap memory and the process's figures on real JVMs.
package allocs

import (
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// subject is a JVM that runs Allocator.java.
type subject struct {
	*jvmtest.JVM
	t    *testing.T
	file string
}

// start runs the JVM with the agent, unless options is empty.
func start(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options string, flags ...string) *subject {
	t.Helper()
	s := &subject{t: t, file: filepath.Join(t.TempDir(), "app.htap")}
	if options != "" {
		flags = append(flags, jvmtest.AgentPath(t, "file="+s.file, options))
	}
	s.JVM = jvmtest.Start(t, jdk, collector, append(flags, "-Xmx256m", "-cp", jvmtest.Compile(t, "testdata/allocs"), "Allocator")...)
	s.Expect("ok")
	return s
}

func (s *subject) control(command string, args ...string) {
	s.t.Helper()
	jvmtest.Heaptap(s.t, append([]string{command, strconv.Itoa(s.PID)}, args...)...)
}

func (s *subject) attach(options string) {
	s.t.Helper()
	s.control("attach", "file="+s.file+","+options, "--library", jvmtest.Agent(s.t))
}

func (s *subject) snapshot() *snapshot.Snapshot {
	s.t.Helper()
	s.control("snapshot")
	all := jvmtest.Snapshots(s.t, s.file)
	return all[len(all)-1]
}

// finish also requires that only the program wrote to stdout.
func (s *subject) finish() {
	s.t.Helper()
	s.Finish()
	for line := range strings.Lines(s.Stdout()) {
		if !strings.HasPrefix(line, "ok") {
			s.t.Errorf("on stdout: %s", line)
		}
	}
}

// site is a row of `heaptap allocs`.
type site struct {
	Class, Thread  string
	Stack          []string
	Objects, Bytes uint64
	LiveBytes      uint64 `json:"live_bytes"`
	Exact          bool
}

func (s *subject) allocs(args ...string) (rows []site) {
	s.t.Helper()
	output := jvmtest.Heaptap(s.t, append([]string{"allocs", s.file, "--format", "json"}, args...)...)
	if err := json.Unmarshal([]byte(output), &rows); err != nil {
		s.t.Fatal(err)
	}
	return rows
}

// sum adds up the sites of a class that have a method of Allocator on their stack.
func sum(rows []site, class, method string) site {
	total := site{Exact: true}
	for _, row := range rows {
		if row.Class == class && slices.ContainsFunc(row.Stack, func(frame string) bool { return strings.HasPrefix(frame, "Allocator"+method+"(Allocator.java:") }) {
			total.Objects, total.Bytes, total.LiveBytes = total.Objects+row.Objects, total.Bytes+row.Bytes, total.LiveBytes+row.LiveBytes
			total.Exact, total.Thread = total.Exact && row.Exact, row.Thread
		}
	}
	return total
}

func within(t *testing.T, what string, got, want uint64, tolerance float64) {
	t.Helper()
	if math.Abs(float64(got)-float64(want)) > tolerance*float64(want) {
		t.Errorf("%s is %d, want %d within %g%%", what, got, want, 100*tolerance)
	} else if tolerance > 0 && want > 0 {
		t.Logf("%s is %.3f of the truth", what, float64(got)/float64(want))
	}
}
