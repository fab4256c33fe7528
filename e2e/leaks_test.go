package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	wholeCorpus  = flag.Bool("corpus.all", false, "run every program of the leak corpus in every setting, not in one each")
	corpusRounds = flag.Int("corpus.rounds", 6, "how many snapshots each program of the leak corpus gets")
	corpusFolder = flag.String("corpus.keep", "", "keep the leak corpus's files in this folder, and judge those that are there already without a new run")
)

type corpusSetting struct {
	name      string
	jdk       int
	collector jvmrun.Collector
	flags     []string
}

var corpusSettings = []corpusSetting{
	{"Parallel-21", 21, jvmrun.Parallel, nil},
	{"G1-25", 25, jvmrun.G1, nil},
	{"G1-concurrent-17", 17, jvmrun.G1, []string{"-XX:+ExplicitGCInvokesConcurrent"}},
	{"Serial-8", 8, jvmrun.Serial, nil},
	{"ZGC-25", 25, jvmrun.ZGC, nil},
	{"Shenandoah-21", 21, jvmrun.Shenandoah, nil},
}

// corpusProgram is a class of testdata/leaks, with what the comment above it expects. Program.java explains the comments.
type corpusProgram struct {
	name  string
	notes map[string]string
	leaks [][]string // holder, class and kind, as far as they are given
}

func corpusPrograms(t *testing.T) []corpusProgram {
	files, err := filepath.Glob(testenv.Path("testdata/leaks/corpus/*.java"))
	if err != nil {
		t.Fatal(err)
	}
	var programs []corpusProgram
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)((?:^// .*\n)+)class (\w+) implements Program`).FindAllStringSubmatch(string(source), -1) {
			program := corpusProgram{name: match[2], notes: map[string]string{}}
			for line := range strings.Lines(match[1]) {
				key, value, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "//")), ": ")
				if program.notes[key] = value; key == "leak" {
					program.leaks = append(program.leaks, strings.Fields(value))
				}
			}
			programs = append(programs, program)
		}
	}
	if len(programs) == 0 {
		t.Fatal("the corpus is empty")
	}
	return programs
}

// settingsAmong leaves out the settings that cannot run the program.
func (p corpusProgram) settingsAmong(all []corpusSetting) []corpusSetting {
	return slices.DeleteFunc(slices.Clone(all), func(s corpusSetting) bool { return s.jdk == 8 && p.notes["options"] == "alloc=on" })
}

func TestLeakCorpus(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/leaks")
	for i, program := range corpusPrograms(t) {
		settings := program.settingsAmong(corpusSettings)
		if !*wholeCorpus {
			settings = settings[i%len(settings):][:1]
		}
		for _, setting := range settings {
			t.Run(setting.name+"/"+program.name, func(t *testing.T) {
				t.Parallel()
				name := filepath.Join(cmp.Or(*corpusFolder, t.TempDir()), program.name+"-"+setting.name)
				if _, err := os.Stat(name + ".htap"); err != nil {
					program.run(t, setting, classes, name)
				}
				graphs, err := filepath.Glob(name + "-*" + graph.Extension)
				if err != nil || len(graphs) == 0 {
					t.Fatal("there is no graph", err)
				}
				g, err := graph.Open(slices.Max(graphs))
				if err != nil {
					t.Fatal(err)
				}
				// A copy has no graphs beside it.
				alone := filepath.Join(t.TempDir(), "alone.htap")
				if data, err := os.ReadFile(name + ".htap"); err != nil || os.WriteFile(alone, data, 0o600) != nil {
					t.Fatal("cannot copy the snapshot file", err)
				}
				oracle := newPathOracle(g)
				program.check(t, alone, oracle, false)
				program.check(t, name+".htap", oracle, true)
			})
		}
	}
}

// run leaves a snapshot file, with a graph from the first round and one from the last.
func (p corpusProgram) run(t *testing.T, setting corpusSetting, classes, name string) {
	file, rounds := name+".htap", p.rounds(*corpusRounds)
	jvm := p.start(t, setting, classes, "file="+file)
	for round := range rounds {
		askRound(t, jvm, file, round)
		if round == 0 || round == rounds-1 {
			jvmtest.Heaptap(t, "graph", strconv.Itoa(jvm.PID), "--pause")
		}
	}
	jvm.Finish()
}

func (p corpusProgram) start(t *testing.T, setting corpusSetting, classes string, options ...string) *jvmtest.JVM {
	return jvmtest.Start(t, jvmtest.JDK(t, setting.jdk), setting.collector, slices.Concat([]string{"-Xms512m", "-Xmx512m"}, setting.flags, strings.Fields(p.notes["flags"]), []string{
		"-XX:TieredStopAtLevel=1", jvmtest.AgentPath(t, append(strings.Fields(p.notes["options"]), options...)...),
		"-cp", classes, "corpus.Run", p.name,
	})...)
}

func (p corpusProgram) rounds(usual int) int {
	own, _ := strconv.Atoi(p.notes["rounds"]) // most programs give none
	return cmp.Or(own, usual)
}

