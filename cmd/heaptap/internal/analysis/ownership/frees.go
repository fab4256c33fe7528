package ownership

import (
	"github.com/heaptap/heaptap/graph"
)

// freeing works out many scenarios in one traversal. A scenario is some steps letting go, and it frees an object if
// every way to the object takes one of them. So an object's set of scenarios is the intersection, over its references,
// of the source's set and the step's. Sets only shrink, and an object is scanned again when its set does.
type freeing struct {
	*heap
	sets    *sets
	cuts    []setID  // by step
	state   []pathID // by object: its setID, in the room that its owner took
	queued  objectSet
	stack   []graph.Object
	long    []graph.Object // large arrays wait, so that the sets above them are final by then
	threads map[graph.Object]setID
	touched graph.ClassID
}

const longTail = 256

// freed returns how many bytes become unreachable in each scenario.
func (o *owners) freed(scenarios [][]stepID) []uint64 {
	f := &freeing{heap: o.heap, sets: newSets(), state: o.owner, queued: newObjectSet(o.Graph), threads: map[graph.Object]setID{}}
	o.owner = nil
	clear(f.state)
	members := make([][]uint32, len(o.all))
	for i, cut := range scenarios {
		for _, s := range cut {
			if o.all[s].canLetGo() {
				members[s] = append(members[s], uint32(i))
			}
		}
	}
	for _, m := range members {
		f.cuts = append(f.cuts, f.sets.id(m))
	}
	f.state[0] = pathID(emptySet)
	for _, r := range o.roots {
		cut := f.cuts[o.paths[r.path].step]
		if r.Kind == graph.ThreadRoot { // the thread's group has it too, so it is the thread's fields that let go
			f.threads[r.Object], cut = cut, emptySet
		}
		f.reach(r.Object, cut)
	}
	for i := range o.Classes {
		if o.plans[i].permanent {
			f.reach(o.Classes[i].Mirror.Object, emptySet)
		}
	}
	f.run()

	bySet, freed := make([]uint64, len(f.sets.members)), make([]uint64, len(scenarios))
	for object, set := range f.state {
		if setID(set) > emptySet {
			bySet[set] += f.Size(graph.Object(object))
		}
	}
	for set, bytes := range bySet {
		for _, scenario := range f.sets.members[set] {
			freed[scenario] += bytes
		}
	}
	return freed
}

func (f *freeing) reach(o graph.Object, set setID) {
	old := setID(f.state[o])
	if old == set || old == emptySet {
		return
	}
	if old != unreached {
		if set = f.sets.intersection(old, set); set == old {
			return
		}
	}
	if f.state[o] = pathID(set); !f.queued.has(o) {
		f.queued.add(o)
		f.stack = append(f.stack, o)
	}
}

func (f *freeing) run() {
	var batch [256]graph.Object
	var edges []edge
	for len(f.stack) > 0 || len(f.long) > 0 {
		if len(f.stack) == 0 {
			array := f.long[0]
			f.long = f.long[1:]
			edges = f.scan(array, new(f.Record(array)), edges)
			continue
		}
		count := copy(batch[:], f.stack[max(0, len(f.stack)-len(batch)):])
		f.stack = f.stack[:len(f.stack)-count]
		f.progress.advance(count)
		for _, o := range batch[:count] { // independent loads, whose cache misses overlap
			f.touched += f.ClassOf(o)
		}
		for _, o := range batch[:count] {
			if r := f.Record(o); len(r.Tail) > longTail {
				f.long = append(f.long, o)
			} else {
				edges = f.scan(o, &r, edges)
			}
		}
	}
}

func (f *freeing) scan(o graph.Object, r *graph.Record, buffer []edge) []edge {
	f.queued.remove(o)
	set, plan := setID(f.state[o]), &f.plans[r.Class]
	if plan.isThread && f.threads[o] != unreached {
		set = f.sets.union(set, f.threads[o])
	}
	edges, rest := f.edges(o, r, buffer[:0])
	for _, e := range edges {
		if e.step != finalStep && e.step != weakStep {
			f.reach(e.target, f.sets.union(set, f.cuts[e.step]))
		}
	}
	set = f.sets.union(set, f.cuts[plan.tail])
	for _, target := range rest {
		f.reach(target, set)
	}
	return edges
}
