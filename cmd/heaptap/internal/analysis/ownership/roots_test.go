package ownership

import "testing"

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
