package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func leakFile(t *testing.T, snapshots, leak int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.htap")
	snapshottest.Shape{Snapshots: snapshots, Classes: 50, References: 50, Leak: leak}.Write(t, path)
	return path
}

func TestLeaksNamesTheHolder(t *testing.T) {
	file := leakFile(t, 14, 500)
	rows := jsonRows(t, "leaks", file)
	if len(rows) != 1 || rows[0]["class"] != snapshottest.LeakClass || rows[0]["holder"] != snapshottest.LeakHolder || rows[0]["objects_per_hour"] != 6000.0 {
		t.Errorf("got %v", rows)
	}
	text := succeed(t, "leaks", file)
	for _, want := range []string{"1. com.shop.Cart ", "over 14 snapshots; heap full in about", "held by  static " + snapshottest.LeakHolder} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if csv := succeed(t, "leaks", file, "--format", "csv"); strings.Count(csv, "\n") != 2 {
		t.Errorf("got %s", csv)
	}
}

func TestLeaksVerdictsAndExitStatus(t *testing.T) {
	for _, test := range []struct {
		file, says string
		status     int
	}{
		{leakFile(t, 14, 500), "1. ", 1},
		{leakFile(t, 14, 0), "no leak found", 0},
		{leakFile(t, 5, 500), "too few snapshots", 3},
	} {
		if r := heaptap("leaks", test.file, "--fail"); r.status != test.status || !strings.HasPrefix(r.stdout, test.says) || r.stdout != succeed(t, "leaks", test.file) {
			t.Errorf("want %q and status %d, got %+v", test.says, test.status, r)
		}
	}
	if got := succeed(t, "leaks", leakFile(t, 14, 0), "--format", "json"); strings.TrimSpace(got) != "[]" {
		t.Errorf("got %q", got)
	}
	if r := heaptap("leaks", leakFile(t, 5, 500), "--format", "json"); strings.TrimSpace(r.stdout) != "[]" || !strings.Contains(r.stderr, "too few snapshots") {
		t.Errorf("got %+v", r)
	}
}

func TestLeaksPointsToTheProcessBeforeARestart(t *testing.T) {
	file := leakFile(t, 14, 500)
	snapshottest.Write(t, file, snapshottest.Header(99), snapshottest.NewSample().Snapshots...)
	if text := succeed(t, "leaks", file); !strings.Contains(text, "--at 14") {
		t.Errorf("got %s", text)
	}
	if rows := jsonRows(t, "leaks", file, "--at", "14"); len(rows) != 1 {
		t.Errorf("got %v", rows)
	}
}

func TestLeaksAndRefsKeepClassNamesAsText(t *testing.T) {
	name := "evil.A\x1b]0;title\a\nB"
	class, field := &snapshot.Class{Name: name}, &snapshot.Field{Owner: name, Name: name, Kind: snapshot.StaticField}
	var history []*snapshot.Snapshot
	for i := range uint64(6) {
		n := 10_000 * (i + 1)
		history = append(history, &snapshot.Snapshot{
			Collection: snapshot.Collection{Time: snapshottest.Start.Add(time.Duration(i) * time.Hour), Kind: snapshot.Full},
			Classes:    []snapshot.ClassCount{{Class: class, Objects: n, Bytes: 16 * n}},
			Refs:       snapshot.RefsSampled,
			Holdings:   []snapshot.Holding{{From: class, Field: field, Container: class, Content: class, Entries: n, Count: n, Bytes: 16 * n}},
		})
	}
	file := snapshottest.File(t, history...)
	for _, text := range []string{succeed(t, "leaks", file), succeed(t, "refs", file, name)} {
		if !strings.Contains(text, "static evil.A") || strings.ContainsAny(text, "\x1b\a") || strings.Contains(text, "\nB") {
			t.Errorf("got %q", text)
		}
	}
}

func TestRefsShowsGrowthByField(t *testing.T) {
	file := leakFile(t, 14, 500)
	for _, test := range []struct {
		args   []string
		change float64
	}{
		{[]string{"com.shop.Cart"}, 6500},
		{[]string{" cart "}, 6500},
		{[]string{"com/shop/Cart", "--since", "-2"}, 500},
		{[]string{"Cart", "--at", "3"}, 1000},
	} {
		found := false
		for _, row := range jsonRows(t, append([]string{"refs", file}, test.args...)...) {
			found = found || row["direction"] == "referrer" && row["field"] == snapshottest.LeakHolder && row["kind"] == "static" && row["references_change"] == test.change
		}
		if !found {
			t.Errorf("%q: the holder has not gained %v", test.args, test.change)
		}
	}
	if r := heaptap("refs", file, "Car"); r.status != 1 || !strings.Contains(r.stderr, "similar: com.shop.Cart") {
		t.Errorf("got %+v", r)
	}
}

func TestFindClass(t *testing.T) {
	classes := []string{"byte[]", "a.List", "b.List", "a.Map$Node"}
	for typed, want := range map[string]string{"[B": "byte[]", "a.List": "a.List", "Node": "a.Map$Node", "a.Map.Node": "a.Map$Node", "List": "", "": ""} {
		if got, err := findClass(classes, typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
}