// askRound has a program do a round, which counts from 0, and waits for its snapshot.
func askRound(t *testing.T, jvm *jvmtest.JVM, file string, round int) {
	jvm.Ask("round")
	testenv.Eventually(t, "the snapshot", func() bool {
		_, err := os.Stat(file)
		// A concurrent collector may add cycles of its own.
		isUnasked := func(e *snapshot.Entry) bool { return !strings.Contains(e.Cause, "System.gc") }
		return err == nil && len(slices.DeleteFunc(jvmtest.History(t, file).Entries(), isUnasked)) > round
	})
}

type corpusSuspect struct {
	Holder, Class, Kind, Path string
	Objects                   int
	Proven                    bool
	AllocatedAt               []string `json:"allocated_at"`
}

func suspectsOf(t *testing.T, file string) (suspects []corpusSuspect) {
	result := jvmtest.Run(t, "leaks", file, "--format", "json")
	if err := json.Unmarshal([]byte(result.Stdout), &suspects); err != nil || result.Stderr != "" {
		t.Fatal(err, result.Stderr)
	}
	return suspects
}

func (p corpusProgram) check(t *testing.T, file string, oracle pathOracle, hasGraphs bool) {
	suspects := suspectsOf(t, file)
	text, pattern := sync.OnceValue(func() string { return jvmtest.Heaptap(t, "leaks", file) }), p.notes["says"]
	if hasGraphs {
		pattern = p.notes["with graphs"]
	}
	if pattern != "" && !regexp.MustCompile(pattern).MatchString(text()) {
		t.Errorf("graphs %v: no match for %s in\n%s", hasGraphs, pattern, text())
	}
	if pattern != "" && hasGraphs && p.leaks == nil {
		return // the pattern says what only a graph can find
	}
	right := len(suspects) == len(p.leaks)
	for i := 0; right && i < len(suspects); i++ {
		right = p.expects(i, suspects[i], hasGraphs)
		if !suspects[i].isTrue(oracle) {
			t.Errorf("graphs %v: the path does not lead to the leak:\n%s", hasGraphs, text())
		}
	}
	if !right {
		t.Errorf("graphs %v: want %v %s, got\n%s", hasGraphs, p.leaks, p.notes["allocated at"], text())
	}
}

func (p corpusProgram) expects(i int, s corpusSuspect, hasGraphs bool) bool {
	want, got := p.leaks[i], []string{cmp.Or(s.Holder, "-"), strings.Split(s.Class, " ")[0], s.Kind}
	_, needsGraph := p.notes["needs a graph"]
	if want[0] == "*" || needsGraph && !hasGraphs && s.Holder == "" {
		got[0] = want[0]
	}
	isProven := s.Proven || !hasGraphs || s.Kind != "heap"
	return isProven && slices.Equal(got[:len(want)], want) && (len(want) == len(got) || s.Kind == "heap") &&
		strings.Contains(strings.Join(s.AllocatedAt, "\n"), p.notes["allocated at"])
}

// isTrue reports whether a suspect's path leads to its objects. Without a graph, the hops above the
// holder must lead to all that the holder's field has, in any instance.
func (s corpusSuspect) isTrue(g pathOracle) bool {
	hops := regexp.MustCompile(` -?> `).Split(s.Path, -1)
	if s.Path == "" || s.Proven && !strings.HasPrefix(s.Path, "static ") {
		return true // the oracle has no stacks
	}
	found := g.count(g.follow(hops), s.Class)
	if s.Proven {
		return found > 0 && found >= min(s.Objects, g.count(g.follow([]string{s.Holder}), s.Class))/4
	}
	holder := slices.IndexFunc(hops, func(hop string) bool { return strings.TrimPrefix(hop, "static ") == s.Holder })
	return found > 0 && holder >= 0 && len(g.follow(hops[:holder+1])) == len(g.follow(hops[holder:holder+1]))
}

func TestLeaksSaysWhoHeldTheHeapWhenItRanOut(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/leaks")
	for _, setting := range corpusSettings {
		for program, holder := range map[string]string{"Gulp": `byte\[\] is held by a local of corpus.Gulp.readAll`, "UntilFull": "is held by corpus.UntilFull.orders"} {
			if program == "UntilFull" && !*wholeCorpus && setting.collector != jvmrun.Serial {
				continue // other collectors take long to give up
			}
			t.Run(setting.name+"/"+program, func(t *testing.T) {
				t.Parallel()
				file := filepath.Join(cmp.Or(*corpusFolder, t.TempDir()), program+"-"+setting.name+".htap")
				jvmtest.Start(t, jvmtest.JDK(t, setting.jdk), setting.collector, "-Xmx64m", jvmtest.AgentPath(t, "file="+file), "-cp", classes, "corpus."+program).Wait()
				result := jvmtest.Run(t, "leaks", file, "--fail")
				if result.Status != 1 || !regexp.MustCompile(`^the JVM ran out of heap.*`+holder).MatchString(result.Stdout) {
					t.Errorf("got %+v", result)
				}
			})
		}
	}
}
