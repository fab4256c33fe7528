package leaks

import (
	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

type series = trend.Series

// census is the classes and the references between them, merged by stable name, over some snapshots.
type census struct {
	classes     []*class
	slots       []*slot
	byName      map[string]*class
	live        series // the bytes of all classes
	hasHoldings bool
}

// class is the instances of all classes of one name.
type class struct {
	name             string
	key              string // in byName; the lambdas of one class share a name, but not their fields
	role             role
	objects, bytes   series
	slots            []*slot
	incoming         []*edge
	isThread         bool
	isLoader         bool
	extendsLinkedMap bool // which is done to override removeEldestEntry
	tally            tally
}

// slot is one field in all instances of a class.
type slot struct {
	from       *class
	field      snapshot.Field
	edges      []*edge
	entries    series // nil if it never held a container
	container  *class // the one with the most entries when it last held any
	isPlumbing bool   // it is the inside of a JDK collection, or of a subclass of one
	searched   uint32 // a bit for each column in which the search of its container was complete
	sampled    bool   // not every instance was read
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

func (s *slot) isSoft() bool { return s.field.Kind == snapshot.SoftReferent }

// isWeak is true for referents that the collector clears as soon as it can.
func (s *slot) isWeak() bool {
	return s.field.Kind == snapshot.WeakReferent || s.field.Kind == snapshot.PhantomReferent
}

func (s *slot) name() string { return Step{Class: s.from.name, Field: s.field}.Name() }

// copies is how many of the field there are. A static field has one for each loader of its class.
func (s *slot) copies() series {
	if !s.isStatic() {
		return s.from.objects
	}
	sum := make(series, len(s.from.objects))
	for _, e := range s.edges {
		for i := 0; i < len(sum) && e.kind == direct; i++ {
			sum[i] += e.count[i]
		}
	}
	return sum
}

// content is the shallow size of what the field's containers hold in one column, and of all objects of the same classes.
func (s *slot) content(column int) (held, all float64) {
	for _, e := range s.edges {
		if e.kind == contained {
			held, all = held+e.bytes[column], all+e.to.bytes[column]
		}
	}
	return held, all
}

// isEstimate reports whether the edge's numbers come from a sample.
func (e *edge) isEstimate() bool { return e.sampled || e.kind != direct }

func (e *edge) step() Step {
	step := Step{Class: e.slot.from.name, Field: e.slot.field, Target: e.to.name}
	if e.kind != direct && e.slot.container != nil {
		step.Container, step.Entries = e.slot.container.name, uint64(e.slot.entries.Last())
	}
	return step
}
