package ownership

import (
	"testing"

	"github.com/heaptap/heaptap/graph"
)

// bothWays checks the first holder of a large heap by itself, and against a small one.
func bothWays(t *testing.T, heap func(count int) app, name, path string) (h Holder) {
	t.Helper()
	for _, options := range []Options{{Earlier: heap(50).Graph(t)}, {}} {
		h = Analyze(heap(500).Graph(t), options).Holders[0]
		expect(t, h, name, path)
	}
	return h
}

func TestAContainerOfContainersIsTheHolder(t *testing.T) {
	bothWays(t, func(count int) app {
		a := newApp()
		component, bean := a.Class("shop.Component", 0, "beans", "state"), a.Class("shop.Bean", 0, "bean")
		children := times(count, func() graph.Object { return a.New(bean, a.New(component, a.list(), a.items(1)[0])) })
		a.Static(a.main, "CLIENT", a.New(component, a.list(children...)))
		return a
	}, "shop.Component.beans", "static shop.App.CLIENT > Component.beans")
}

func TestAClassThatImplementsACollectionIsNotTheHolder(t *testing.T) {
	extending := func(super string) func(int) app {
		return func(count int) app {
			a := newApp()
			a.Static(a.main, "LIVE", a.New(a.Class("net.Registry", a.Class(super, 0), "members"), a.list(a.items(count)...)))
			return a
		}
	}
	bothWays(t, extending("java.util.AbstractSet"), "shop.App.LIVE", "static shop.App.LIVE")
	bothWays(t, extending("java.util.HashSet"), "net.Registry.members", "static shop.App.LIVE > Registry.members")
}

// sessions has a chain in which each session's query remembers the next session.
func sessions(isShared bool) func(int) app {
	return func(count int) app {
		a := newApp()
		session, query := a.Class("db.Session", 0, "query", "buffer"), a.Class("db.Query", 0, "lockedBy")
		var first graph.Object
		for _, item := range a.items(count) {
			first = a.New(session, a.New(query, first), item)
		}
		a.Static(a.main, "current", first)
		if isShared {
			a.Static(a.main, "open", a.list(first))
		}
		return a
	}
}

func TestAChainBelongsToItsLinkIfItsHeadIsInUse(t *testing.T) {
	bothWays(t, sessions(false), "shop.App.current", "static shop.App.current")
	h := bothWays(t, sessions(true), "db.Query.lockedBy", "static shop.App.current > Session.query > Query.lockedBy")
	if want := uint64(499 * (24 + 16 + itemSize)); h.Frees != want || h.Class != "db.Session" || h.Instances("db.Query") != 500 {
		t.Errorf("the link should free %d bytes of sessions: %+v", want, h)
	}
}

func TestATreeInUseIsNoChain(t *testing.T) {
	a := newApp()
	page, child := a.Class("db.Page", 0, "children"), a.Class("db.Child", 0, "page")
	var tree func(depth int) graph.Object
	tree = func(depth int) graph.Object {
		if depth == 0 {
			return a.items(1)[0]
		}
		return a.New(page, a.list(times(2, func() graph.Object { return a.New(child, tree(depth-1)) })...))
	}
	root := tree(10)
	a.Static(a.main, "root", root)
	a.Static(a.main, "versions", a.list(root))
	expect(t, a.analyze(t).Holders[0], "shop.App.root", "static shop.App.root")
}
