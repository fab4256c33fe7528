package table

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/javaname"
)

func render(t *testing.T, format string, rows ...[2]any) string {
	t.Helper()
	columns := []Column[[2]any]{
		{Key: "a", Title: "A", Value: func(r [2]any) any { return r[0] }},
		{Key: "b", Title: "B", Value: func(r [2]any) any { return r[1] }},
		{Key: "c", Value: func([2]any) any { return 1500 * time.Microsecond }},
		{Title: "D", Value: func([2]any) any { return "end" }},
	}
	var out strings.Builder
	if err := Write(&out, format, columns, slices.Values(rows)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	rows := [][2]any{{"漢字", SizeChange(-41_000_000)}, {[]string{"x", "y"}, Count(212_400)}, {"", nil}}
	for format, want := range map[string]string{
		Plain: "A            B  D\n漢字    -41 MB  end\nx | y  212,400  end\n             -  end\n",
		CSV:   "a,b,c\n漢字,-41000000,1.5\nx | y,212400,1.5\n,,1.5\n",
		JSON: `[
  {"a": "漢字", "b": -41000000, "c": 1.5},
  {"a": ["x","y"], "b": 212400, "c": 1.5},
  {"a": "", "b": null, "c": 1.5}
]
`,
	} {
		if got := render(t, format, rows...); got != want {
			t.Errorf("%s:\n%swant\n%s", format, got, want)
		}
	}
	if got := render(t, JSON); got != "[]\n" {
		t.Errorf("no rows give %q", got)
	}
}

func TestALongTableKeepsItsWidthsFromPageToPage(t *testing.T) {
	rows := append([][2]any{{"widest", 1}}, slices.Repeat([][2]any{{"x", 2}}, 2*pageRows)...)
	if got := render(t, Plain, rows...); got != "A       B  D\nwidest  1  end\n"+strings.Repeat("x       2  end\n", 2*pageRows) {
		t.Errorf("it ends in %q", got[len(got)-40:])
	}
}

func TestColourOnlyOnATerminal(t *testing.T) {
	if plain, painted := StyleFor(&strings.Builder{}).Red("x"), (Style{colour: true}).Red("x"); plain != "x" || painted != "\x1b[31mx\x1b[0m" {
		t.Errorf("%q and %q", plain, painted)
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, s := range []string{"=1+1", " @x", "-x", "\t+x", "a\"b,c\nd", "\x1b[2J", "\u009b2J\x7f", "a\u202eb", "\U000E0001", "\xff"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		row := [2]any{text, []string{text}}
		for format, lines := range map[string]int{Plain: 2, CSV: 2, JSON: 3} {
			if out := render(t, format, row); strings.ContainsFunc(strings.Replace(out, "\n", "", lines), javaname.Unprintable) {
				t.Errorf("%s has %q", format, out)
			}
		}
		var decoded []struct{ A string }
		if err := json.Unmarshal([]byte(render(t, JSON, row)), &decoded); err != nil || decoded[0].A != string([]rune(text)) {
			t.Errorf("JSON gives %q, %v", decoded, err)
		}
		records, err := csv.NewReader(strings.NewReader(render(t, CSV, row))).ReadAll()
		if err != nil || slices.ContainsFunc(records[1], func(s string) bool { return strings.IndexAny(strings.TrimLeft(s, " "), "=+-@") == 0 }) {
			t.Errorf("CSV gives %q, %v", records, err)
		}
	})
}
