package leaks

import (
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// Graph is the references between classes, merged by stable name, in one or more snapshots.
type Graph struct {
	columns     int // the length of each series
	classes     []*class
	slots       []*slot
	byName      map[string]*class
	hasHoldings bool
	rooted      bool // each class's via is set

	byPointer map[*snapshot.Class]*class
	slotOf    map[slotKey]*slot
	slotOfRow map[rowKey]*slot
	edgeOf    map[edgeKey]*edge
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

type (
	slotKey struct {
		from  *class
		field snapshot.Field
	}
	rowKey struct {
		from  *snapshot.Class
		field *snapshot.Field
	}
	edgeKey struct {
		slot *slot
		to   *class
		kind edgeKind
	}
)

// staticsOfLoader stands for the static fields of all the classes that a loader has defined.
var staticsOfLoader = snapshot.Field{Owner: "java.lang.ClassLoader", Name: "classes", Kind: snapshot.UnknownField, JDK: true}

// NewGraph indexes a snapshot.
func NewGraph(s *snapshot.Snapshot) *Graph {
	g := newGraph(1)
	g.add(0, s)
	return g
}

func newGraph(columns int) *Graph {
	return &Graph{
		columns:   columns,
		byName:    map[string]*class{},
		byPointer: map[*snapshot.Class]*class{},
		slotOf:    map[slotKey]*slot{},
		slotOfRow: map[rowKey]*slot{},
		edgeOf:    map[edgeKey]*edge{},
	}
}

func (g *Graph) newSeries() series { return make(series, g.columns) }

// add fills one column. Columns are added oldest first.
func (g *Graph) add(column int, s *snapshot.Snapshot) {
	for _, row := range s.Classes {
		c := g.class(row.Class)
		c.objects[column] += float64(row.Objects)
		c.bytes[column] += float64(row.Bytes)
	}
	loaders, previous := g.commonLoaders(s), &edge{}
	link := func(from *snapshot.Class, field *snapshot.Field, to *snapshot.Class, kind edgeKind, count, bytes uint64) *edge {
		// Rows keep their order from one snapshot to the next, which saves three look-ups.
		e, row := previous.next, rowKey{from, field}
		if e == nil || e.row != row || e.rowTarget != to || e.kind != kind {
			e = g.edge(g.slotFor(from, field), g.class(to), kind)
			e.row, e.rowTarget, previous.next = row, to, e
		}
		previous = e.add(column, count, bytes)
		if loader := loaders[to.Loader]; loader != nil && to.LoaderID != from.LoaderID {
			g.edge(e.slot, loader, pinned).add(column, count, 0)
		}
		if loader := loaders[from.Loader]; loader != nil && field.Kind == snapshot.StaticField {
			g.edge(g.slot(loader, staticsOfLoader), e.to, direct).add(column, count, bytes)
		}
		return e
	}
	for _, row := range s.References {
		e := link(row.From, row.Field, row.To, direct, row.Count, row.Bytes)
		if row.Samples > 0 {
			e.sampled, e.slot.sampled = true, true
		}
	}

	type containerKey struct {
		rowKey
		container *snapshot.Class
	}
	counted, most := map[containerKey]bool{}, map[*slot]uint64{}
	for _, row := range s.Holdings {
		g.hasHoldings = true
		e := link(row.From, row.Field, row.Content, contained, row.Count, row.Bytes)
		slot := e.slot
		e.sampled = slot.sampled
		slot.truncated = slot.truncated || row.Truncated && column == g.columns-1
		if !row.Truncated {
			slot.searched |= 1 << column
		}
		if key := (containerKey{rowKey{row.From, row.Field}, row.Container}); !counted[key] {
			counted[key] = true
			if slot.entries == nil {
				slot.entries = g.newSeries()
			}
			slot.entries[column] += float64(row.Entries)
			if row.Entries >= most[slot] {
				most[slot], slot.container = row.Entries, g.class(row.Container)
			}
		}
	}
}

// commonLoaders returns, by name, the classes of loader that have several instances at work.
func (g *Graph) commonLoaders(s *snapshot.Snapshot) map[string]*class {
	first, common := map[string]uint64{}, map[string]*class{}
	see := func(c *snapshot.Class) {
		if c.JDK || c.Loader == "" {
			return
		}
		if id, seen := first[c.Loader]; !seen {
			first[c.Loader] = c.LoaderID
		} else if loader := g.byName[c.Loader]; id != c.LoaderID && loader != nil {
			loader.isLoader, common[c.Loader] = true, loader
		}
	}
	for _, row := range s.Classes {
		see(row.Class)
	}
	for _, row := range s.References {
		if row.Field.Kind == snapshot.StaticField {
			see(row.From)
		}
	}
	return common
}

func (g *Graph) class(of *snapshot.Class) *class {
	if c := g.byPointer[of]; c != nil {
		return c
	}
	name := snapshot.StableName(of.Name)
	c := g.byName[name]
	if c == nil {
		c = &class{
			name: name, role: roleOf(name, of.JDK), objects: g.newSeries(), bytes: g.newSeries(),
			isThread: name == "java.lang.Thread", isLoader: strings.HasSuffix(name, "ClassLoader"),
		}
		g.byName[name], g.classes = c, append(g.classes, c)
	}
	g.byPointer[of] = c
	return c
}

func (g *Graph) slotFor(from *snapshot.Class, field *snapshot.Field) *slot {
	s := g.slotOfRow[rowKey{from, field}]
	if s == nil {
		stable := *field
		stable.Owner = snapshot.StableName(field.Owner)
		s = g.slot(g.class(from), stable)
		g.slotOfRow[rowKey{from, field}] = s
	}
	return s
}

func (g *Graph) slot(from *class, field snapshot.Field) *slot {
	s := g.slotOf[slotKey{from, field}]
	if s == nil {
		s = &slot{from: from, field: field}
		s.isPlumbing = !s.isStatic() && (from.role == plumbing || field.JDK && isJDKCollection(field.Owner))
		g.slotOf[slotKey{from, field}], g.slots, from.slots = s, append(g.slots, s), append(from.slots, s)
		// The file has no class hierarchy, but inherited fields give it away.
		from.isThread = from.isThread || field.Owner == "java.lang.Thread" && !s.isStatic()
		from.isLoader = from.isLoader || field.Owner == "java.lang.ClassLoader" && !s.isStatic()
	}
	return s
}

func (g *Graph) edge(from *slot, to *class, kind edgeKind) *edge {
	e := g.edgeOf[edgeKey{from, to, kind}]
	if e == nil {
		e = &edge{slot: from, to: to, kind: kind, count: g.newSeries(), bytes: g.newSeries()}
		g.edgeOf[edgeKey{from, to, kind}], from.edges, to.incoming = e, append(from.edges, e), append(to.incoming, e)
	}
	return e
}

func (e *edge) add(column int, count, bytes uint64) *edge {
	e.count[column] += float64(count)
	e.bytes[column] += float64(bytes)
	return e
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
