package ownership

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
)

func TestAnObjectWithACleanerDoesNotHoldTheOthers(t *testing.T) {
	a := newApp()
	cleanable := a.Class("jdk.internal.ref.PhantomCleanable", 0, "next", "action")
	var first graph.Object
	for _, item := range a.items(100) {
		first = a.New(cleanable, first, item)
	}
	first = a.New(cleanable, first)
	a.Static(a.Class("jdk.internal.ref.CleanerFactory", 0), "commonCleaner", a.New(cleanable, a.Array(a.array, 0, first)))
	a.Static(a.main, "FILE", a.New(a.Class("java.io.FileDescriptor", 0, "cleanup"), a.New(cleanable, first)))

	if h := a.analyze(t).Holders[0]; h.Name != "jdk.internal.ref.CleanerFactory.commonCleaner" || h.ClassObjects != 100 {
		t.Errorf("the holder is %+v", h)
	}
}

func TestLoadersInARelocatedCacheAreOneRow(t *testing.T) {
	a := newApp()
	scriptLoader := a.Class("engine.ScriptLoader", a.Classes[a.Graph(t).ClassOf(a.Loader)].Super)
	cache := a.Class("org.engine.guava.cache.LocalCache", 0, "table", "accessQueue")
	scripts := times(4, func() graph.Object {
		a.Loader = a.New(scriptLoader)
		return a.New(a.Class("engine.Script", 0))
	})
	a.Static(a.main, "COMPILED", a.New(cache, a.list(scripts[:2]...), a.list(scripts[2:]...)))

	var stale []StaleLoaders
	for _, h := range a.analyze(t).Holders {
		stale = append(stale, h.Loaders...)
	}
	if want := (StaleLoaders{"engine.ScriptLoader", 4, "static shop.App.COMPILED > (its class)", false}); !slices.Equal(stale, []StaleLoaders{want}) {
		t.Errorf("the stale loaders are %+v", stale)
	}
}

func TestEachCopyOfALibraryMayKeepALoaderInAStaticField(t *testing.T) {
	a := newApp()
	super := a.Classes[a.Graph(t).ClassOf(a.Loader)].Super
	dynamic := a.Class("lib.DynamicLoader", super)
	for _, kind := range []string{"app.Loader", "agent.Loader"} {
		a.Loader = a.New(dynamic)
		invoker := a.New(a.Class("lib.Invoker", 0))
		a.Loader = a.New(a.Class(kind, super))
		a.Static(a.Class("lib.Dispatcher", 0), "INVOKER", invoker)
		a.Static(a.main, kind, a.Loader)
	}
	for _, h := range a.analyze(t).Holders {
		if h.Loaders != nil {
			t.Errorf("the stale loaders are %+v", h.Loaders)
		}
	}
}
