package cli

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// allocsFile has an earlier process, then one whose second window closed after its last snapshot.
func allocsFile(t *testing.T) string {
	t.Helper()
	path, start := filepath.Join(t.TempDir(), "app.htap"), time.Unix(1_700_000_000, 0)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	sites := func(objects, live uint64) []snapshot.Site {
		stack := []string{"java.util.Arrays.copyOf(Arrays.java:1)", "a.B\x1b.fill(B.java:7)"}
		return []snapshot.Site{{Class: "byte[]", Stack: stack, Objects: objects, Bytes: 100 * objects, LiveBytes: live}}
	}
	earlier := snapshot.NewWriter(path, snapshot.Header{PID: 1, Started: start}, 0)
	err := errors.Join(earlier.WriteWindow(&snapshot.Window{To: at(1), MaxSize: 500, Sites: sites(1000, 0)}), earlier.Close())
	w := snapshot.NewWriter(path, snapshot.Header{PID: 2, Started: at(2)}, 0)
	err = errors.Join(err,
		w.WriteWindow(&snapshot.Window{To: at(3), MaxSize: 500, Objects: 10, Sites: sites(10, 0)}),
		w.WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Time: at(4), Kind: snapshot.Full}, Sites: sites(15, 300)}),
		w.WriteWindow(&snapshot.Window{To: at(5), MinSize: 50, MaxSize: 200, Objects: 20, Sites: sites(20, 0)}),
		w.Close())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAllocsChoosesItsSource(t *testing.T) {
	file := allocsFile(t)
	for flags, want := range map[string][2]float64{"": {30, 300}, "--at 1": {15, 300}, "--window 3": {20, 0}} {
		rows := jsonRows(t, append([]string{"allocs", file}, strings.Fields(flags)...)...)
		if len(rows) != 1 || rows[0]["objects"] != want[0] || rows[0]["live_bytes"] != want[1] {
			t.Errorf("%q: got %v", flags, rows)
		}
	}
	if rows := jsonRows(t, "allocs", file, "--windows"); len(rows) != 3 || rows[2]["min_size"] != 50.0 {
		t.Errorf("the windows are %v", rows)
	}
}

func TestAllocsTableShowsTheApplicationsFrame(t *testing.T) {
	file := allocsFile(t)
	if out := succeed(t, "allocs", file); !strings.Contains(out, "fill(B.java:7)") || strings.Contains(out, "copyOf") || !strings.Contains(out, "50..200") {
		t.Errorf("got\n%s", out)
	}
	if out := succeed(t, "allocs", file, "--stacks"); !strings.Contains(out, "at java.util.Arrays.copyOf") || strings.Contains(out, "\x1b") {
		t.Errorf("got\n%s", out)
	}
}

func TestAllocsRefusals(t *testing.T) {
	for flags, status := range map[string]int{"--window 4": 1, "--window 0": 1, "--window 1 --at 1": 2, "--sort size": 2} {
		if r := heaptap(append([]string{"allocs", allocsFile(t)}, strings.Fields(flags)...)...); r.status != status {
			t.Errorf("%s: status %d, want %d: %s", flags, r.status, status, r.stderr)
		}
	}
}
