package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var updateSupportTable = flag.Bool("update-support-table", false, "rewrite the table in docs/reference.md")

func TestMatrixOfEveryJDK(t *testing.T) {
	t.Parallel()
	var results []matrix.Result
	jdks := map[int]bool{}
	jvmtest.EachCase(t, jvmtest.Versions, jvmrun.Collectors, func(t *testing.T, c matrix.Case) {
		r := c.Run(t.Context(), withAgent(t, ""))
		results, jdks[c.JDK.Major] = append(results, r), true
		want := matrix.Refused
		if hookable(c) {
			want = matrix.Exact
		}
		if r.Status != want {
			t.Errorf("%s, want %s: %s", r.Status, want, r.Report())
		}
	})
	if len(jdks) == len(jvmtest.Versions) && !t.Failed() {
		requireSupportTable(t, matrix.Markdown(results))
	}
}

func requireSupportTable(t *testing.T, table string) {
	t.Helper()
	const begin, end = "<!-- matrix -->\n", "<!-- end -->\n"
	path := testenv.Path("docs/reference.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	written, after, _ := strings.Cut(rest, end)
	if *updateSupportTable {
		if err := os.WriteFile(path, []byte(before+begin+table+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if written != table {
		t.Errorf("docs/reference.md is stale; run `make support-table`. The matrix gives:\n%s", table)
	}
}

func TestMatrixCommand(t *testing.T) {
	t.Parallel()
	jdk := jvmtest.Newest(t)
	jvmtest.Agent(t)
	var rows []struct{ Collector, Status string }
	if err := json.Unmarshal([]byte(jvmtest.Heaptap(t, "matrix", jdk.Home, "--collector", "serial", "--format", "json")), &rows); err != nil {
		t.Fatal(err)
	}
	if len(rows) != 1 || rows[0].Collector != "Serial" || rows[0].Status != "exact" {
		t.Errorf("got %v", rows)
	}
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{jdk.Home, "--collector=serial", "--jvm-option=-Xms8m", "--jvm-option=-Xmx8m"}, 1, "OutOfMemoryError"},
		{[]string{jdk.Home, "--collector=serial", "--jvm-option=-Xss1"}, 1, "stack size"},
		{[]string{t.TempDir()}, 1, "bin/java"},
		{[]string{jdk.Home, "--collector=g2"}, 2, "Shenandoah"},
		{[]string{jdk.Home, "--agent-options=refz=off"}, 2, "refz"},
	} {
		if r := jvmtest.Run(t, append([]string{"matrix"}, test.args...)...); r.Status != test.status || !strings.Contains(r.Stderr, test.says) {
			t.Errorf("matrix %q: status %d, want %d and %q in:\n%s", test.args, r.Status, test.status, test.says, r.Stderr)
		}
	}
}

func TestMatrixAllowsForFlagsThatChangeWhatIsCollected(t *testing.T) {
	t.Parallel()
	c := matrix.Case{JDK: jvmtest.JDK(t, 21), Collector: jvmrun.Shenandoah, Kind: snapshot.Concurrent}
	setup := withAgent(t, "")
	setup.JVMOptions = []string{"-XX:-ClassUnloading", "-XX:+DisableExplicitGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:ShenandoahGCMode=passive"}
	if r := c.Run(t.Context(), setup); r.Status != matrix.Exact {
		t.Errorf("%s: %s", r.Status, r.Report())
	}
}

// Up to JDK 18 fillers are int arrays, so with dead space the JVM's histogram really differs.
func TestMatrixCommandShowsADifference(t *testing.T) {
	t.Parallel()
	jvmtest.Agent(t)
	r := jvmtest.Run(t, "matrix", jvmtest.JDK(t, 17).Home, "--collector=serial",
		"--jvm-option=-XX:MarkSweepDeadRatio=50", "--jvm-option=-XX:MarkSweepAlwaysCompactCount=100")
	if r.Status != 1 || !strings.Contains(r.Stdout, "differs") || !strings.Contains(r.Stderr, `"int[]"`) {
		t.Errorf("status %d:\n%s%s", r.Status, r.Stdout, r.Stderr)
	}
}
