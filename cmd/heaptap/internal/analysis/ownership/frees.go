package ownership

import (
	"math/bits"
	"slices"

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
	threads map[graph.Object]setID

	queued objectSet
	// stack has the queued objects while they are few. Once it overflows they are taken in the order of
	// their addresses, which is much kinder to the cache.
	stack      []graph.Object
	overflowed bool
	// Large arrays wait until nothing else is queued, so that the sets above them are final by then.
	long      []graph.Object
	isWaiting map[graph.Object]bool

	arrivals []arrival
	batch    []graph.Object
	edgeList []edge
	touched  uint32 // keeps the compiler from dropping the loads that warm the cache
}

// arrival is a reference that has been followed. They are applied in batches, whose cache misses overlap.
type arrival struct {
	target graph.Object
	set    setID
}

const longTail, batchSize = 256, 256

// freed returns how many bytes become unreachable in each scenario.
func (o *owners) freed(scenarios [][]stepID) []uint64 {
	f := &freeing{heap: o.heap, sets: newSets(), state: o.owner, queued: newObjectSet(o.Graph), threads: map[graph.Object]setID{}}
	f.stack, f.isWaiting = make([]graph.Object, 0, o.Len()/256+64), map[graph.Object]bool{}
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
	for s := range members {
		members[s] = slices.Compact(members[s]) // a scenario may name a step twice
	}
	ofThreads := f.sets.id(members[runningThreads])
	for s, m := range members {
		if f.cuts = append(f.cuts, f.sets.id(m)); o.all[s].isOfRunningThreads() {
			f.cuts[s] = f.sets.union(f.cuts[s], ofThreads)
		}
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
	if f.arrivals = append(f.arrivals, arrival{o, set}); len(f.arrivals) == batchSize {
		f.arrive()
	}
}

func (f *freeing) arrive() {
	var touched pathID
	for _, a := range f.arrivals {
		touched += f.state[a.target]
	}
	f.touched += uint32(touched)
	for _, a := range f.arrivals {
		old, set := setID(f.state[a.target]), a.set
		if old != unreached && old != set {
			set = f.sets.intersection(old, set)
		}
		if set == old {
			continue
		}
		f.state[a.target] = pathID(set)
		f.queued.add(a.target)
		if len(f.stack) < cap(f.stack) {
			f.stack = append(f.stack, a.target)
		} else {
			f.overflowed = true
		}
	}
	f.arrivals = f.arrivals[:0]
}

func (f *freeing) run() {
	for {
		switch f.arrive(); {
		case f.overflowed:
			f.stack, f.overflowed = f.stack[:0], false
			for i := range f.queued {
				for f.queued[i] != 0 {
					f.visit(graph.Object(64*i + bits.TrailingZeros64(f.queued[i])))
				}
			}
		case len(f.stack) > 0:
			f.visitStacked()
		case len(f.long) > 0:
			array := f.long[0]
			f.long = f.long[1:]
			delete(f.isWaiting, array)
			f.scan(array, new(f.Record(array)))
		default:
			return
		}
	}
}

func (f *freeing) visitStacked() {
	first := max(0, len(f.stack)-batchSize)
	f.batch, f.stack = append(f.batch[:0], f.stack[first:]...), f.stack[:first]
	f.touched += f.Touch(f.batch)
	for _, o := range f.batch {
		if f.queued.has(o) {
			f.visit(o)
		}
	}
}

func (f *freeing) visit(o graph.Object) {
	f.queued.remove(o)
	f.progress.advance(1)
	var r graph.Record
	if f.ReadRecord(o, &r); len(r.Tail) <= longTail {
		f.scan(o, &r)
	} else if !f.isWaiting[o] {
		f.long, f.isWaiting[o] = append(f.long, o), true
	}
}

func (f *freeing) scan(o graph.Object, r *graph.Record) {
	set, plan := setID(f.state[o]), &f.plans[r.Class]
	if plan.isThread && f.threads[o] != unreached {
		set = f.sets.union(set, f.threads[o])
	}
	var rest []graph.Object
	f.edgeList, rest = f.edges(o, r, f.edgeList[:0])
	for _, e := range f.edgeList {
		if e.step != finalStep && e.step != weakStep {
			f.reach(e.target, f.sets.union(set, f.cuts[e.step]))
		}
	}
	set = f.sets.union(set, f.cuts[plan.tail])
	for _, target := range rest {
		f.reach(target, set)
	}
}
