package cli

import (
	"encoding/csv"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
)

func exported(t *testing.T, args ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	succeed(t, append([]string{"export", sampleFile(t), "-o", out}, args...)...)
	return out
}

func TestExportCSV(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(succeed(t, "export", sampleFile(t), "--format", "csv"))).ReadAll()
	if err != nil || len(rows) != 1+3*(6+len(snapshottest.HostileNames)) {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	want := []string{"2", "2026-01-01T02:00:00.000Z", "concurrent", "com.shop.Cart", "jdk.internal.loader.ClassLoaders$AppClassLoader", "7", "2000", "64000"}
	if !slices.ContainsFunc(rows, func(row []string) bool { return slices.Equal(row, want) }) {
		t.Errorf("no row %q", want)
	}
}

func TestAHeapStatsExportReadsLikeItsSource(t *testing.T) {
	file, dat := sampleFile(t), exported(t, "--format", "heapstats")
	for _, command := range []string{"histo", "diff"} {
		if got, want := succeed(t, command, dat, "--format", "json"), succeed(t, command, file, "--format", "json"); got != want {
			t.Errorf("%s:\n%swant\n%s", command, got, want)
		}
	}
	if got := pick(jsonRows(t, "list", exported(t, "--format", "heapstats", "--at", "2")), "kind", "objects"); got != "concurrent 6020" {
		t.Error(got)
	}
}

func TestAHeapStatsFileIsNotOverwritten(t *testing.T) {
	dat := exported(t, "--format", "heapstats")
	if r := heaptap("export", sampleFile(t), "--format", "heapstats", "--at", "1", "-o", dat); r.status != 1 || len(jsonRows(t, "list", dat)) != 3 {
		t.Errorf("got %+v", r)
	}
}

func TestGoToolPprofReadsTheExport(t *testing.T) {
	holders, sites := exported(t, "--format", "pprof"), exported(t, "--format", "pprof", "--sites")
	for _, c := range []struct{ file, sampleType, want string }{
		{holders, "inuse_space", `96000B\s+com.shop.Cart\s+(\S+\s+)*?com.shop.CartCache.byUser\s+---`},
		{holders, "inuse_objects", `5\s+com.shop.Main\$\$Lambda\s+---`},
		{holders, "inuse_objects", `1\s+<b>bold\s+---`},
		{holders, "alloc_space", `192000B\s+com.shop.Cart\s+com.shop.Cart.open\s+com.shop.Main.main\s+---`},
		{sites, "inuse_space", `4096B\s+off-heap\s+com.shop.Main.main\s+---`},
	} {
		args := []string{"tool", "pprof", "-traces", "-sample_index", c.sampleType, c.file}
		if strings.HasSuffix(c.sampleType, "_space") {
			args = slices.Insert(args, 2, "-unit", "B")
		}
		out, err := exec.Command("go", args...).CombinedOutput()
		if err != nil || !regexp.MustCompile(c.want).Match(out) {
			t.Errorf("%s lacks %s: %v\n%s", c.sampleType, c.want, err, out)
		}
		checkInert(t, string(out), false)
	}
}
