package ownership

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// rootOffer is one of the graph's roots, with the path that it starts.
type rootOffer struct {
	graph.Root
	path pathID
}

// soleLoaders returns the loader classes that have one instance with classes. The static fields of its classes
// count as roots. Those of other loaders hang from whatever keeps the loader alive, since that may be the leak.
func soleLoaders(g *graph.Graph) map[string]bool {
	first, sole := map[string]graph.Object{}, map[string]bool{}
	for i := range g.Classes {
		loader := g.Classes[i].Loader.Object
		name := className(g, loader)
		if first[name] == 0 {
			first[name], sole[name] = loader, loader != 0
		} else if first[name] != loader {
			sole[name] = false
		}
	}
	return sole
}

// addRoots claims the running threads and the permanent classes first, so that no path runs through them.
func (c *claimer) addRoots(sole map[string]bool) {
	threadHeads := []headID{0}
	for i := range c.Threads {
		threadHeads = append(threadHeads, c.log.addThread(i+1))
	}
	for _, r := range c.Roots {
		if r.Object != 0 {
			c.roots = append(c.roots, rootOffer{r, c.pathOfRoot(r)})
		}
	}
	slices.SortStableFunc(c.roots, func(a, b rootOffer) int { return cmp.Compare(c.turnOf(a), c.turnOf(b)) })
	for _, r := range c.roots {
		if object := (claimed{r.Object, threadHeads[r.Thread] | entered}); r.Kind == graph.ThreadRoot {
			c.give(r.path, object)
		} else {
			when := c.paths[r.path].phase
			c.offers[when] = append(c.offers[when], offer{object, r.path, c.turnOf(r)})
		}
	}

	var permanent []graph.ClassID
	c.dormant = map[graph.Object][]graph.ClassID{}
	for i := range c.Classes {
		class, loader := graph.ClassID(i), c.Classes[i].Loader.Object
		if c.plans[class].permanent {
			permanent = append(permanent, class)
		} else if !hasBuiltInLoader(c.Graph, &c.Classes[i]) && sole[className(c.Graph, loader)] {
			c.dormant[loader] = append(c.dormant[loader], class)
		}
	}
	c.addClasses(permanent)
}

// turnOf orders the locals: the application's frames first, and from the outermost in. A method
// mostly borrows what its callers hold, as Arrays.copyOf does the array of a list that is growing.
func (c *claimer) turnOf(r rootOffer) uint32 {
	const afterTheApplication = 1 << 30
	switch {
	case r.Kind != graph.LocalRoot:
		return 0
	case r.Frame == 0:
		return 2 * afterTheApplication
	}
	depth := uint32(len(c.Threads[r.Thread-1].Frames) - r.Frame)
	if c.stepOf(r.path).library == "" {
		return afterTheApplication + depth
	}
	return depth
}

func (c *claimer) pathOfRoot(r graph.Root) pathID {
	switch r.Kind {
	case graph.ThreadRoot:
		return c.root(c.id(stepName{kind: Thread, class: className(c.Graph, r.Object)}), ofThreads)
	case graph.LocalRoot:
		name := stepName{kind: Local, name: "native code"}
		if r.Frame != 0 {
			frame := c.Threads[r.Thread-1].Frames[r.Frame-1]
			name.class, name.name = frame.Class, frame.Method
		}
		return c.root(c.id(name), ofLocals)
	case graph.JNIRoot:
		return c.root(c.id(stepName{kind: JNI}), ofJNI)
	case graph.ClassRoot:
		return c.root(c.id(stepName{kind: Classes}), ofVM)
	}
	return c.root(c.id(stepName{kind: VM, name: r.Detail}), ofVM)
}

// wake makes roots of a sole loader's classes, once a path has shown that it is alive.
func (c *claimer) wake(mirrorOrLoader graph.Object) {
	if len(c.dormant) == 0 {
		return
	}
	loader := cmp.Or(c.Classes[c.Described(mirrorOrLoader)].Loader.Object, mirrorOrLoader)
	classes := c.dormant[loader]
	delete(c.dormant, loader)
	c.addClasses(classes)
}

func (c *claimer) addClasses(classes []graph.ClassID) {
	// By name, so that an object in two static fields has the same owner in every graph.
	slices.SortStableFunc(classes, func(a, b graph.ClassID) int { return cmp.Compare(c.Classes[a].Name, c.Classes[b].Name) })
	for _, id := range classes {
		class := &c.Classes[id]
		c.claimWith(class.Mirror.Object, stepName{Classes, class.Name, "class"}, "module", ofVM)
		if loader := class.Loader.Object; !c.taken.has(loader) {
			// The class path comes first, since a Cleaner's list has its jars too.
			c.claimWith(loader, stepName{Classes, className(c.Graph, loader), "class loader"}, "ucp", ofAppStatics)
		}
	}
	for _, id := range classes {
		class := &c.Classes[id]
		statics := c.Record(class.Mirror.Object).Tail
		for i, s := range c.plans[id].statics[:min(len(statics), len(class.Statics))] {
			switch {
			case c.taken.has(statics[i]):
			case class.JDK || javaname.IsJDK(class.Name):
				c.offer(c.root(s, ofJDKStatics), claimed{statics[i], entered})
			default:
				c.give(c.root(s, ofAppStatics), claimed{statics[i], entered})
			}
		}
	}
}

// claimWith claims one of the JVM's own objects, and with it the target of one of its fields. Other objects
// lead there too, but do not own it: a search for resources to a loader's jars, any hidden class to all the modules.
func (c *claimer) claimWith(object graph.Object, name stepName, field string, when phase) {
	root := c.root(c.id(name), ofVM)
	c.give(root, claimed{object, entered})
	c.edgeList, _ = c.edges(object, new(c.Record(object)), c.edgeList[:0])
	for _, e := range c.edgeList {
		if s := &c.all[e.step]; s.kind == Field && s.name == field && s.library == "" && !c.taken.has(e.target) {
			p := c.child(root, e.step)
			c.paths[p].phase = when
			c.give(p, claimed{e.target, entered})
		}
	}
}
