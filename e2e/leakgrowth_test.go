package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// TestLeakCorpusWithUnattendedGraphs judges the corpus by the graphs that graph=growth takes by itself.
// A leak may be missed now and then. A false path or a false suspect is never allowed.
func TestLeakCorpusWithUnattendedGraphs(t *testing.T) {
	if !*wholeCorpus {
		t.Skip("needs -corpus.all; run make corpus")
	}
	const atOnce, leastPercent = 12, 95 // the JVMs mostly wait
	classes := jvmtest.Compile(t, "testdata/leaks")
	var settings []corpusSetting
	for _, setting := range corpusSettings {
		if setting.collector != jvmrun.ZGC { // its heap cannot be forked
			settings = append(settings, setting)
		}
	}
	var leaks, right atomic.Int32
	var runs sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for i, program := range corpusPrograms(t) {
		possible := program.settingsAmong(settings)
		setting := possible[i%len(possible)]
		turns <- struct{}{}
		runs.Go(func() {
			defer func() { <-turns }()
			t.Run(setting.name+"/"+program.name, func(t *testing.T) {
				isRight := program.isRightUnattended(t, setting, classes)
				if program.leaks != nil {
					leaks.Add(1)
				}
				if program.leaks != nil && isRight {
					right.Add(1)
				}
			})
		})
	}
	runs.Wait()
	t.Logf("%d of %d leaking programs are right, path included", right.Load(), leaks.Load())
	if 100*right.Load() < leastPercent*leaks.Load() {
		t.Errorf("that is under %d%%", leastPercent)
	}
}

// isRightUnattended reports whether the suspects are the expected ones, and every holder has its path from a graph.
func (p corpusProgram) isRightUnattended(t *testing.T, setting corpusSetting, classes string) bool {
	folder := filepath.Join(cmp.Or(*corpusFolder, t.TempDir()), "growth", p.name+"-"+setting.name)
	file, oracleFile := filepath.Join(folder, "agent", "app.htap"), filepath.Join(folder, "oracle"+graph.Extension)
	if _, err := os.Stat(oracleFile); err != nil {
		p.runUnattended(t, setting, classes, file, oracleFile)
	}
	g, err := graph.Open(oracleFile)
	if err != nil {
		t.Fatal(err)
	}
	oracle, suspects := newPathOracle(g), suspectsOf(t, file)
	isRight := len(suspects) == len(p.leaks)
	for i, s := range suspects {
		isRight = isRight && p.expects(i, s, true) && (s.Proven || s.Holder == "")
		if !s.isTrue(oracle) {
			t.Errorf("the path does not lead to the leak: %s", s.Path)
		}
	}
	isFoundByGraphs := p.leaks == nil && p.notes["with graphs"] != ""
	if !isRight && !isFoundByGraphs {
		report := t.Logf
		if p.leaks == nil {
			report = t.Errorf
		}
		report("missed: want %v, got\n%s", p.leaks, jvmtest.Heaptap(t, "leaks", file))
	}
	return isRight
}

// runUnattended leaves a snapshot file with the agent's own graphs, and a graph for the oracle in another folder.
func (p corpusProgram) runUnattended(t *testing.T, setting corpusSetting, classes, file, oracleFile string) {
	const rounds, roundGap = 12, 3 * time.Second // the agent rests between its graphs
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	jvm := p.start(t, setting, classes, "graph=growth", "file="+file)
	for round := range p.rounds(rounds) {
		askRound(t, jvm, file, round)
		time.Sleep(roundGap)
	}
	jvmtest.Heaptap(t, "graph", strconv.Itoa(jvm.PID), "--pause", "-o", oracleFile)
	jvm.Finish()
}
