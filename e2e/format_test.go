package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

var jcmdRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+)  (\S+)(?: \((.*)\))?$`)

// The JVM's own rows go through a file in reverse order, and must come out as they went in.
func TestHistoPrintsAsJcmdDoes(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/format/Lambdas.java")
	jvmtest.EachJDK(t, []int{8, 9, 11, 17, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := jvmtest.Start(t, jdk, jvmrun.Serial, "-cp", classes, "Lambdas", "10")
		jvm.Expect("ready")
		want := jvm.Jcmd("GC.class_histogram")
		var s snapshot.Snapshot
		for _, row := range slices.Backward(jcmdRow.FindAllStringSubmatch(want, -1)) {
			objects, _ := strconv.ParseUint(row[1], 10, 64)
			bytes, _ := strconv.ParseUint(row[2], 10, 64)
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: javaname.Source(row[3]), Module: row[4]}, Objects: objects, Bytes: bytes})
		}
		file := filepath.Join(t.TempDir(), "a.htap")
		snapshottest.Write(t, file, snapshot.Header{Version: jdk.Version}, &s)
		got := strings.Split(jvmtest.Heaptap(t, "histo", file, "--format", "jcmd"), "\n")
		for i, line := range strings.Split(want, "\n") {
			if got[i] != line {
				t.Fatalf("line %d is\n%s\nwant\n%s", i+1, got[i], line)
			}
		}
	})
}

func TestAgentRecordsModulesAsJcmdPrintsThem(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/format/Lambdas.java")
	jvmtest.EachJDK(t, []int{8, 9, 11, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		file := filepath.Join(t.TempDir(), "a.htap")
		jvm := jvmtest.Start(t, jdk, jvmrun.Serial, jvmtest.AgentPath(t, "file="+file), "-cp", classes, "Lambdas", "10")
		jvm.Expect("ready")
		want := map[string]string{}
		for _, row := range jcmdRow.FindAllStringSubmatch(jvm.Jcmd("GC.class_histogram"), -1) {
			want[javaname.Stable(javaname.Source(row[3]))] = row[4]
		}
		jvm.Finish()
		rows := jcmdRow.FindAllStringSubmatch(jvmtest.Heaptap(t, "histo", file, "--format", "jcmd"), -1)
		for _, row := range rows {
			if module, ok := want[javaname.Stable(javaname.Source(row[3]))]; !ok || row[4] != module {
				t.Errorf("%s is in module %q, and jcmd has %q", row[3], row[4], module)
			}
		}
		if len(rows) < 100 {
			t.Errorf("only %d rows", len(rows))
		}
	})
}

func TestALambdaHasOneNameAcrossRunsAndJDKs(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/format/Lambdas.java")
	run := func(t *testing.T, jdk *jvmrun.JDK, lambdas string) string {
		file := filepath.Join(t.TempDir(), "a.htap")
		jvm := jvmtest.Start(t, jdk, jvmrun.Serial, jvmtest.AgentPath(t, "file="+file), "-cp", classes, "Lambdas", lambdas)
		jvm.Expect("ready")
		jvmtest.Heaptap(t, "snapshot", strconv.Itoa(jvm.PID))
		jvm.Finish()
		return file
	}
	first := run(t, jvmtest.Newest(t), "1000")
	jvmtest.EachJDK(t, []int{8, 17, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		type change struct {
			Class   string
			Objects int `json:"objects_delta"`
		}
		var got []change
		out := jvmtest.Heaptap(t, "diff", first, run(t, jdk, "3000"), "--class", "Lambdas$$", "--format", "json")
		if err := json.Unmarshal([]byte(out), &got); err != nil || !slices.Equal(got, []change{{"Lambdas$$Lambda", 2000}}) {
			t.Errorf("%v: %s", err, out)
		}
	})
}
