package graph

import "iter"

// Object numbers the objects of one graph from 1, in the order of their addresses. 0 is null.
type Object uint32

// MaxObjects is the most objects that a graph may have.
const MaxObjects = 4_000_000_000

// Graph is a heap at one moment. It is immutable, and takes 4 bytes for each reference field and
// non-null element, and 8 to 16 for each object.
type Graph struct {
	Header
	Catalog

	// Each object has a record in words: its class; its length, if that varies; a word for each of
	// the class's Slots; and, if the class has a tail, the tail's length and the tail.
	words  []Object
	starts []uint32 // object -> its record's index in words, shifted right by shift
	shift  uint8

	shapes    []shape            // class -> the layout of its records
	described map[Object]ClassID // mirror -> the class that it stands for
}

// shape is what hot loops need of a Class, packed to stay in the cache.
type shape struct {
	firstSlot, slots  uint32
	size, elementSize uint32
	discovered        int32
	hasTail           bool
}

// Len returns the number of objects, which is also the last Object.
func (g *Graph) Len() int { return len(g.starts) - 1 }

// Objects yields every object.
func (g *Graph) Objects() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for o := 1; o < len(g.starts) && yield(Object(o)); o++ {
		}
	}
}

func (g *Graph) record(o Object) []Object { return g.words[uint64(g.starts[o])<<(g.shift&63):] }

// ClassOf returns an object's class.
func (g *Graph) ClassOf(o Object) ClassID { return ClassID(g.record(o)[0]) }

// Length returns an array's length, the size in words of another object whose size varies, or else 0.
func (g *Graph) Length(o Object) uint32 {
	if record := g.record(o); g.shapes[record[0]].elementSize != 0 {
		return uint32(record[1])
	}
	return 0
}

// Size returns an object's shallow size in bytes.
func (g *Graph) Size(o Object) uint64 { return g.size(g.record(o)) }

func (g *Graph) size(record []Object) uint64 {
	s := &g.shapes[record[0]]
	if s.elementSize == 0 {
		return uint64(s.size)
	}
	mask := uint64(g.Alignment) - 1
	return (uint64(s.size) + uint64(record[1])*uint64(s.elementSize) + mask) &^ mask
}

// Record is what a graph has of one object. Its slices are the graph's own, and may hold nulls.
type Record struct {
	Class ClassID
	Size  uint64
	Slots []Object // the targets of the class's Slots
	Tail  []Object // see Class.HasTail
}

// Record returns all that is known of an object. An object also keeps its class's mirror alive.
func (g *Graph) Record(o Object) (r Record) {
	g.ReadRecord(o, &r)
	return r
}

// ReadRecord is Record for hot loops, where copying the result would stall the processor.
func (g *Graph) ReadRecord(o Object, r *Record) {
	record := g.record(o)
	s := &g.shapes[record[0]]
	end := uint64(s.firstSlot + s.slots)
	r.Class, r.Size, r.Slots, r.Tail = ClassID(record[0]), g.size(record), record[s.firstSlot:end], nil
	if s.hasTail {
		r.Tail = record[end+1:][:record[end]]
	}
}

// Described returns the class that a java.lang.Class object stands for, or 0 for any other object.
func (g *Graph) Described(mirror Object) ClassID { return g.described[mirror] }

// References yields an object's non-null references, each with its field: an instance field, a static
// field for a mirror, or 0 for an array's element and for whatever else has no name.
func (g *Graph) References(o Object) iter.Seq2[FieldID, Object] {
	return func(yield func(FieldID, Object) bool) {
		r := g.Record(o)
		class := &g.Classes[r.Class]
		for i, target := range r.Slots {
			if target != 0 && !yield(class.Slots[i], target) {
				return
			}
		}
		var statics []FieldID
		if class.Name == MirrorClass {
			statics = g.Classes[g.Described(o)].Statics
		}
		for i, target := range r.Tail {
			var field FieldID
			if i < len(statics) {
				field = statics[i]
			}
			if target != 0 && !yield(field, target) {
				return
			}
		}
	}
}
