package e2e

import (
	"regexp"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// pathOracle follows a path that leaks has printed through the objects of the same JVM.
type pathOracle struct {
	*graph.Graph
	values map[graph.Object][]graph.Object // the entries of each ThreadLocal
	isHub  []bool                          // by class: its instances lead to everything
}

func newPathOracle(g *graph.Graph) pathOracle {
	oracle := pathOracle{g, map[graph.Object][]graph.Object{}, make([]bool, len(g.Classes))}
	for i, c := range g.Classes {
		id := graph.ClassID(i)
		oracle.isHub[i] = c.Name == graph.MirrorClass || g.Extends(id, "java.lang.ClassLoader") || g.Extends(id, "java.lang.ThreadGroup")
	}
	for o := range g.Objects() {
		if c := &g.Classes[g.ClassOf(o)]; c.Name == "java.lang.ThreadLocal$ThreadLocalMap$Entry" {
			key := g.Record(o).Slots[c.Referent]
			oracle.values[key] = append(oracle.values[key], o)
		}
	}
	return oracle
}

// fieldHop matches the hops that name a field, and neither a container nor the class at the end.
var fieldHop = regexp.MustCompile(`^(?:static |ThreadLocal )?([\w.$]+\.[a-zA-Z_][\w$]*)$`)

// follow returns the objects that the last of the hops refers to. Between two fields it passes only
// through what a path leaves out: arrays, lambdas, and the JDK's and the collection libraries' objects.
func (g pathOracle) follow(hops []string) []graph.Object {
	at := slices.Collect(g.Objects())
	for i, hop := range hops {
		match := fieldHop.FindStringSubmatch(hop)
		if match == nil {
			continue
		}
		if i > 0 {
			at = g.reach(at, func(c *graph.Class) bool {
				return c.JDK || c.HasTail || strings.Contains(c.Name, "$$Lambda") || strings.HasPrefix(c.Name, "com.google.")
			})
		}
		isNamed := make([]bool, len(g.Fields))
		for f, field := range g.Fields {
			isNamed[f] = strings.HasSuffix(hop, field.Name) && strings.HasSuffix("."+javaname.Stable(g.Classes[field.Class].Name)+"."+field.Name, "."+match[1])
		}
		var next []graph.Object
		for _, o := range at {
			for f, target := range g.References(o) {
				if isNamed[f] {
					next = append(next, target)
				}
			}
		}
		at = next
	}
	return at
}

// reach returns all that the objects keep alive by way of the classes that may be passed, and of
// the collections of the JDK that those extend. A ThreadLocal leads to its values.
func (g pathOracle) reach(from []graph.Object, mayPass func(*graph.Class) bool) (all []graph.Object) {
	seen := make([]bool, g.Len()+1)
	visit := func(objects ...graph.Object) {
		for _, o := range objects {
			if !seen[o] {
				seen[o], all = true, append(all, o)
			}
		}
	}
	visit(from...)
	for i := 0; i < len(all); i++ {
		id := g.ClassOf(all[i])
		c := &g.Classes[id]
		visit(g.values[all[i]]...)
		if g.isHub[id] {
			continue
		}
		for f, target := range g.References(all[i]) {
			isWeak := c.Strength > graph.Soft && g.Fields[f].Name == "referent"
			if !isWeak && (mayPass(c) || g.Classes[g.Fields[f].Class].JDK) {
				visit(target)
			}
		}
	}
	return all
}

// count returns how many instances of a class the objects keep alive. An object keeps its class's loader alive.
func (g pathOracle) count(from []graph.Object, class string) int {
	isWanted := make([]bool, len(g.Classes))
	for i, c := range g.Classes {
		isWanted[i] = javaname.Stable(c.Name) == class
	}
	found := map[graph.Object]bool{}
	for _, o := range g.reach(from, func(*graph.Class) bool { return true }) {
		for _, candidate := range []graph.Object{o, g.Classes[g.ClassOf(o)].Loader.Object, g.Classes[g.Described(o)].Loader.Object} {
			if candidate != 0 && isWanted[g.ClassOf(candidate)] {
				found[candidate] = true
			}
		}
	}
	return len(found)
}
