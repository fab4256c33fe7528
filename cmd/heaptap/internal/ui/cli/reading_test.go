package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

// pick joins the values of some keys of each row.
func pick(rows []map[string]any, keys ...string) string {
	var lines []string
	for _, row := range rows {
		var values []string
		for _, key := range keys {
			values = append(values, fmt.Sprint(row[key]))
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return strings.Join(lines, "; ")
}

func TestListHistoAndDiffRows(t *testing.T) {
	file := sampleFile(t)
	for _, c := range []struct{ args, keys, want string }{
		{"list", "index kind objects bytes", "1 full 3020 200744; 2 concurrent 6020 384744; 3 walk 9020 568744"},
		{"list --all", "index kind", "1 full; <nil> young; 2 concurrent; <nil> young; 3 walk; <nil> young"},
		{"histo --top 2", "class objects bytes", "byte[] 3003 360056; com.shop.Cart 3000 96000"},
		{"histo --at 1 --class SHOP.c*t --class Node[]", "class objects", "com.shop.Cart 1000; java.util.HashMap$Node[] 1"},
		{"histo --at -2 --class Cart", "objects", "2000"},
		{"histo --class nothing", "class", ""},
		{"diff", "class objects_delta bytes_delta bytes", "byte[] 2000 240000 360056; com.shop.Cart 2000 64000 96000; java.util.HashMap$Node 2000 64000 96000"},
		{"diff --from 3 --to 2 --class Cart", "objects_delta objects_before", "-1000 3000"},
	} {
		if got := pick(jsonRows(t, append(strings.Fields(c.args), file)...), strings.Fields(c.keys)...); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.args, got, c.want)
		}
	}
	if got := pick(jsonRows(t, "list", file)[:1], "time", "cause"); got != "2026-01-01T01:00:00.000Z System.gc()" {
		t.Error(got)
	}
}

func TestOnlyATableIsCutByDefault(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.htap")
	snapshottest.Shape{Snapshots: 1, Classes: 100}.Write(t, file)
	if out := succeed(t, "histo", file); !strings.HasSuffix(out, "... and 75 more (--top 0 prints all)\n") {
		t.Error(out)
	}
	for format, want := range map[string]int{"JSON": 102, "csv": 101, "jcmd": 103} {
		if got := strings.Count(succeed(t, "histo", file, "--format", format), "\n"); got != want {
			t.Errorf("%s has %d lines, want %d", format, got, want)
		}
	}
}

func oneClass(name string, objects ...uint64) *snapshot.Snapshot {
	s := &snapshot.Snapshot{}
	for i, n := range objects {
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: name, LoaderID: uint64(i)}, Objects: n, Bytes: 16 * n})
	}
	return s
}

func TestDiffMatchesLambdasAcrossRunsAndLoaders(t *testing.T) {
	jdk8 := snapshottest.File(t, oneClass("a.B$$Lambda$1/471910020", 10))
	for _, name := range []string{"a.B$$Lambda$14/0x00007f41b8000a08", "a.B$$Lambda/0x0000000032040210"} {
		later := snapshottest.File(t, oneClass(name, 20, 5))
		if got := pick(jsonRows(t, "diff", jdk8, later), "class", "objects_delta"); got != "a.B$$Lambda 15" {
			t.Error(got)
		}
		if got := pick(jsonRows(t, "histo", later)[:1], "class", "stable_class"); got != name+" a.B$$Lambda" {
			t.Error(got)
		}
	}
}

func TestDiffStartsAtTheLastRestart(t *testing.T) {
	file := snapshottest.File(t, oneClass("A", 1), oneClass("A", 900))
	snapshottest.Write(t, file, snapshottest.Header(2), oneClass("A", 10), oneClass("A", 20), oneClass("A", 30))
	if got := pick(jsonRows(t, "diff", file), "objects_delta"); got != "20" {
		t.Error(got)
	}
}

func TestHostileNamesStayTextInEveryFormat(t *testing.T) {
	file, empty := sampleFile(t), snapshottest.File(t, &snapshot.Snapshot{Collection: snapshot.Collection{Cause: "=\x1b[2J\n"}})
	for _, command := range [][]string{{"histo", file}, {"diff", empty, file}, {"list", empty}, {"histo", empty}} {
		for _, format := range []string{"table", "json", "csv"} {
			checkInert(t, succeed(t, append(command, "--format", format)...), format == "csv")
		}
	}
	checkInert(t, succeed(t, "histo", file, "--format", "jcmd"), false)
	checkInert(t, succeed(t, "export", file, "--format", "csv"), true)
	checkInert(t, heaptap("histo", "no\x1b[2Jfile").stderr, false)
	rows := jsonRows(t, "histo", file)
	for _, name := range snapshottest.HostileNames {
		if !slices.ContainsFunc(rows, func(row map[string]any) bool { return row["class"] == name }) {
			t.Errorf("JSON lacks %q", name)
		}
	}
}

