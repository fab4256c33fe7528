package hprof

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/heaptap/heaptap/graph"
)

// layout is how a JVM lays out its objects, in bytes. A dump does not say.
type layout struct {
	word, header, reference int
	arrayHeader             int // elements of 8 bytes are aligned after it
}

// layouts has the commonest first.
var layouts = []layout{
	{8, 12, 4, 16},
	{8, 12, 8, 16}, // without compressed references, from JDK 15
	{8, 16, 8, 24}, // without compressed class pointers either
	{8, 16, 4, 24},
	{8, 16, 8, 20}, // the same two, from JDK 22
	{8, 16, 4, 20},
	{8, 8, 4, 12}, // compact headers
	{8, 8, 8, 12},
	{4, 8, 4, 12}, // a 32-bit JVM
}

// largestSample is how many objects of a dump's first part are kept to infer the layout from.
const largestSample = 16 << 10

// sampled is the head of an object.
type sampled struct {
	id, class id
	length    uint32
	tag       byte
}

// inferLayout picks the layout under which the most objects end just where the next begins, and the fewest overlap.
func (d *dump) inferLayout(t *classTable) *sizer {
	const overlapWeight = 4
	var sample []sampled
	for _, p := range d.parts {
		sample, p.sample = append(sample, p.sample...), nil
	}
	slices.SortFunc(sample, func(a, b sampled) int { return cmp.Compare(a.id, b.id) })
	alignment := 8
	if len(sample) > 100 { // or else the low bits may be 0 by chance
		alignment = min(max(1<<min(bits.TrailingZeros64(uint64(d.idBits)), 16), 8), 256)
	}
	var best *sizer
	var bestScore int
	for _, l := range layouts {
		if l.word != d.idSize {
			continue
		}
		s, score := newSizer(t, l, alignment), 0
		for i := 1; i < len(sample); i++ {
			size, gap := s.sizeOf(sample[i-1]), uint64(sample[i].id-sample[i-1].id)
			if size == gap {
				score++
			} else if size > gap {
				score -= overlapWeight
			}
		}
		if d.idBits%8 != 0 {
			return s // the ids are no addresses
		}
		if best == nil || score > bestScore {
			best, bestScore = s, score
		}
	}
	return best
}

func (s *sizer) sizeOf(o sampled) uint64 {
	class := s.of(o.tag, o.class)
	switch o.tag {
	case tagInstance:
		return uint64(s.instanceSize(class))
	case tagObjectArray:
		return alignUp(uint64(s.arrayHeader)+uint64(o.length)*uint64(s.reference), uint64(s.alignment))
	}
	return alignUp(uint64(s.arrayHeader)+uint64(o.length)*uint64(basicType(o.class).size(0)), uint64(s.alignment))
}

func alignUp[T int | uint64](size, alignment T) T { return (size + alignment - 1) &^ (alignment - 1) }

// apply writes the sizes into the catalog.
func (s *sizer) apply() {
	s.Alignment, s.ReferenceSize = uint32(s.alignment), uint32(s.reference)
	for i := 1; i < len(s.Classes); i++ {
		class, c := graph.ClassID(i), &s.Classes[i]
		switch kind := slices.Index(s.primitives[:], class); {
		case kind >= 0:
			c.Size, c.ElementSize = uint32(s.arrayHeader), uint32(basicType(kind).size(0))
		case s.isObjectArray(class):
			c.Size, c.ElementSize = uint32(s.arrayHeader), uint32(s.reference)
		case class == s.boot[graph.MirrorClass] || class == s.boot[chunkClass]:
			c.ElementSize = wordSize
		default:
			c.Size = uint32(s.instanceSize(class))
		}
	}
}

// wordSize is the unit of the length of a mirror or stack chunk.
const wordSize = 8

// words returns the size of a stack chunk or of a primitive type's mirror.
func (s *sizer) words(class graph.ClassID, fields []byte) uint32 {
	size := uint64(s.instanceSize(class))
	if class == s.boot[chunkClass] { // its frames follow, and then a bit for each place that could hold a reference
		stack := s.number(class, "size", fields) * uint64(s.word)
		size += stack + alignUp(stack/uint64(s.reference), uint64(8*s.word))/8
	}
	return uint32(alignUp(size, wordSize) / wordSize)
}

// mirrorWords returns the size of a class's mirror, which has the static fields: references first, and then by size.
func (s *sizer) mirrorWords(class graph.ClassID) uint32 {
	var references, primitives, alignment = 0, 0, 1
	for _, f := range s.classes[class].statics {
		if size := s.fieldSize(s.Fields[f].Type); s.Fields[f].Type == 'L' {
			references += size
		} else {
			primitives, alignment = primitives+size, max(alignment, size)
		}
	}
	size := s.instanceSize(s.boot[graph.MirrorClass]) + alignUp(references, alignment) + primitives
	return uint32(alignUp(size, wordSize) / wordSize)
}
