package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func TestInChromium(t *testing.T) {
	newTab := startChromium(t)
	for name, test := range map[string]func(*tab){
		"main path": testMainPath, "links": testLinks, "tables": testTables, "references": testReferences, "search": testClassSearch,
		"charts": testCharts, "flame": testFlame, "small frames": testSmallFrames, "ownership": testOwnership, "runs": testRuns,
		"names": testNames, "counts": testCounts, "archive": testArchive, "empty": testEmpty, "damaged": testDamaged,
		"live report": testLiveReport, "live index": testLiveIndex, "states": testStates,
	} {
		t.Run(name, func(t *testing.T) { test(newTab(t)) })
	}
}

func TestInFirefox(t *testing.T) {
	newTab := startFirefox(t)
	t.Run("main path", func(t *testing.T) { testMainPath(newTab(t)) })
	t.Run("live report", func(t *testing.T) { testLiveReport(newTab(t)) })
}

// browser opens a tab for a test.
type browser func(testing.TB) *tab

// driver is what both browsers can do.
type driver interface {
	navigate(url string) error
	reload() error
	typeKeys(keys string) error
	evaluate(expression string) (json.RawMessage, error)
}

const enter = "\r"

func asJSON(expression string) string {
	return "Promise.resolve(" + expression + ").then((value) => JSON.stringify(value ?? null))"
}

type tab struct {
	testing.TB
	driver driver
}

// save writes a page to a file, and returns its URL.
func save(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
	must(t, err)
	must(t, write(file))
	must(t, file.Close())
	return "file://" + file.Name()
}

// open loads a page anew, as the reader of a link does.
func (t *tab) open(url string) {
	t.Helper()
	t.load(func() error { return t.driver.navigate("about:blank") })
	t.load(func() error { return t.driver.navigate(url) })
}

func (t *tab) reload() {
	t.Helper()
	t.load(t.driver.reload)
}

// load waits until another document has been drawn. A driver may return at the load event of the one before.
func (t *tab) load(navigate func() error) {
	t.Helper()
	t.run("document.documentElement.dataset.left = true")
	must(t, navigate())
	t.eventually(func() string {
		drawn, err := t.driver.evaluate(`document.readyState === "complete" && !document.documentElement.dataset.left &&
			(document.body.ariaBusy !== "true" || !document.getElementById("failure").hidden)`)
		if string(drawn) != "true" {
			return fmt.Sprint("the page is not drawn: ", err)
		}
		return ""
	})
	t.expectNo("#failure")
}

func evaluate[T any](t *tab, expression string) (value T) {
	t.Helper()
	text, err := t.driver.evaluate(expression)
	must(t, err)
	must(t, json.Unmarshal(text, &value))
	return value
}

func (t *tab) run(statements string) {
	t.Helper()
	evaluate[any](t, "(async () => {"+statements+"})()")
}

// eventually ends the test with the last complaint, unless there comes a time when there is none.
func (t *tab) eventually(complaint func() string) {
	t.Helper()
	for deadline := time.Now().Add(testenv.Patience / 3); ; time.Sleep(50 * time.Millisecond) {
		last := complaint()
		if last == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s, at %s", last, t.address())
		}
	}
}

func (t *tab) await(condition string) {
	t.Helper()
	t.eventually(func() string {
		if evaluate[bool](t, "Boolean("+condition+")") {
			return ""
		}
		return "this is false: " + condition
	})
}

func (t *tab) address() string { return evaluate[string](t, "location.href") }

func query(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

// press focuses an element and types. Text in an input is replaced.
func (t *tab) press(selector, keys string) {
	t.Helper()
	t.await(query(selector))
	t.run("const node = " + query(selector) + "; node.focus(); node.select?.()")
	must(t, t.driver.typeKeys(keys))
}

// texts returns what each matching element shows, with single spaces.
func (t *tab) texts(selector string) []string {
	t.Helper()
	return evaluate[[]string](t, `[...document.querySelectorAll(`+strconv.Quote(selector)+`)]
		.filter((node) => node.checkVisibility()).map((node) => (node.value || node.innerText).replace(/\s+/g, " ").trim())`)
}

// expect waits until the first matching element shows each of the texts.
func (t *tab) expect(selector string, wanted ...string) {
	t.Helper()
	t.eventually(func() string {
		shown := t.texts(selector)
		if len(shown) == 0 {
			return "the page shows no " + selector
		}
		for _, want := range wanted {
			if !strings.Contains(shown[0], want) {
				return fmt.Sprintf("%s shows %q, want %q in it", selector, shown[0], want)
			}
		}
		return ""
	})
}

func (t *tab) expectNo(selector string) {
	t.Helper()
	if shown := t.texts(selector); len(shown) > 0 {
		t.Fatalf("the page shows %s: %q", selector, shown)
	}
}

// expectAt waits until a section starts just below the top bar, or the page can scroll no further towards it.
func (t *tab) expectAt(section string) {
	t.Helper()
	t.await(`((top) => Math.abs(top - 64) < 2 || top > 64 && top < innerHeight && scrollY + innerHeight >= document.documentElement.scrollHeight - 1)` +
		`(` + query("#"+section) + `.getBoundingClientRect().top)`)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
