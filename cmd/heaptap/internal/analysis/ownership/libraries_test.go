package ownership

import (
	"testing"

	"github.com/heaptap/heaptap/graph"
)

func TestJarsBelongToTheirLoader(t *testing.T) {
	a := newApp()
	jar := a.New(a.Class("java.util.zip.ZipFile$Source", 0, "cen"), a.Array(a.bytes, 1<<20))
	classPath := a.New(a.Class("jdk.internal.loader.URLClassPath", 0, "loaders"), a.list(jar))
	builtIn := a.Class("jdk.internal.loader.BuiltinClassLoader", a.Classes[a.Graph(t).ClassOf(a.Loader)].Super, "ucp")
	a.Loader = a.New(a.Class("jdk.internal.loader.ClassLoaders$AppClassLoader", builtIn))
	g := a.Graph(t)
	a.Set(a.Loader, g.Slot(g.ClassOf(a.Loader), "jdk.internal.loader.BuiltinClassLoader", "ucp"), classPath)
	search := a.New(a.Class("java.util.ServiceLoader", 0, "configs"), classPath)
	a.Static(a.Class("shop.Plugins", 0), "FOUND", search)

	if h := a.analyze(t).Holders[0]; h.Name != "jdk.internal.loader.BuiltinClassLoader.ucp" || h.Bytes < 1<<20 {
		t.Errorf("the jar's holder is %+v", h)
	}
}

func TestScalaNodesAreNotWhatAMapHolds(t *testing.T) {
	a := newApp()
	node := a.Class("scala.collection.immutable.BitmapIndexedMapNode", 0, "content")
	nodes := times(50, func() graph.Object { return a.New(node, a.Array(a.array, 0, a.items(2)...)) })
	a.Static(a.main, "items", a.New(node, a.Array(a.array, 0, nodes...)))

	if h := a.analyze(t).Holders[0]; h.Class != "shop.Item" || h.ClassObjects != 100 {
		t.Errorf("it should hold 100 items: %+v", h)
	}
}

func TestCoroutinesBelongToTheirScope(t *testing.T) {
	a := newApp()
	job := a.New(a.Class("kotlinx.coroutines.JobSupport", 0, "_state"), a.list(a.items(100)...))
	a.Static(a.main, "scope", a.New(a.Class("kotlin.coroutines.CombinedContext", 0, "left"), job))

	expect(t, a.analyze(t).Holders[0], "shop.App.scope", "static shop.App.scope")
}
