package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/heaptap/heaptap/internal/mem"
)

// Builder makes a graph in two passes over its source. The first collects the Addresses, and measures
// each part of the source. The second fills a Segment from each part, on any goroutine.
type Builder struct {
	graph     *Graph
	addresses *Addresses
	segments  []Segment
}

// Extent bounds a part of a graph. An object takes the Words of its class, and one more for each reference in its tail.
type Extent struct{ Objects, Words uint64 }

// Words returns how many words of an Extent an object of the class takes, besides the references in its tail.
func (c *Class) Words() uint64 {
	words := 1 + uint64(len(c.Slots))
	if c.ElementSize != 0 {
		words++
	}
	if c.HasTail {
		words++
	}
	return words
}

// Memory returns how many bytes a graph of this extent takes.
func (e Extent) Memory() uint64 { return 4 * (e.Objects + e.Words) }

// Check refuses an extent of over MaxObjects.
func (e Extent) Check() error {
	if e.Objects > MaxObjects {
		return fmt.Errorf("it has %d objects, and heaptap can analyse %d", e.Objects, uint64(MaxObjects))
	}
	return nil
}

// padded returns how many words are enough, when each record starts at a multiple of 1<<shift.
func (e Extent) padded(shift uint8) uint64 {
	padding := uint64(1)<<shift - 1
	return (e.Words + e.Objects*padding + padding) &^ padding
}

// NewBuilder starts a graph that has an object at each of the addresses, and a Segment for each extent.
func NewBuilder(header Header, catalog Catalog, addresses *Addresses, extents []Extent) (*Builder, error) {
	if err := catalog.check(); err != nil {
		return nil, err
	}
	objects := addresses.number()
	if err := (Extent{Objects: objects}).Check(); err != nil {
		return nil, err
	}
	g := &Graph{Header: header, Catalog: catalog, starts: mem.MakeHuge[uint32](int(objects) + 1), described: map[Object]ClassID{}}
	b := &Builder{graph: g, addresses: addresses, segments: make([]Segment, len(extents))}
	for ; ; g.shift++ {
		end := uint64(1) << g.shift // the first record is null's, of class 0
		for i, e := range extents {
			b.segments[i] = Segment{graph: g, addresses: addresses, next: end, end: end + e.padded(g.shift)}
			end = b.segments[i].end
		}
		if end>>g.shift <= math.MaxUint32 {
			g.words = mem.MakeHuge[Object](int(end))
			break
		}
	}
	g.handles(func(h *Handle) { h.Object = addresses.object(h.Address) })
	for id := range g.Classes {
		g.addShape(ClassID(id))
	}
	return b, nil
}

func (g *Graph) addShape(id ClassID) {
	const reference = "java.lang.ref.Reference"
	c := &g.Classes[id]
	s := shape{firstSlot: 1, slots: uint32(len(c.Slots)), size: c.Size, elementSize: c.ElementSize, hasTail: c.HasTail}
	if c.ElementSize != 0 {
		s.firstSlot++
	}
	s.discovered = int32(g.Slot(id, reference, "discovered"))
	g.shapes = append(g.shapes, s)

	c.Referent, c.Strength = g.Slot(id, reference, "referent"), Strong
	for super := id; c.Referent >= 0 && c.Strength == Strong && super != 0; super = g.Classes[super].Super {
		c.Strength = strengths[g.Classes[super].Name]
	}
	if c.Mirror.Object != 0 {
		g.described[c.Mirror.Object] = id
	}
}

// Segment returns the segment for extent i.
func (b *Builder) Segment(i int) *Segment { return &b.segments[i] }

// Object returns the object at an address, or 0 if there is none.
func (b *Builder) Object(address Address) Object { return b.addresses.object(address) }

// SegmentOf returns the index of the segment that began an object.
func (b *Builder) SegmentOf(o Object) int {
	start := uint64(b.graph.starts[o]) << b.graph.shift
	return sort.Search(len(b.segments), func(i int) bool { return b.segments[i].end > start })
}

// Finish returns the graph. An object that no segment began has class 0.
func (b *Builder) Finish() *Graph {
	g := b.graph
	for i := range g.Classes {
		c := &g.Classes[i]
		c.JDK = c.Loader.Address == 0 || slices.Contains(platformLoaders, g.Classes[g.ClassOf(c.Loader.Object)].Name)
	}
	return g
}

// Segment takes objects one at a time, in any order. A reference to an address with no object becomes null.
type Segment struct {
	graph     *Graph
	addresses *Addresses
	next, end uint64 // the free words
	slots     []Object
	tail      uint64 // the index of the current tail's length
	shape     *shape
	_         [64]byte // keeps two goroutines' segments out of one cache line
}

var errOverflow = errors.New("it has more references than it declares")

// Begin starts an object, with null in all its slots. The length counts only if the class has an ElementSize.
func (s *Segment) Begin(address Address, class ClassID, length uint32) error {
	g, o := s.graph, s.addresses.object(address)
	if o == 0 || int(class) >= len(g.shapes) {
		return errors.New("an object has an unknown address or class")
	}
	s.shape = &g.shapes[class]
	padding := uint64(1)<<(g.shift&63) - 1
	start := (s.next + padding) &^ padding
	s.tail = start + uint64(s.shape.firstSlot+s.shape.slots)
	if s.next = s.tail; s.shape.hasTail {
		s.next++
	}
	if s.next > s.end {
		return errOverflow
	}
	g.starts[o], g.words[start] = uint32(start>>(g.shift&63)), Object(class)
	if s.shape.elementSize != 0 {
		g.words[start+1] = Object(length)
	}
	s.slots = g.words[start+uint64(s.shape.firstSlot) : s.tail]
	return nil
}

// SetSlot sets one of the object's Slots. Reference.discovered stays null: it is the collector's work list.
func (s *Segment) SetSlot(slot int, target Address) {
	if target != 0 && slot != int(s.shape.discovered) {
		s.slots[slot] = s.addresses.object(target)
	}
}

// Append adds a reference to the object's tail.
func (s *Segment) Append(target Address) error {
	if s.next >= s.end || !s.shape.hasTail {
		return errOverflow
	}
	s.graph.words[s.next] = s.addresses.object(target)
	s.graph.words[s.tail]++
	s.next++
	return nil
}
