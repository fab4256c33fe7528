// Package dumps tests the reading and writing of heap dumps against real JVMs and other readers.
package dumps

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// known is a JVM that runs Known.java.
type known struct {
	*jvmtest.JVM
	t   *testing.T
	jdk int
}

// startKnown shares no classes, since a dump leaves out the mirrors of archived classes that were never loaded.
func startKnown(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options ...string) known {
	t.Helper()
	classes := jvmtest.Compile(t, "testdata/dumps/Known.java")
	jvm := jvmtest.Start(t, jdk, collector, append(options, "-Xshare:off", "-Xint", "-Xmx128m", "-cp", classes, "Known")...)
	jvm.Expect("ok")
	return known{jvm, t, jdk.Major}
}

func (k known) jcmd(command string) string {
	k.t.Helper()
	jvm, err := attach.Open(k.PID)
	check(k.t, err)
	defer jvm.Close()
	answer, err := jvm.Jcmd(k.t.Context(), command)
	check(k.t, err)
	return answer
}

func (k known) dump(options string) string {
	k.t.Helper()
	file := filepath.Join(k.t.TempDir(), "known.hprof")
	if answer := k.jcmd("GC.heap_dump " + options + " " + strconv.Quote(file)); !strings.Contains(answer, "created") {
		k.t.Fatal(answer)
	}
	return file
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// convert returns the file that `heaptap graph` makes of a dump, and its graph.
func convert(t *testing.T, dump string) (string, *graph.Graph) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "known.hgraph")
	jvmtest.Heaptap(t, "graph", dump, "-o", file)
	g, err := graph.Open(file)
	check(t, err)
	return file, g
}

func export(t *testing.T, source string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "exported.hprof")
	jvmtest.Heaptap(t, "export", source, "--format", "hprof", "-o", file)
	return file
}

type classRow struct{ Objects, Bytes, Retained uint64 }

// histo adds up the classes of one name.
func histo(t *testing.T, file string) map[string]classRow {
	t.Helper()
	var rows []struct {
		Class string `json:"stable_class"`
		classRow
	}
	check(t, json.Unmarshal([]byte(jvmtest.Heaptap(t, "histo", file, "--format", "json")), &rows))
	classes := map[string]classRow{}
	for _, r := range rows {
		sum := classes[r.Class]
		classes[r.Class] = classRow{sum.Objects + r.Objects, sum.Bytes + r.Bytes, sum.Retained + r.Retained}
	}
	return classes
}
