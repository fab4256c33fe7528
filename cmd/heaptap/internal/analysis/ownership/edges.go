package ownership

import (
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// heap is a graph whose references have steps.
type heap struct {
	*graph.Graph
	steps
	progress     *progress
	plans        []plan                  // by class
	threadLocals map[graph.Object]stepID // a ThreadLocal -> the step to its values
}

// plan says which step each reference of a class's objects takes.
type plan struct {
	stableName string
	slots      []stepID
	statics    []stepID
	tail       stepID
	mirror     graph.Object // 0 if the class is never unloaded
	// threadLocalValue is the slot of a ThreadLocalMap entry's value, or -1.
	threadLocalValue int

	isMirror, isLoader, isThread bool
	permanent                    bool // the class is never unloaded
}

type edge struct {
	target graph.Object
	step   stepID
}

const (
	threadLocalEntry = "java.lang.ThreadLocal$ThreadLocalMap$Entry"
	weakKeyEntry     = "java.util.WeakHashMap$Entry"
)

var (
	referentSteps = [...]stepID{graph.Soft: softStep, graph.Final: finalStep, graph.Weak: weakStep, graph.Phantom: weakStep}
	appLoaders    = map[string]bool{"sun.misc.Launcher$AppClassLoader": true, "jdk.internal.loader.ClassLoaders$AppClassLoader": true}
)

func newHeap(g *graph.Graph) *heap {
	h := &heap{Graph: g, steps: newSteps(ownCollections(g)), plans: make([]plan, len(g.Classes))}
	fieldSteps := make([]stepID, len(g.Fields))
	stepsOf := func(kind Kind, fields []graph.FieldID) []stepID {
		ids := make([]stepID, len(fields))
		for i, f := range fields {
			if fieldSteps[f] == noStep {
				fieldSteps[f] = h.fieldStep(kind, f)
			}
			ids[i] = fieldSteps[f]
		}
		return ids
	}
	for i := range g.Classes {
		id, class := graph.ClassID(i), &g.Classes[i]
		p := plan{
			stableName: javaname.Stable(class.Name),
			slots:      stepsOf(Field, class.Slots), statics: stepsOf(Static, class.Statics),
			threadLocalValue: g.Slot(id, threadLocalEntry, "value"),
			isMirror:         class.Name == graph.MirrorClass,
			isLoader:         g.Extends(id, "java.lang.ClassLoader"),
			isThread:         g.Extends(id, "java.lang.Thread"),
			permanent:        hasBuiltInLoader(g, class) && !strings.Contains(class.Name, "/"), // a hidden class can go alone
		}
		if class.Strength != graph.Strong {
			p.slots[class.Referent] = referentSteps[class.Strength]
		}
		if class.Name == "jdk.internal.vm.StackChunk" {
			p.tail = virtualLocalStep
		}
		if !p.permanent {
			p.mirror = class.Mirror.Object
		}
		h.plans[i] = p
	}
	h.nameThreadLocals()
	return h
}

func hasBuiltInLoader(g *graph.Graph, class *graph.Class) bool {
	return class.JDK || appLoaders[className(g, class.Loader.Object)]
}

func className(g *graph.Graph, o graph.Object) string { return g.Classes[g.ClassOf(o)].Name }

func (h *heap) fieldStep(kind Kind, f graph.FieldID) stepID {
	return h.id(stepName{kind, h.Classes[h.Fields[f].Class].Name, h.Fields[f].Name})
}

// edges appends an object's references to into, but for those in the rest of its tail, which take the plan's tail step.
func (h *heap) edges(o graph.Object, r *graph.Record, into []edge) (edges []edge, rest []graph.Object) {
	p := &h.plans[r.Class]
	for i, target := range r.Slots {
		if target == 0 {
			continue
		}
		step := p.slots[i]
		if i == p.threadLocalValue {
			step = h.threadLocals[h.referent(r)]
		}
		into = append(into, edge{target, step})
	}
	if p.mirror != 0 {
		into = append(into, edge{p.mirror, classStep})
	}
	if !p.isMirror {
		return into, r.Tail
	}
	statics := h.plans[h.Described(o)].statics
	statics = statics[:min(len(statics), len(r.Tail))]
	for i, step := range statics {
		if r.Tail[i] != 0 {
			into = append(into, edge{r.Tail[i], step})
		}
	}
	return into, r.Tail[len(statics):]
}

func (h *heap) referent(r *graph.Record) graph.Object {
	if slot := h.Classes[r.Class].Referent; slot >= 0 {
		return r.Slots[slot]
	}
	return 0
}

// objectSet is a bit for each object.
type objectSet []uint64

func newObjectSet(g *graph.Graph) objectSet { return make(objectSet, g.Len()/64+1) }

func (s objectSet) has(o graph.Object) bool { return s[o/64]&(1<<(o%64)) != 0 }
func (s objectSet) add(o graph.Object)      { s[o/64] |= 1 << (o % 64) }
func (s objectSet) remove(o graph.Object)   { s[o/64] &^= 1 << (o % 64) }
