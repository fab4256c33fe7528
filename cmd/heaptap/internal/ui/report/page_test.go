package report_test

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func testTables(t *tab) {
	t.open(reportOn(t, sampleFile(t, snapshottest.NewSample())))
	const firstRow = "#histogram tbody tr"
	t.expect(firstRow, "byte[] 3,003 360,056")
	t.press("#histogram input[type=range]", kb.ArrowLeft)
	t.expect(firstRow, "byte[] 2,003 240,056")
	t.press("#histogram input[type=search]", " HASHMAP")
	t.expect("#histogram .table-foot", "3 of 3 classes")
	t.expect(firstRow, "java.util.HashMap$Node 2,000")
	t.press("#histogram th[aria-sort] button", enter)
	t.expect(firstRow, "java.util.HashMap 1 48")

	t.expect("#diff tbody", "byte[] +2,000 +240,000", "com.shop.Cart +2,000 +64,000 3,000 96,000")
	t.press("#diff [type=number][aria-label=To]", "1")
	t.expect("#diff .table-foot", "No classes")
	t.press("#diff [type=number][aria-label=From]", "2")
	t.expect("#diff tbody", "com.shop.Cart −1,000 −32,000 1,000 32,000")
	t.expect("#diff-total", "From snapshot 2 to 1, in all: −3,000 objects, −184 kB")

	t.open(reportOn(t, startLeak(t).path))
	t.press("#diff [type=number][aria-label=To]", "20")
	t.expect("#diff-controls", "There is no 20, so this is 14.")
	t.expect("#diff-total", "From snapshot 1 to 14")

	t.press("#histogram .table-foot button", enter)
	t.expect("#histogram .table-foot:has(:focus)", "60 of")
	must(t, t.driver.typeKeys(enter))
	t.expect("#histogram tbody tr:nth-child(61):focus-within")
	t.expectNo("#histogram .table-foot button")
}

func testReferences(t *tab) {
	t.open(reportOn(t, sampleFile(t, snapshottest.NewSample())))
	t.press("#reference-controls input", "shop.cart"+enter)
	t.expect(".focus:focus", "Cart 3,000 objects")
	t.expect(".referrers", "CartCache root ≈ 3,000 static byUser → HashMap ≈ +1,000 · ≈ 96 kB", "HashMap$Node ≈ 3,000 value")
	t.expect(".referents", "byte[] ≈ 3,000 items")

	t.press(".referrers a", enter)
	t.expect(".focus:focus", "CartCache")
	t.expect(".referrers", "This is a root")
	t.expect(".referents", "HashMap 1 static byUser ≈ 96 kB")
	t.reload()
	t.press("#reference-trail li:nth-last-child(2) a", enter)
	t.expect(".focus:focus", "Cart 3,000 objects")
}

func testClassSearch(t *tab) {
	s := &snapshot.Snapshot{Collection: snapshot.Collection{Time: snapshottest.Start, Kind: snapshot.Full}, Refs: snapshot.RefsExact}
	owner := &snapshot.Class{Name: "a.Owner"}
	for i, name := range append([]string{"a.Order"}, strings.Fields("a.Order1 a.Order2 a.Order3 a.Order4 a.Order5 a.Order6 a.Order7 "+
		"a.Order8 a.Order9 a.OrderA a.OrderB a.OrderC a.BackOrder a.Owner$Order")...) {
		class, bytes := &snapshot.Class{Name: name}, 1000*uint64(i+1)
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: class, Objects: 1, Bytes: bytes})
		s.References = append(s.References, snapshot.Reference{From: owner, Field: &snapshot.Field{Name: "f"}, To: class, Count: 1, Bytes: bytes})
	}
	t.open(reportOn(t, snapshottest.File(t, s)))
	t.press("#reference-controls input", "Order")
	t.expect("#reference-matches", "a.Order a.Owner$Order a.OrderC", "and 3 more")
	must(t, t.driver.typeKeys(enter))
	t.expect(".focus:focus", "Order 1 object · 1 kB")

	t.press(".referrers a", enter)
	t.press("#reference-more button", enter)
	t.expect(".referents li:nth-child(7):focus-within")
}

