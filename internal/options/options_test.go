package options

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/heaptap/heaptap/snapshot"
)

var update = flag.Bool("update", false, "rewrite the table in docs/reference.md")

func mustParse(t *testing.T, text string) Options {
	t.Helper()
	o, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func requireSettings(t *testing.T, got, want Options) {
	t.Helper()
	got.given, want.given = nil, nil
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func writeConf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.conf")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestValues(t *testing.T) {
	for text, change := range map[string]func(*Options){
		"":                             func(*Options) {},
		" File = A b.htap , REFS=Off,": func(o *Options) { o.File, o.Refs = "A b.htap", snapshot.RefsOff },
		"max_size=2g":                  func(o *Options) { o.MaxSize = 2 << 30 },
		"max_size=10MB":                func(o *Options) { o.MaxSize = 10 << 20 },
		"max_size=1.5 MiB":             func(o *Options) { o.MaxSize = 3 << 19 },
		"max_size=off,interval=off":    func(o *Options) { o.MaxSize, o.Interval = 0, 0 },
		"interval=1h30m":               func(o *Options) { o.Interval = 90 * time.Minute },
		"alert_class=5,alert_heap=80%": func(o *Options) { o.AlertClass, o.AlertHeap = 5, 80 },
		`alert_command="a" "b=c"`:      func(o *Options) { o.AlertCommand = `"a" "b=c"` },
		"archive=false,alert_heap=No":  func(o *Options) { o.Archive, o.AlertHeap = "", 0 },
		"archive=on,alert_command=off": func(*Options) {},
		"archive=AUTO,log=STDERR":      func(*Options) {},
		"archive=off,kill=true":        func(o *Options) { o.Archive, o.Kill = "", true },
	} {
		want := Defaults()
		change(&want)
		requireSettings(t, mustParse(t, text), want)
	}
}

func TestErrorsNameCauseAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"fiel=x":                       `unknown option "fiel"; the options are file,`,
		"refs=all":                     `option refs cannot be "all": use one of off, sampled, exact`,
		"interval=15":                  "such as 30s, 15m or 2h, or off",
		"interval=-1m":                 "at least 10ms",
		"max_size=4k":                  "at least 1m",
		"alert_heap=0.9":               "whole number from 1 to 100%",
		"file=":                        "give the name of a file",
		"file=off":                     "give the name of a file",
		"log=on":                       "give the name of a file",
		"kill":                         `"kill" has no value`,
		"no/such.conf":                 "cannot read the conf file",
		"conf=a,conf=b":                "given twice",
		"conf=/dev/zero":               "longer than 1 MB",
		writeConf(t, "\nbad\n"):        `app.conf:2: "bad" has no value`,
		writeConf(t, "a=1\n"):          `app.conf:1: unknown option "a"`,
		writeConf(t, "conf=b\n"):       "cannot name another",
		writeConf(t, "max_size=1,5g"):  "use a size",
		strings.Repeat("top=1,", 1e6):  "longer than 1 MB",
		writeConf(t, "rank_level=ten"): `option top cannot be "ten"`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestConfFileAsPeopleSaveIt(t *testing.T) {
	const clean = "# it's a comment\nfile = é.htap # another\n\n  TOP=3\nalert_command=\"echo a,b #c\"\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := Defaults()
	want.File, want.Top, want.AlertCommand = "é.htap", 4, "echo a,b #c"
	for _, content := range []string{clean, "\ufeff" + clean, wide, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r")} {
		requireSettings(t, mustParse(t, "top=4,conf="+writeConf(t, content)), want)
	}
}

func TestHeapStatsConf(t *testing.T) {
	want := Defaults()
	want.File, want.Refs, want.SIGQUIT = "orders.dat", snapshot.RefsOff, true
	want.Interval, want.Force = 10*time.Minute, true
	want.Top = 7
	want.AlertClass, want.AlertHeap, want.AlertMetaspace = 40, 0, 300<<20
	want.Archive, want.Kill = "orders.zip", true
	want.Ignored = []string{"loglevel", "rank_order", "snmp_send", "archive_command"}
	requireSettings(t, mustParse(t, "testdata/heapstats.conf"), want)

	want = Defaults()
	want.Archive, want.Ignored = "", []string{"attach"}
	requireSettings(t, mustParse(t, writeConf(t, "attach=false\nsnapshot_interval=0\ntrigger_on_logerror=false\narchivefile=a.zip")), want)
}

func TestUpdate(t *testing.T) {
	before := mustParse(t, "file=a.htap,top=1")
	after, err := before.Update("top=2,file=a.htap,engine=auto")
	if err != nil || after.String() != "file=a.htap,engine=auto,top=2" || before.String() != "file=a.htap,top=1" {
		t.Errorf("%q became %q, %v", before, after, err)
	}
	if _, err := before.Update("file=b.htap"); err == nil || !strings.Contains(err.Error(), "cannot change") {
		t.Errorf("changing the file: %v", err)
	}
}

func TestManual(t *testing.T) {
	const path, start, end = "../../docs/reference.md", "<!-- table: go generate ./internal/options -->\n", "<!-- end of table -->"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(page), start)
	_, tail, _ := strings.Cut(rest, end)
	rows := "| Option | Default | `set` | Meaning |\n|---|---|---|---|\n"
	for _, row := range table {
		value, settable := "", "yes"
		if row.Default != "" {
			value = "`" + row.Default + "`"
		}
		if row.Fixed {
			settable = "no"
		}
		rows += fmt.Sprintf("| `%s` | %s | %s | %s |\n", row.Name, value, settable, row.Help)
	}
	want := head + start + rows + end + tail
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/reference.md is stale; run: go generate ./internal/options")
	}
}

// FuzzOptions gives the text to the parser both as options and as the conf file that they may name.
func FuzzOptions(f *testing.F) {
	for _, row := range table {
		f.Add(row.Name + "=" + row.Default)
	}
	f.Add("conf=x,top=3\nrank_order='usage' # c\r\nsnapshot_interval=5")
	f.Fuzz(func(t *testing.T, text string) {
		for _, options := range []string{text, "conf=fuzz"} {
			o, err := Defaults().with(options, func(path string) ([]setting, error) { return parseConf(path, text) })
			if err != nil {
				continue
			}
			if o.File == "" || o.Interval < 0 || o.Top < 0 || o.AlertHeap > 100 || o.AlertClass > 100 || int64(o.MaxSize) < 0 {
				t.Errorf("accepted %+v", o)
			}
		}
	})
}
