package ownership

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
)

// app is a heap with the classes that most tests need.
type app struct {
	*graphtest.Heap
	main, bytes, array, arrayList, item, thread graph.ClassID
	reference                                   graph.ClassID
}

const itemSize = 16 + 1016 // with its payload

func newApp() app {
	h := graphtest.NewHeap()
	return app{
		Heap: h, main: h.Class("shop.App", 0), bytes: h.Class("byte[]", 0), array: h.Class("java.lang.Object[]", 0),
		arrayList: h.Class("java.util.ArrayList", 0, "elementData"), item: h.Class("shop.Item", 0, "payload"),
		thread: h.Class("java.lang.Thread", 0, "threadLocals"), reference: h.Class("java.lang.ref.Reference", 0, "referent"),
	}
}

func (a app) items(count int) []graph.Object {
	return times(count, func() graph.Object { return a.New(a.item, a.Array(a.bytes, 1000)) })
}

func times(count int, object func() graph.Object) (objects []graph.Object) {
	for range count {
		objects = append(objects, object())
	}
	return objects
}

func (a app) list(elements ...graph.Object) graph.Object {
	return a.New(a.arrayList, a.Array(a.array, 0, elements...))
}

// listSize is for an even count.
func listSize(count uint64) uint64 { return 16 + 16 + 4*count }

func (a app) analyze(t *testing.T) *Result { return Analyze(a.Graph(t), Options{}) }

func expect(t *testing.T, h Holder, name, path string) {
	t.Helper()
	if h.Name != name || h.Path != path {
		t.Errorf("the holder is %s by %s, and should be %s by %s", h.Name, h.Path, name, path)
	}
}

func TestTheHolderIsTheLastFieldOfOneObject(t *testing.T) {
	a := newApp()
	service := a.New(a.Class("shop.Audit", 0, "pending"), a.list(a.items(500)...))
	a.Static(a.main, "CONTEXT", a.New(a.Class("shop.Context", 0, "beans"), a.list(service)))

	h := a.analyze(t).Holders[0]
	expect(t, h, "shop.Audit.pending", "static shop.App.CONTEXT > Context.beans > Audit.pending")
	if want := listSize(500) + 500*itemSize; h.Bytes != want || h.Frees != want || h.Class != "shop.Item" || h.ClassObjects != 500 || h.AlsoHeldBy != nil {
		t.Errorf("it should hold and free 500 items in %d bytes: %+v", want, h)
	}
}

func TestSharedMemoryNamesTheOtherHolder(t *testing.T) {
	a := newApp()
	items := a.items(100)
	a.Static(a.main, "byId", a.list(items...))
	a.Static(a.main, "index", a.New(a.Class("shop.Index", 0, "byUser"), a.list(items...)))

	h := a.analyze(t).Holders[0]
	expect(t, h, "shop.App.byId", "static shop.App.byId")
	if h.Frees != listSize(100) || !slices.Equal(h.AlsoHeldBy, []string{"shop.Index.byUser"}) || h.FreesWith != 2*listSize(100)+100*itemSize {
		t.Errorf("its release is %+v", h.Release)
	}
}

func TestALinkedListBelongsToItsHead(t *testing.T) {
	a := newApp()
	node := a.Class("shop.Node", 0, "next", "item")
	var head graph.Object
	for _, item := range a.items(100_000) {
		head = a.New(node, head, item)
	}
	a.Static(a.main, "head", head)

	r := Analyze(a.Graph(t), Options{TreeNodes: 100})
	expect(t, r.Holders[0], "shop.App.head", "static shop.App.head")
	if nodes := slices.Collect(r.Tree.Children[0].All); len(nodes) != 4 || r.Holders[0].Frees != 100_000*(24+itemSize) {
		t.Errorf("the list has %d paths, and frees %d", len(nodes), r.Holders[0].Frees)
	}
}

// accounts has many accounts of two items each, and gives some of them more.
func accounts(count, rich, extra int) app {
	a := newApp()
	account := a.Class("shop.Account", 0, "history")
	a.Static(a.main, "accounts", a.list(slices.Concat(
		times(rich, func() graph.Object { return a.New(account, a.list(a.items(2+extra)...)) }),
		times(count-rich, func() graph.Object { return a.New(account, a.list(a.items(2)...)) }))...))
	return a
}

func TestOneLargeAmongManyAndManyAlike(t *testing.T) {
	expect(t, accounts(1000, 1, 3000).analyze(t).Holders[0], "shop.Account.history", "static shop.App.accounts > Account.history")
	expect(t, accounts(40, 40, 100).analyze(t).Holders[0], "shop.App.accounts", "static shop.App.accounts")
}

func TestGrowthIsChargedWhereObjectsGrewLarger(t *testing.T) {
	earlier := Options{Earlier: accounts(1000, 0, 0).Graph(t)}
	larger, more := Analyze(accounts(1000, 1000, 2).Graph(t), earlier), Analyze(accounts(1100, 0, 0).Graph(t), earlier)
	expect(t, larger.Holders[0], "shop.Account.history", "static shop.App.accounts > Account.history")
	expect(t, more.Holders[0], "shop.App.accounts", "static shop.App.accounts")
	if got, want := larger.Holders[0].Growth, int64(2000*(itemSize+4)); got != want || len(larger.Holders) != 1 || larger.Live.Growth != want {
		t.Errorf("%d holders grew, the first by %d and not %d", len(larger.Holders), got, want)
	}
}

