package graphs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// Census is a graph's objects counted by class.
type Census struct {
	// Rows has a row for each name and loader, with or without instances.
	Rows []snapshot.ClassCount
	// RowOf gives the index in Rows of each graph.ClassID.
	RowOf []uint32

	graph *graph.Graph
}

// Count counts every object of a graph. A heap dump may have unreachable ones.
func Count(g *graph.Graph) *Census {
	c := &Census{RowOf: make([]uint32, len(g.Classes)), graph: g}
	rows, loaders := map[snapshot.Class]uint32{}, map[graph.Address]uint64{0: 0}
	for id, class := range g.Classes {
		if _, known := loaders[class.Loader.Address]; !known {
			loaders[class.Loader.Address] = uint64(len(loaders))
		}
		key := snapshot.Class{Name: class.Name, LoaderID: loaders[class.Loader.Address], JDK: class.JDK, Module: class.Module}
		if key.Stable = snapshot.StableName(key.Name); key.LoaderID != 0 {
			key.Loader = g.Classes[g.ClassOf(class.Loader.Object)].Name
		}
		if _, known := rows[key]; !known {
			rows[key], c.Rows = uint32(len(c.Rows)), append(c.Rows, snapshot.ClassCount{Class: &key})
		}
		c.RowOf[id] = rows[key]
	}
	for o := range g.Objects() {
		row := &c.Rows[c.RowOf[g.ClassOf(o)]]
		row.Objects, row.Bytes = row.Objects+1, row.Bytes+g.Size(o)
	}
	return c
}

// History presents the census as a history of one snapshot, for whatever reads those.
// Its references are exact, and are counted when they are loaded.
func (c *Census) History(name string) *snapshot.History {
	g := c.graph
	e := &snapshot.Entry{
		Collection: snapshot.Collection{Time: g.Time, Kind: snapshot.Walk, Cause: Describe(g.Header)},
		Header: &snapshot.Header{
			PID: g.PID, Started: g.Started, Host: g.Host, Main: g.Main, Version: g.Version, Collector: g.Collector, MaxHeap: g.MaxHeap,
			Agent: censusAgent,
		},
		Refs: snapshot.RefsExact,
	}
	for _, row := range c.Rows {
		e.Objects, e.Bytes, e.ClassCount = e.Objects+row.Objects, e.Bytes+row.Bytes, e.ClassCount+int(min(row.Objects, 1))
	}
	return snapshot.Import(name, censusSource{c}, []*snapshot.Entry{e}, nil)
}

var descriptions = map[graph.Trigger]string{
	graph.HeapDump:    "heap dump",
	graph.OutOfMemory: "graph at an OutOfMemoryError",
	graph.HeapAlert:   "graph at the heap alert",
}

// Describe says what kind of graph a header belongs to, such as "heap dump".
func Describe(header graph.Header) string { return cmp.Or(descriptions[header.Trigger], "graph") }

// IsCensus reports whether a snapshot is a graph's census. Its Cause then describes the graph.
func IsCensus(e *snapshot.Entry) bool { return e.Header != nil && e.Header.Agent == censusAgent }

const censusAgent = "graph"

// ForgetGraph frees the graph, once History has been called. That history then has no references.
func (c *Census) ForgetGraph() { c.graph = nil }

type censusSource struct{ *Census }

func (censusSource) Close() error { return nil }

func (c censusSource) Load(_ int, s *snapshot.Snapshot, parts snapshot.Parts, intern func(snapshot.Class) *snapshot.Class) error {
	for _, row := range c.Rows {
		if parts&snapshot.Classes != 0 && row.Objects > 0 {
			row.Class = intern(*row.Class)
			s.Classes = append(s.Classes, row)
		}
	}
	if parts&snapshot.References == 0 || c.graph == nil {
		return nil
	}
	totals, fields := c.references(), map[snapshot.Field]*snapshot.Field{}
	for _, key := range slices.SortedFunc(maps.Keys(totals), compareEdges) {
		field := c.field(key)
		if fields[field] == nil {
			fields[field] = &field
		}
		s.References = append(s.References, snapshot.Reference{
			From: intern(*c.Rows[key.from].Class), Field: fields[field], To: intern(*c.Rows[key.to].Class),
			Count: totals[key].count, Bytes: totals[key].bytes,
		})
	}
	return nil
}

// edge is a kind of reference between two rows.
type edge struct {
	from, to uint32
	field    graph.FieldID
	kind     snapshot.FieldKind
}

func compareEdges(a, b edge) int {
	return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.field, b.field), cmp.Compare(a.to, b.to))
}

type total struct{ count, bytes uint64 }

var referentKinds = [...]snapshot.FieldKind{
	graph.Strong: snapshot.InstanceField, graph.Soft: snapshot.SoftReferent, graph.Weak: snapshot.WeakReferent,
	graph.Final: snapshot.PhantomReferent, graph.Phantom: snapshot.PhantomReferent,
}

func (c *Census) references() map[edge]*total {
	g, totals := c.graph, map[edge]*total{}
	// A field nearly always refers to the class that it did last time, which spares the map.
	type recent struct {
		edge
		*total
	}
	recents := make([]recent, len(g.Fields)+len(g.Classes))
	for o := range g.Objects() {
		id := g.ClassOf(o)
		class := &g.Classes[id]
		for field, target := range g.References(o) {
			e, last := edge{from: c.RowOf[id], to: c.RowOf[g.ClassOf(target)], field: field}, &recents[field]
			switch {
			case field == 0:
				e.kind, last = snapshot.UnknownField, &recents[len(g.Fields)+int(id)]
				if strings.HasSuffix(class.Name, "[]") {
					e.kind = snapshot.ArrayElement
				}
			case g.Fields[field].Static:
				e.kind, e.from = snapshot.StaticField, c.RowOf[g.Fields[field].Class]
			case class.Referent >= 0 && field == class.Slots[class.Referent]:
				e.kind = referentKinds[class.Strength]
			}
			if last.total == nil || last.edge != e {
				if totals[e] == nil {
					totals[e] = &total{}
				}
				*last = recent{e, totals[e]}
			}
			last.count, last.bytes = last.count+1, last.bytes+g.Size(target)
		}
	}
	return totals
}

func (c *Census) field(e edge) snapshot.Field {
	if e.field == 0 {
		return snapshot.Field{Kind: e.kind}
	}
	f := c.graph.Fields[e.field]
	owner := &c.graph.Classes[f.Class]
	return snapshot.Field{Owner: owner.Name, Name: f.Name, Kind: e.kind, JDK: owner.JDK}
}