func testCharts(t *tab) {
	t.open(reportOn(t, sampleFile(t, snapshottest.NewSample())))
	t.expect("#class-chart .legend", "byte[] 360 kB")
	t.press("#class-chart .plot", kb.Home)
	t.expect("#class-chart .legend", "byte[] 120 kB")
	t.press("#class-chart .plot", "++"+kb.ArrowRight)
	t.expect("#class-chart .legend", "byte[] 240 kB")

	// A drag over the right half zooms in, so that the left edge is the second snapshot.
	t.press("#class-chart .plot", kb.Escape)
	box := evaluate[map[string]float64](t, `((area) => (area.scrollIntoView({ block: "center" }), area.getBoundingClientRect()))(`+query("#class-chart .u-over")+`)`)
	left, y := chromedp.MouseEvent(chromedp.MouseMoved, box["x"]+5, box["y"]+50), box["y"]+50
	t.run(nextFrame)
	t.do(left)
	t.expect("#class-chart .legend", "byte[] 120 kB")
	t.do(chromedp.DragAndDropXY(box["x"]+box["width"]/2, y, box["x"]+box["width"]-5, y), left)
	t.expect("#class-chart .legend", "byte[] 240 kB")
	t.await(`location.hash.includes("time=")`)

	t.expect("#heap", "Maximum heap 4.29 GB", "After 900 kB", "Young 1 ms")
	t.expect("#verdict", "Resident 94.4 MB")
	t.expect("#process", "Metaspace 9.44 MB", "direct buffers 4.1 kB", "Live 21", "Loaded 900", "http-# 20", "CartCache 3 1s")
}

func testFlame(t *tab) {
	t.open(reportOn(t, sampleFile(t, snapshottest.NewSample())))
	t.press(".flame button", kb.ArrowDown+kb.ArrowDown+enter)
	t.expect(".readout", "com.shop.Cart.open(Cart.java:12): ≈ 96 kB")
	t.reload()
	t.expect("#allocations .trail", "all sites Main.main(Main.java:5) Cart.open(Cart.java:12)")
	t.press(".flame button", kb.ArrowUp)
	t.expect(".flame > .frame > :focus", "Main.main")
	t.press("#allocations .trail a", enter)
	t.press("#allocations-controls input", kb.ArrowRight)
	t.expect(".readout", "≈ 192 kB")
	t.press("#allocations-controls input:checked", kb.ArrowRight+kb.ArrowRight)
	t.expect(".readout", "all sites: 4.1 kB")
	t.expect("#allocations table", "16 bytes to 8,192", "2,002 72,192")
}

func testSmallFrames(t *tab) {
	site := func(class, method string, bytes uint64) snapshot.Site {
		return snapshot.Site{Class: class, Stack: []string{method, "a.Main.main(Main.java:1)"}, Objects: 1, Bytes: bytes, LiveBytes: bytes}
	}
	sites := []snapshot.Site{site("byte[]", "a.Pages.render()", 1e9), site(snapshottest.LeakClass, "a.Carts.open()", 1000)}
	for i := range uint64(30) {
		sites = append(sites, site("char[]", fmt.Sprintf("a.Small.m%d()", i), 2000+i))
	}
	path := startJVM(t, filepath.Join(t.TempDir(), "app.htap"), 1, leaking, func(s *snapshot.Snapshot) { s.Sites = sites }).path
	t.open(reportOn(t, path))
	t.expect("#allocations .matches", "Cart in Carts.open(), ≈ 1 kB")
	t.await(query(".suspect-frame") + ".getBoundingClientRect().width >= 4")

	t.press(".flame .group", enter)
	t.expect(".flame", "smaller", "Small.m29()", "Small.m0()")
	t.press("#allocations .trail a", enter)
	t.press("#allocations [type=search]", "small.m2")
	t.expect("#allocations [role=status]", "≈ 22.2 kB")
	t.expect(".flame .match", "Small.m29()")
	t.inspect("flame")
	t.press("#allocations [type=search]", "small.m7"+enter)
	t.expect(".readout", "a.Small.m7(): ≈ 2.01 kB")
}

// testOwnership has its figures from the graphs: a cart or product takes 16 bytes and its array 1,000.
func testOwnership(t *tab) {
	shop := leakWithGraphs(t)
	t.open(reportOn(t, shop.path))
	t.expect("#holders .finding", snapshottest.LeakHolder, "+4.1 MB", "Frees 5.1 MB")
	t.expect(".flame .grew-much.suspect-frame", "byUser")
	t.expect(".flame .steady", "products")

	t.press("#ownership [type=search]", "catalogue.products"+enter)
	t.expect("#owner", "2.04 MB in 4,002 objects", "static com.shop.Catalogue.products", "Letting go frees 8.03 kB",
		"Also held by com.shop.Search.index", "frees 2.05 MB", "byte[] 2,000 2 MB", "Product 2,000 32 kB")
	t.press("#owner dd a", enter)
	t.expect("#ownership .trail", "the live heap", "App.SEARCH", "Search.index")
	t.press("#ownership [type=search]", "shop.flag")
	t.expect("#ownership .matches", "Flags.enabled")
	t.await(query("b") + " === null")

	t.open(reportOnGraph(t, filepath.Join(filepath.Dir(shop.path), "app-1.hgraph")))
	t.expect("#holders .finding", "com.shop.Catalogue.products", "2.0 MB", "also held by com.shop.Search.index")
	t.expect("#histogram tbody tr", "byte[] 3,001 3,001,000")
	t.expect(".focus", "Product 2,000 objects")
	t.expect(".referents", "byte[] 2,000 picture")
	t.expectNo(".key, #verdict, #diff, #ended")
}
