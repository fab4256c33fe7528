package report_test

import (
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
)

// testMainPath goes from the verdict to the holder and its class, and then back, forward and through a reload.
func testMainPath(t *tab) {
	t.open(reportOn(t, leakWithGraphs(t).path))
	t.expect("#verdict", "Growing", "Resident 900 MB", "Metaspace 120 MB", "Limit 2 GB")
	t.expect("#holders .finding", snapshottest.LeakHolder, "5,000 com.shop.Cart")
	t.expect(".suspect", snapshottest.LeakClass, "MB/h", "full in about")
	t.expect(".suspect .holder", "byUser")

	t.press("#holders h3 a", enter)
	t.expectAt("ownership")
	t.expect("#owner", snapshottest.LeakHolder, "Cart 5,000")
	t.press("#owner tbody tr:nth-child(2) a", enter)
	t.expectAt("references")
	t.expect(".focus:focus", "Cart")

	t.run("history.back()")
	t.expectAt("ownership")
	t.run("history.back()")
	t.await("scrollY === 0")
	t.expect("#owner h3", "the live heap")
	t.run("history.forward()")
	t.expect("#owner h3", snapshottest.LeakHolder)

	const background = "getComputedStyle(document.body).backgroundColor"
	before := evaluate[string](t, background)
	t.press("#theme", enter)
	t.reload()
	t.expectAt("ownership")
	t.expect("#owner h3", snapshottest.LeakHolder)
	if evaluate[string](t, background) == before {
		t.Error("the theme is not the chosen one")
	}
	t.run("localStorage.clear()")
}

func testLinks(t *tab) {
	page := reportOn(t, startLeak(t).path)
	for _, section := range []string{"references", "histogram", "diff", "process"} {
		t.open(page + "#" + section)
		t.expectAt(section)
	}

	t.press("#class-controls [type=radio]", kb.ArrowRight)
	t.press("#histogram [type=number]", "3")
	t.press("#histogram thead th:nth-child(2) button", enter+enter)
	t.press("#diff [type=number][aria-label=From]", "2")
	t.press("#diff [type=search]", "shop.cart")
	link := t.address()
	if want := "#diff?classes.sort=growth&histogram.at=3&histogram.sort=-objects&diff.from=2&diff.find=shop.cart"; !strings.HasSuffix(link, want) {
		t.Errorf("the address is %s, want %s", link, want)
	}
	t.run("history.back()") // over the whole word
	t.await(query("#diff [type=search]") + `.value === ""`)
	t.expect("#diff [type=number][aria-label=From]", "2")

	t.open(link)
	t.expectAt("diff")
	t.expect("#diff tbody", "com.shop.Cart +60,000")
	t.expect("#diff [type=search]", "shop.cart")
	t.expect("#histogram [type=number]", "3")
	t.expect("#histogram [aria-sort=ascending]", "Objects")
	t.expect("#class-controls label:has(:checked)", "Grew most")
	t.await(query("nav a[data-go$=heap]") + `.hash.startsWith("#heap?classes.sort=growth")`)

	// Scrolling names the section in sight, and a reload returns to the very place.
	t.run(query("#heap") + ".scrollIntoView(); scrollBy(0, 123)")
	t.await(`location.hash.startsWith("#heap?")`)
	t.reload()
	t.await("Math.abs(" + query("#heap") + ".getBoundingClientRect().top - (64 - 123)) < 2")

	t.open(page + "#nowhere?class=%3Cb%3E&histogram.at=x&histogram.sort=__proto__&histogram.rows=-1&time=a-b&run=1&classes.sort=constructor&%")
	t.expect("#no-such-run")
	t.expect(".focus", "<b> not in this run")
	t.expect("#histogram .table-foot", "15 of")
}

func testRuns(t *tab) {
	path := filepath.Join(t.TempDir(), "app.htap")
	must(t, startJVM(t, path, 1, leaking, nil).Close())
	startJVM(t, path, 2, snapshottest.Shape{Snapshots: 2, Classes: 20, References: 20}, nil)

	expectFirst := func() {
		t.Helper()
		t.expect(".summary", "pid 1 ", "Snapshots 14")
		t.expect("#verdict", "Growing")
		t.expect("#ended", "has exited")
		t.expect("#diff-total", "From snapshot 1 to 14")
		t.expect("#references", "Counts at snapshot 14")
	}
	t.open(reportOn(t, path)) // the second run is too young to judge
	expectFirst()
	if text := t.texts("main")[0]; strings.Contains(text, "full in") {
		t.Errorf("a JVM that has exited has a forecast: %s", text)
	}

	t.press("#histogram [type=number]", "3")
	t.press("#run-chooser", kb.ArrowUp)
	expectSecond := func() {
		t.Helper()
		t.expect(".summary", "pid 2 ", "Snapshots 2")
		t.expect("#verdict", "Too little data")
		t.expect("#diff-total", "From snapshot 15 to 16")
		t.expect("#histogram [type=number]", "16")
		t.expect("#references", "Counts at snapshot 16")
		t.await(`document.title.includes("pid 2 ")`)
		t.expectNo("#suspects, #ended")
	}
	expectSecond()
	t.expect("#run-chooser:focus")
	t.reload()
	expectSecond()
	t.run("history.back()")
	expectFirst()
	t.expect("#histogram [type=number]", "3")
}
