package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

var (
	wholeCorpus  = flag.Bool("corpus.all", false, "run every program of the leak corpus in every setting, not in one each")
	corpusRounds = flag.Int("corpus.rounds", 6, "how many snapshots each program of the leak corpus gets")
	corpusFolder = flag.String("corpus.keep", "", "keep the leak corpus's snapshot files in this folder")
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
	{"Parallel-8", 8, jvmrun.Parallel, nil},
}

// corpusProgram is a class of testdata/leaks, with what the comment above it expects.
type corpusProgram struct {
	name, options, site string
	leaks               [][]string // holder, class and kind, as far as they are given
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
			program := corpusProgram{name: match[2]}
			for line := range strings.Lines(match[1]) {
				switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
				case "// leak":
					program.leaks = append(program.leaks, strings.Fields(value))
				case "// options":
					program.options = value
				case "// allocated at":
					program.site = value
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

func TestLeakCorpus(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/leaks")
	for i, program := range corpusPrograms(t) {
		settings := slices.DeleteFunc(slices.Clone(corpusSettings), func(s corpusSetting) bool { return s.jdk == 8 && program.options == "alloc=on" })
		if !*wholeCorpus {
			settings = settings[i%len(settings):][:1]
		}
		for _, setting := range settings {
			t.Run(setting.name+"/"+program.name, func(t *testing.T) {
				t.Parallel()
				file := filepath.Join(cmp.Or(*corpusFolder, t.TempDir()), program.name+"-"+setting.name+".htap")
				jvm := jvmtest.Start(t, jvmtest.JDK(t, setting.jdk), setting.collector, append(slices.Clone(setting.flags),
					"-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", jvmtest.AgentPath(t, append(strings.Fields(program.options), "file="+file)...),
					"-cp", classes, "corpus.Run", program.name)...)
				for round := range *corpusRounds {
					jvm.Ask("round")
					testenv.Eventually(t, "the snapshot", func() bool {
						_, err := os.Stat(file)
						return err == nil && len(jvmtest.History(t, file).Entries()) > round
					})
				}
				jvm.Finish()
				program.check(t, file)
			})
		}
	}
}

func (p corpusProgram) check(t *testing.T, file string) {
	var suspects []struct {
		Holder, Class, Kind string
		AllocatedAt         []string `json:"allocated_at"`
	}
	result := jvmtest.Run(t, "leaks", file, "--format", "json")
	if err := json.Unmarshal([]byte(result.Stdout), &suspects); err != nil || result.Stderr != "" {
		t.Fatal(err, result.Stderr)
	}
	right := len(suspects) == len(p.leaks)
	for i := 0; right && i < len(suspects); i++ {
		s, want := suspects[i], p.leaks[i]
		got := []string{cmp.Or(s.Holder, "-"), strings.Fields(s.Class)[0], s.Kind}
		right = slices.Equal(got[:len(want)], want) && (len(want) == len(got) || s.Kind == "heap") &&
			strings.Contains(strings.Join(s.AllocatedAt, "\n"), p.site)
	}
	if !right {
		t.Errorf("want %v %s, got\n%s", p.leaks, p.site, jvmtest.Heaptap(t, "leaks", file))
	}
}
