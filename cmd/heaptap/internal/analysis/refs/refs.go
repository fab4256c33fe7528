// Package refs compares the references between classes in two snapshots, and puts them in order.
package refs

import (
	"cmp"
	"math"

	"github.com/heaptap/heaptap/snapshot"
)

const (
	// standardErrors is how far a change must exceed the sampling error to count.
	standardErrors = 3
	// leastShareOfHeap keeps exact but tiny changes, such as a JVM's warm-up, from burying heavy edges.
	leastShareOfHeap = 0.001
	// searchVariance is the relative variance assumed for what a search finds in a container.
	// A holding does not record how many entries were sampled.
	searchVariance = 1.0 / 32
)

// Parts are the rows that [Compare] reads.
const Parts = snapshot.Classes | snapshot.References | snapshot.Holdings

// Key names an edge. Classes go by their stable names, so those of one name count as one.
type Key struct {
	From      string
	Field     snapshot.Field
	Container string // the class in the field, if the edge counts what lies inside it
	To        string
}

// Name spells the field as "a.B.field", and an array's elements as "a.B[]".
func (k Key) Name() string {
	if k.Field.Name == "" {
		return k.From
	}
	return cmp.Or(k.Field.Owner, k.From) + "." + k.Field.Name
}

// Size is a number of objects or references, with their shallow bytes, and how both have changed.
type Size struct {
	Count, Bytes             uint64
	CountChange, BytesChange int64
}

// Edge is what one field holds of one class.
type Edge struct {
	Key
	Size
	Entries uint64 // in Container, summed over From's instances
	// Weight is Bytes, and for an edge to a container also what was found inside that.
	Weight       uint64
	WeightChange int64
	Growing      bool // its weight rose by more than sampling explains
	Estimate     bool
	LowerBound   bool // the search of the container was cut short
}

// Graph is the edges of a snapshot, with their change since an earlier one.
type Graph struct {
	Edges []Edge

	classes     map[string]*class
	hasHoldings bool
}

type class struct {
	Size
	jdk bool
}

// Compare returns the graph of one snapshot, in the order [Auto]. The two may be the same.
func Compare(before, after *snapshot.Snapshot) *Graph {
	g := &Graph{classes: make(map[string]*class, len(after.Classes)), hasHoldings: len(after.Holdings) > 0}
	var heapBytes uint64
	for _, row := range after.Classes {
		c := g.class(row.Class)
		c.Count, c.CountChange = c.Count+row.Objects, c.CountChange+int64(row.Objects)
		c.Bytes, c.BytesChange = c.Bytes+row.Bytes, c.BytesChange+int64(row.Bytes)
		heapBytes += row.Bytes
	}
	for _, row := range before.Classes {
		c := g.class(row.Class)
		c.CountChange -= int64(row.Objects)
		c.BytesChange -= int64(row.Bytes)
	}
	for _, row := range after.References {
		g.class(row.From) // a class with static fields need not have instances
		g.class(row.To)
	}
	for _, row := range after.Holdings {
		g.class(row.From)
		g.class(row.Content)
	}

	earlier, later := tallyEdges(before), tallyEdges(after)
	g.Edges = make([]Edge, 0, len(later))
	for key, now := range later {
		g.Edges = append(g.Edges, compareEdge(key, cmp.Or(earlier[key], &tally{}), now, leastShareOfHeap*float64(heapBytes)))
	}
	g.Sort(Auto)
	return g
}

func (g *Graph) class(of *snapshot.Class) *class {
	c := g.classes[of.Stable]
	if c == nil {
		c = &class{jdk: of.JDK}
		g.classes[of.Stable] = c
	}
	return c
}

// tally sums the rows of one edge in one snapshot.
type tally struct {
	count, bytes, entries uint64
	inside                uint64  // the bytes that searches found in containers
	variance              float64 // of count, from sampling the instances that have the field
	truncated             bool
}

func (t *tally) weight(key Key) uint64 {
	if key.Container != "" {
		return t.bytes
	}
	return t.bytes + t.inside
}

// relativeVariance is 0 for an exact count.
func (t *tally) relativeVariance() float64 { return t.variance / square(float64(max(t.count, 1))) }

func tallyEdges(s *snapshot.Snapshot) map[Key]*tally {
	tallies := make(map[Key]*tally, len(s.References)+len(s.Holdings))
	add := func(key Key, count, bytes uint64, relativeVariance float64) *tally {
		t := tallies[key]
		if t == nil {
			t = &tally{}
			tallies[key] = t
		}
		t.count, t.bytes = t.count+count, t.bytes+bytes
		t.variance += relativeVariance * square(float64(count))
		return t
	}
	for _, r := range s.References {
		relativeVariance := 0.0
		if r.Samples > 0 {
			relativeVariance = 1 / float64(r.Samples)
		}
		add(Key{From: r.From.Stable, Field: stableField(r.Field), To: r.To.Stable}, r.Count, r.Bytes, relativeVariance)
	}
	for _, h := range s.Holdings {
		field := stableField(h.Field)
		container := cmp.Or(tallies[Key{From: h.From.Stable, Field: field, To: h.Container.Stable}], &tally{})
		container.inside += h.Bytes
		container.entries = max(container.entries, h.Entries)

		t := add(Key{h.From.Stable, field, h.Container.Stable, h.Content.Stable}, h.Count, h.Bytes, container.relativeVariance())
		t.inside, t.entries, t.truncated = t.bytes, t.entries+h.Entries, t.truncated || h.Truncated
	}
	return tallies
}

func stableField(field *snapshot.Field) snapshot.Field {
	stable := *field
	stable.Owner = snapshot.StableName(field.Owner)
	return stable
}

func compareEdge(key Key, then, now *tally, leastGrowth float64) Edge {
	e := Edge{
		Key:    key,
		Size:   Size{now.count, now.bytes, int64(now.count - then.count), int64(now.bytes - then.bytes)},
		Weight: now.weight(key), WeightChange: int64(now.weight(key) - then.weight(key)),
		Estimate: now.variance > 0 || key.Container != "", LowerBound: now.truncated,
	}
	if key.Container != "" {
		e.Entries = now.entries
	}

	// rose compares two measures that were taken on the sampled instances.
	rose := func(from, to uint64, moreVariance float64) bool {
		variance := then.relativeVariance()*square(float64(from)) + now.relativeVariance()*square(float64(to)) + moreVariance
		return float64(to)-float64(from) > standardErrors*math.Sqrt(variance)
	}
	ofSearch := searchVariance * (square(float64(then.inside)) + square(float64(now.inside)))
	// A container counts its own entries, so they show a growth that the search's noise would hide.
	ofNewEntries := float64(now.inside) * (1 - float64(then.entries)/float64(max(now.entries, 1)))
	e.Growing = float64(e.WeightChange) > leastGrowth &&
		(rose(then.weight(key), e.Weight, ofSearch) || rose(then.entries, now.entries, 0) && ofNewEntries > leastGrowth)
	return e
}

func square(x float64) float64 { return x * x }