func checkInert(t *testing.T, out string, isCSV bool) {
	t.Helper()
	control := strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
	formula := isCSV && (strings.Contains(out, ",=") || strings.Contains(out, "\n="))
	if control || formula || strings.Contains(out, "newline.a\n") {
		t.Errorf("not inert: %q", out)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	file, dir := sampleFile(t), t.TempDir()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, c := range []struct {
		args   []string
		status int
		stderr string
	}{
		{[]string{"histo", dir + "/none"}, 1, "file does not exist"},
		{[]string{"holders", dir + "/none.hprof"}, 1, "none.hprof: file does not exist\n"},
		{[]string{"holders", write("empty.hprof", nil)}, 1, "is empty"},
		{[]string{"holders", file}, 1, "has no object graph"},
		{[]string{"histo", filepath.Dir(file)}, 1, "is a folder; name one of its files, such as " + file},
		{[]string{"list", write("text", []byte("hello"))}, 1, "not a heaptap file"},
		{[]string{"list", write("dump", []byte("JAVA PROFILE 1.0.2\x00"))}, 1, "is a graph or heap dump"},
		{[]string{"histo", write("empty", nil)}, 1, "no snapshot yet"},
		{[]string{"list", write("stump", data[:50])}, 1, "no whole snapshot"},
		{[]string{"histo", write("cut", data[:len(data)-300])}, 0, "cut short"},
		{[]string{"histo", file, "--at", "4"}, 1, "from 1 to 3"},
		{[]string{"diff", file, "--to", "1"}, 1, "no snapshot before"},
		{[]string{"export", file, "--format", "csv", "-o", file}, 1, "would be overwritten"},
		{[]string{"export", file, "--format", "csv", "-o", dir + "/no/x"}, 1, "cannot write"},
		{[]string{"export", file}, 2, `"format" not set`},
		{[]string{"histo"}, 2, "Usage: heaptap histo FILE"},
		{[]string{"histo", file, "--at", "0"}, 2, "count from 1"},
		{[]string{"histo", file, "--top", "-1"}, 2, "0 for all"},
		{[]string{"histo", file, "--format", "xml"}, 2, "table, json, csv, jcmd"},
		{[]string{"hist"}, 2, "Did you mean"},
	} {
		if r := heaptap(c.args...); r.status != c.status || !strings.Contains(r.stderr, c.stderr) || (r.stdout == "") != (c.status != 0) {
			t.Errorf("%v: %+v", c.args, r)
		}
	}
}

func TestADamagedNewestSnapshotGivesWayToTheOneBefore(t *testing.T) {
	class := &snapshot.Class{Name: "A"}
	file := snapshottest.File(t,
		&snapshot.Snapshot{Classes: []snapshot.ClassCount{{Class: class, Objects: 1, Bytes: 16}}},
		&snapshot.Snapshot{Classes: []snapshot.ClassCount{{Class: class, Objects: 2, Bytes: 32}}})
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)-5]++
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"histo", "list"} {
		if r := heaptap(command, file); r.status != 0 || !strings.Contains(r.stderr, "wrong checksum") {
			t.Errorf("%s: %+v", command, r)
		}
	}
	if got := pick(jsonRows(t, "histo", file), "objects"); got != "1" || heaptap("histo", file, "--at", "2").status != 1 {
		t.Error(got)
	}
}

func TestCompletion(t *testing.T) {
	if out := succeed(t, "__complete", "histo", "--format", ""); !strings.HasPrefix(out, "table\njson\ncsv\njcmd\n") {
		t.Error(out)
	}
}

func BenchmarkWeek(b *testing.B) {
	file := filepath.Join(b.TempDir(), "week.htap")
	snapshottest.Week.Write(b, file)
	for _, command := range []string{
		"list", "list --all", "histo", "histo --format json", "diff",
		"export --format pprof -o /dev/null", "export --format csv -o /dev/null", "export --format heapstats -o /dev/null",
	} {
		b.Run(strings.TrimSuffix(command, " -o /dev/null"), func(b *testing.B) {
			for b.Loop() {
				if r := heaptap(append(strings.Fields(command), file)...); r.status != 0 {
					b.Fatal(r.stderr)
				}
			}
		})
	}
}