func TestAContainerThatIsUsedEverywhereIsNotTheHolder(t *testing.T) {
	a := newApp()
	promise, write := a.Class("shop.Promise", 0, "waiting"), a.Class("shop.Write", 0, "flushed")
	a.Static(a.main, "writes", a.list(times(100, func() graph.Object { return a.New(write, a.New(promise, a.list())) })...))
	a.Static(a.main, "connection", a.list(a.New(a.Class("shop.Connection", 0, "closed"), a.New(promise, a.list(a.items(100)...)))))
	expect(t, a.analyze(t).Holders[0], "shop.Connection.closed", "static shop.App.connection > Connection.closed")
}

func TestLocalsAndThreadLocalsNameTheirThread(t *testing.T) {
	a := newApp()
	key := a.New(a.Class("java.lang.ThreadLocal", 0))
	a.Static(a.main, "BUFFER", key)
	entry := a.Class(threadLocalEntry, a.Class("java.lang.ref.WeakReference", a.reference), "value")
	pump := graph.Frame{Class: "shop.Pump", Method: "run", File: "Pump.java", Line: 7}
	for name, size := range map[string][2]int{"small": {2, 2}, "logger": {200, 2}, "worker": {2, 100}} {
		locals := a.Array(a.array, 0, a.New(entry, key, a.list(a.items(size[0])...)))
		a.Thread(name, a.New(a.thread, locals), pump, a.list(a.items(size[1])...))
	}

	r := a.analyze(t)
	expect(t, r.Holders[0], "shop.App.BUFFER", `thread "logger" > Thread.threadLocals > ThreadLocal App.BUFFER`)
	expect(t, r.Holders[1], "shop.Pump.run", `thread "worker" > local in shop.Pump.run (Pump.java:7)`)
	if r.Holders[0].Frees != r.Holders[0].Bytes || r.Holders[1].Frees != r.Holders[1].Bytes {
		t.Errorf("each should free all that it holds: %+v", r.Holders[:2])
	}
}

func TestWeakerReferencesAreShownAsSuch(t *testing.T) {
	a := newApp()
	strong := a.list(a.items(50)...)
	through := func(class string, target graph.Object) graph.Object {
		return a.New(a.Class(class, a.reference), target)
	}
	a.Static(a.main, "cache", a.list(through("java.lang.ref.SoftReference", a.list(a.items(200)...)), through("java.lang.ref.WeakReference", strong)))
	a.Static(a.main, "seen", through("java.lang.ref.WeakReference", a.list(a.items(400)...)))
	a.Root(graph.VMRoot, through("java.lang.ref.FinalReference", a.list(a.items(100)...)))
	a.Root(graph.JNIRoot, strong)
	a.items(1)

	r := a.analyze(t)
	for i, want := range map[int]Holder{
		0: {Kind: Static, Soft: true, ClassObjects: 200}, 1: {Kind: Finalizers, ClassObjects: 100},
		2: {Kind: JNI, ClassObjects: 50}, len(r.Holders) - 1: {Kind: Weak, ClassObjects: 400},
	} {
		if h := r.Holders[i]; h.Kind != want.Kind || h.Soft != want.Soft || h.Bytes != listSize(want.ClassObjects)+want.ClassObjects*itemSize {
			t.Errorf("holder %d is %+v", i, h)
		}
	}
	if r.Unreachable.Bytes != itemSize {
		t.Errorf("%d bytes are unreachable", r.Unreachable.Bytes)
	}
}

func TestTheFirstStaleLoaderIsListedWithItsPin(t *testing.T) {
	a := newApp()
	webLoader := a.Class("server.WebLoader", a.Classes[a.Graph(t).ClassOf(a.Loader)].Super)
	var drivers []graph.Object
	for range 2 {
		a.Loader = a.New(webLoader)
		driver := a.Class("web.Driver", 0)
		a.Static(driver, "CACHE", a.list(a.items(100)...))
		drivers = append(drivers, a.New(driver))
	}
	a.Static(a.main, "current", a.Loader)
	a.Static(a.Class("java.sql.DriverManager", 0), "registeredDrivers", a.list(drivers...))

	var stale []StaleLoaders
	for _, h := range a.analyze(t).Holders {
		if stale = append(stale, h.Loaders...); h.Loaders != nil && (h.Name != "java.sql.DriverManager.registeredDrivers" || h.Frees < 100*itemSize) {
			t.Errorf("the stale loader's holder is %+v", h)
		}
	}
	if want := (StaleLoaders{"server.WebLoader", 1, "static java.sql.DriverManager.registeredDrivers > (its class)", true}); !slices.Equal(stale, []StaleLoaders{want}) {
		t.Errorf("the stale loaders are %+v", stale)
	}
}

func TestAClassFilterShowsOnlyThePathsToIt(t *testing.T) {
	a := newApp()
	rare := a.Class("shop.Rare", 0)
	a.Static(a.main, "items", a.list(a.items(100)...))
	a.Static(a.main, "few", a.list(a.New(rare), a.New(rare)))
	r := Analyze(a.Graph(t), Options{Class: func(name string) bool { return name == "shop.Rare" }})
	if len(r.Holders) != 1 || r.Holders[0].Name != "shop.App.few" || r.Holders[0].Bytes != 32 || r.Live.Objects != 2 {
		t.Errorf("the holders are %+v", r.Holders)
	}
}
