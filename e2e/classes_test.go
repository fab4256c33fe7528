package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/snapshot"
)

// steadyRSS keeps the JVM's own memory from drifting, so that growth of the process is the agent's.
var steadyRSS = []string{"-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"}

// privateRSS is the anonymous memory of a JVM, in MB. It leaves out mapped files, and ZGC's heap.
func privateRSS(t *testing.T, jvm *jvmtest.JVM) int {
	t.Helper()
	process, err := procfs.NewProc(jvm.PID)
	if err != nil {
		t.Fatal(err)
	}
	status, err := process.NewStatus()
	if err != nil {
		t.Fatal(err)
	}
	return int(status.RssAnon >> 20)
}

func pidOf(jvm *jvmtest.JVM) string { return strconv.Itoa(jvm.PID) }

// Metaspace gives a dead class's address to the next class, so a stale name would show in the wrong count.
func TestDroppedLoadersLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	const loaders, batch, kept = 20_000, 500, 100
	eachHookable(t, []int{8, 25}, hookedGCs, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, "refs=exact", append(steadyRSS, "-Xms64m", "-Xmx64m")...))
		warm := 0
		for loaded := batch; loaded <= loaders; loaded += batch {
			// The first collection races with class loading. The last finds only what is kept.
			jvm.Do("repeat gc;sleep 5", fmt.Sprint("loaders ", batch), "stop")
			if loaded%(10*batch) == 0 {
				jvm.FreeAllGarbage()
				requirePassingClasses(t, jvm.Collect(), loaded-kept, loaded)
			}
			if loaded == loaders/2 {
				warm = privateRSS(t, jvm.JVM)
			}
		}
		// The names of the second half alone take 10 MB.
		if grown := privateRSS(t, jvm.JVM) - warm; grown > 8 {
			t.Errorf("RSS grew by %d MB over %d classes", grown, loaders/2)
		}
		jvm.Finish()
	})
}

// requirePassingClasses checks that exactly the classes numbered from first up to end have instances.
func requirePassingClasses(t *testing.T, s *snapshot.Snapshot, first, end int) {
	t.Helper()
	loaders := map[uint64]bool{}
	for _, row := range s.Classes {
		var n int
		if _, err := fmt.Sscanf(strings.Replace(row.Class.Name, "_", " ", 1), "Passing%d", &n); err != nil {
			continue
		}
		loaders[row.Class.LoaderID] = true
		if n < first || n >= end || row.Objects != uint64(1+n%7) || row.Class.Loader != "Definer" {
			t.Fatalf("class %d of loader %q has %d objects; classes %d to %d are alive", n, row.Class.Loader, row.Objects, first, end-1)
		}
	}
	if len(loaders) != end-first {
		t.Fatalf("%d loaders have instances, want %d", len(loaders), end-first)
	}
}

func TestOddClassNamesStayText(t *testing.T) {
	t.Parallel()
	names := []string{"漢字", "wide\U00010400", "nul\x00", "start\x01", "escape\x1bc", `quo"te`, "com,ma", "new\nline", "<b>", "=1+1"}
	jvmtest.EachCase(t, []int{8, 17, 25}, parallelGC, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, ""))
		for i, name := range names {
			jvm.Do(fmt.Sprintf("define %d %s", 1000+i, url.QueryEscape(name)))
		}
		jvm.Collect()
		jvm.Finish()

		objects := histoObjects(t, jvm.File)
		for i, name := range names {
			if objects[name] != 1000+i {
				t.Errorf("JSON has %d objects of %q, want %d", objects[name], name, 1000+i)
			}
		}
		terminal := jvmtest.Heaptap(t, "histo", jvm.File, "--top=0")
		if !strings.Contains(terminal, names[0]) || strings.Contains(terminal, "new\nline") ||
			strings.ContainsFunc(terminal, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Errorf("the table lost a name or has a control character:\n%q", terminal)
		}
		sheet, err := csv.NewReader(strings.NewReader(jvmtest.Heaptap(t, "histo", jvm.File, "--format=csv"))).ReadAll()
		if text := fmt.Sprintf("%q", sheet); err != nil || !strings.Contains(text, `"com,ma"`) || strings.Contains(text, `"=1+1"`) {
			t.Errorf("the CSV lost a name or has a formula (%v):\n%s", err, text)
		}
	})
}

func histoObjects(t *testing.T, file string) map[string]int {
	t.Helper()
	var rows []struct {
		Class   string
		Objects int
	}
	if err := json.Unmarshal([]byte(jvmtest.Heaptap(t, "histo", file, "--format=json")), &rows); err != nil {
		t.Fatal(err)
	}
	objects := map[string]int{}
	for _, row := range rows {
		objects[row.Class] += row.Objects
	}
	return objects
}

func TestLambdaKeepsItsRawName(t *testing.T) {
	t.Parallel()
	const stable = "Stress$Leaker$$Lambda"
	jvmtest.EachCase(t, []int{8, 17, 25}, []jvmrun.Collector{jvmrun.Serial}, func(t *testing.T, c matrix.Case) {
		jvm := jvmtest.StartStress(t, c, withAgent(t, ""))
		raw := jvm.Ask("leak 1000")
		rows := slices.DeleteFunc(jvm.Collect().Classes, func(row snapshot.ClassCount) bool { return row.Class.Stable != stable })
		// Up to JDK 14 the suffix is no part of the class's name: Class.getName makes it up.
		if c.JDK.Major < 15 {
			raw, _, _ = strings.Cut(raw, "/")
		}
		if len(rows) != 1 || rows[0].Objects != 1000 || !strings.HasPrefix(rows[0].Class.Name, raw) {
			t.Errorf("got %+v, want 1000 of %s", rows, raw)
		}
	})
}
