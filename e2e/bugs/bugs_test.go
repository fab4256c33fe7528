package bugs

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var (
	enabled   = flag.Bool("bugs", false, "run the leaks of released libraries, which Maven fetches")
	major     = flag.Int("bugs.jdk", 17, "the JDK to run them on")
	collector = flag.String("bugs.collector", string(jvmrun.G1), "the collector to run them on")
	keep      = flag.String("bugs.keep", "", "keep the snapshots and graphs in this folder")
)

const (
	leastRounds, mostRounds = 12, 120
	// roundGap leaves time for graph=growth, which rests between its graphs.
	roundGap = time.Second
)

func TestBugs(t *testing.T) {
	if !*enabled {
		t.Skip("needs -bugs; run make real")
	}
	jars := jvmtest.Jars(t, allArtifacts()...)
	for _, b := range bugs {
		t.Run(b.driver+"/leaking", func(t *testing.T) {
			t.Parallel()
			r := b.run(t, jars, b.leaking)
			b.requireNamed(t, "leaks", r.snapshots)
			b.requireNamed(t, "holders", r.early, r.late)
			b.requireNamed(t, "holders", r.late)
			t.Logf("without graphs:\n%s", jvmtest.Heaptap(t, "leaks", withoutGraphs(t, r.snapshots)))
		})
		t.Run(b.driver+"/fixed", func(t *testing.T) {
			t.Parallel()
			r := b.run(t, jars, b.fixed)
			for _, file := range []string{r.snapshots, withoutGraphs(t, r.snapshots)} {
				if result := jvmtest.Run(t, "leaks", file, "--fail"); result.Status != 0 {
					t.Errorf("leaks %s exits with %d:\n%s%s", file, result.Status, result.Stdout, result.Stderr)
				}
			}
		})
	}
}

// recording is the files of one run.
type recording struct {
	snapshots   string // the agent's own graphs lie beside it
	early, late string // graphs that were asked for, in another folder
}

func (b bug) run(t *testing.T, jars map[string]string, version string) recording {
	folder := filepath.Join(cmp.Or(*keep, t.TempDir()), b.driver+"-"+version)
	r := recording{
		snapshots: filepath.Join(folder, "agent", "app.htap"),
		early:     filepath.Join(folder, "early"+graph.Extension), late: filepath.Join(folder, "late"+graph.Extension),
	}
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Dir(r.snapshots), 0o755); err != nil {
		t.Fatal(err)
	}
	classPath := func(version string) string {
		var paths []string
		for _, artifact := range b.artifacts(version) {
			paths = append(paths, jars[artifact])
		}
		return strings.Join(paths, ":")
	}
	classes := jvmtest.CompileAgainst(t, 8, classPath(b.leaking), "testdata/bugs/Driver.java", "testdata/bugs/"+b.driver+".java")
	jvm := jvmtest.Start(t, jvmtest.JDK(t, *major), jvmrun.Collector(*collector), append(strings.Fields(b.flags),
		"-Xms256m", "-Xmx256m", "-XX:TieredStopAtLevel=1",
		jvmtest.AgentPath(t, "graph=growth", "file="+r.snapshots), "-cp", classes+":"+classPath(version), "bugs.Driver", b.driver)...)
	takeGraph := func(file string) { jvmtest.Heaptap(t, "graph", strconv.Itoa(jvm.PID), "--pause", "-o", file) }
	for round := 0; round < leastRounds || version == b.leaking && r.agentGraphs() < 2; round++ {
		if round == mostRounds {
			t.Fatalf("the agent took %d graphs in %d rounds", r.agentGraphs(), round)
		}
		jvm.Ask("round")
		testenv.Eventually(t, "the snapshot", func() bool {
			_, err := os.Stat(r.snapshots)
			return err == nil && len(jvmtest.History(t, r.snapshots).Entries()) > round
		})
		if round == 0 {
			takeGraph(r.early)
		}
		time.Sleep(roundGap)
	}
	takeGraph(r.late)
	jvm.Finish()
	return r
}

func (r recording) agentGraphs() int {
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(r.snapshots), "*"+graph.Extension))
	return len(files)
}

// withoutGraphs copies a snapshot file to a folder of its own.
func withoutGraphs(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	alone := filepath.Join(t.TempDir(), "alone.htap")
	if err := os.WriteFile(alone, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return alone
}

// requireNamed checks that a command's first finding names the bug's field.
func (b bug) requireNamed(t *testing.T, command ...string) {
	var rows []struct {
		Holder     string
		AlsoHeldBy []string `json:"also_held_by"`
	}
	if err := json.Unmarshal([]byte(jvmtest.Heaptap(t, append(command, "--format", "json")...)), &rows); err != nil {
		t.Fatal(err)
	}
	isTwin := len(rows) > 0 && rows[0].Holder == b.twin && slices.Contains(rows[0].AlsoHeldBy, b.holder)
	if len(rows) == 0 || rows[0].Holder != b.holder && !isTwin {
		t.Errorf("%v does not name %s:\n%s", command, b.holder, jvmtest.Heaptap(t, append(command, "--top", "3")...))
	}
}
