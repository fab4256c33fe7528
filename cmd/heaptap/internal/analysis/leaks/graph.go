package leaks

import "github.com/heaptap/heaptap/snapshot"

// Graph is the references between classes, merged by stable name, in one or more snapshots.
type Graph struct {
	classes     []*class
	slots       []*slot
	byName      map[string]*class
	hasHoldings bool
	rooted      bool // each class's via is set
}

// class is the instances of all classes of one name.
type class struct {
	name           string
	role           role
	objects, bytes series
	slots          []*slot
	incoming       []*edge
	isThread       bool
	isLoader       bool
	via            *edge // the last hop of its likeliest path from a root
	reached        bool  // via is final
	tally          tally
}

// slot is one field in all instances of a class.
type slot struct {
	from       *class
	field      snapshot.Field
	edges      []*edge
	entries    series // nil if it never held a container
	container  *class // the one with the most entries when it last held any
	isPlumbing bool   // it is the inside of a JDK collection, or of a subclass of one
	truncated  bool   // in the newest snapshot
	searched   uint32 // a bit for each column in which the search of its container was complete
	sampled    bool
}

// edge is what a slot holds of one class.
type edge struct {
	slot         *slot
	to           *class
	kind         edgeKind
	count, bytes series
	sampled      bool

	tally     tally
	row       rowKey // the last row that was added to it
	rowTarget *snapshot.Class
	next      *edge // that of the row after
}

type edgeKind uint8

const (
	direct    edgeKind = iota
	contained          // inside the slot's container
	pinned             // a class loader, kept alive by instances of its classes
)

// staticsOfLoader stands for the static fields of all the classes that a loader has defined.
var staticsOfLoader = snapshot.Field{Owner: "java.lang.ClassLoader", Name: "classes", Kind: snapshot.UnknownField, JDK: true}

// edgeTo returns nil if there is none.
func (s *slot) edgeTo(to *class, kind edgeKind) *edge {
	edges := s.edges
	if len(to.incoming) < len(edges) {
		edges = to.incoming
	}
	for _, e := range edges {
		if e.slot == s && e.to == to && e.kind == kind {
			return e
		}
	}
	return nil
}

func (s *slot) isStatic() bool { return s.field.Kind == snapshot.StaticField }

// keepsAlive is false for referents that the collector clears as soon as it can.
func (s *slot) keepsAlive() bool {
	return s.field.Kind != snapshot.WeakReferent && s.field.Kind != snapshot.PhantomReferent
}

func (s *slot) name() string { return Step{Class: s.from.name, Field: s.field}.Name() }

// references is how many copies of the field are not null.
func (s *slot) references() series {
	sum := make(series, len(s.from.objects))
	for _, e := range s.edges {
		if e.kind == direct {
			for i, v := range e.count {
				sum[i] += v
			}
		}
	}
	return sum
}

func (e *edge) step() Step {
	step := Step{Class: e.slot.from.name, Field: e.slot.field, Target: e.to.name}
	if e.kind != direct && e.slot.container != nil {
		step.Container, step.Entries = e.slot.container.name, uint64(e.slot.entries.last())
	}
	return step
}
