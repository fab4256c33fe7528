package oop

import (
	"math/bits"

	"github.com/heaptap/heaptap/internal/mem"
)

// Object is the address of a Java object; 0 is null.
type Object uintptr

// Offset is the distance of a field or an array element from the start of its object.
type Offset = mem.Address

// Span is a run of adjacent references in an object.
type Span struct {
	Start Offset
	Count uint32
}

// At returns the offset of reference i of the span.
//
//go:nosplit
func (s Span) At(i uint32) Offset { return s.Start + Offset(i)<<(layout.referenceShift&7) }

// Contains reports whether an offset lies in the span.
//
//go:nosplit
func (s Span) Contains(offset Offset) bool { return s.Start <= offset && offset < s.At(s.Count) }

// Key identifies the object's class, more cheaply than Klass does.
//
//go:nosplit
func (o Object) Key() Key {
	word := (mem.Address(o) + layout.KlassOffset).Word()
	if layout.ForwardedHeaders && word&layout.LockMask == layout.MarkedValue {
		word = (word &^ layout.LockMask).Word()
	}
	return Key(word & layout.KlassMask)
}

// Key is a class as object headers spell it. It is never 0.
type Key uintptr

// Klass returns the class.
//
//go:nosplit
func (k Key) Klass() Klass {
	return Klass(layout.klassBase + mem.Address(bits.RotateLeft64(uint64(k), layout.klassRotation)))
}

// KeySpacing returns log2 of a distance that the Keys of two classes are almost never within.
//
//go:nosplit
func KeySpacing() int {
	const smallestKlassBits = 8
	return max(smallestKlassBits-layout.klassRotation, bits.TrailingZeros64(uint64(layout.KlassMask)))
}

// Key is the inverse of Key.Klass.
//
//go:nosplit
func (k Klass) Key() Key {
	return Key(bits.RotateLeft64(uint64(mem.Address(k)-layout.klassBase), -layout.klassRotation))
}

// Klass returns the object's class.
//
//go:nosplit
func (o Object) Klass() Klass { return o.Key().Klass() }

// Length returns the length of an array.
//
//go:nosplit
func (o Object) Length() uint32 { return (mem.Address(o) + layout.LengthOffset).U32() }

// Int loads an int field.
//
//go:nosplit
func (o Object) Int(offset Offset) int32 { return int32((mem.Address(o) + offset).U32()) }

// Size returns the object's shallow size in bytes.
//
//go:nosplit
func (o Object) Size() uint64 { return o.SizeAs(o.Klass().Shape()) }

// SizeAs is Size for a caller that knows the shape of the object's class.
//
//go:nosplit
func (o Object) SizeAs(s Shape) uint64 {
	if s.IsArray() {
		return aligned(uint64(s.HeaderSize()) + uint64(o.Length())<<s.ElementShift())
	}
	size := uint64(s &^ 7)
	if s&irregular == 0 {
		return size
	}
	switch k := o.Klass(); {
	case k.IsMirror():
		return mem.WordSize * uint64(o.Int(layout.MirrorSizeOffset))
	case layout.chunkWords != 0 && mem.Equal(k.Name(), "jdk/internal/vm/StackChunk"):
		// The frames follow the fields, and then a bit for each place that can hold a reference.
		stack := mem.WordSize * uint64(o.Int(layout.chunkWords))
		return aligned(size + stack + (stack>>(layout.referenceShift&7)+63)/64*mem.WordSize)
	}
	return size
}

//go:nosplit
func aligned(size uint64) uint64 {
	return (size + uint64(layout.Alignment) - 1) &^ (uint64(layout.Alignment) - 1)
}

// Bytes views the content of a primitive array.
//
//go:nosplit
func (o Object) Bytes() string {
	s := o.Klass().Shape()
	return (mem.Address(o) + s.HeaderSize()).Text(int(o.Length()) << s.ElementShift())
}

// Elements returns the references of an object array of shape s.
//
//go:nosplit
func (o Object) Elements(s Shape) Span { return Span{s.HeaderSize(), o.Length()} }

// IsBeingCleared reports whether an array is so new that its elements are whatever the memory held.
// Generational ZGC keeps such an array alive, with a marked header.
//
//go:nosplit
func (o Object) IsBeingCleared() bool {
	return layout.Colors.BadMask != 0 && mem.Address(o).Acquire()&layout.LockMask == layout.MarkedValue
}

// Within returns the indices of the span's references that lie in [start, end) of the object.
//
//go:nosplit
func (s Span) Within(start, end Offset) (from, to uint32) {
	return uint32(min((max(start, s.Start)-s.Start)>>(layout.referenceShift&7), Offset(s.Count))),
		uint32(min((max(end, s.Start)-s.Start)>>(layout.referenceShift&7), Offset(s.Count)))
}

// Statics returns the class that a java.lang.Class object stands for, which is 0 for a primitive
// type, and where in the object that class's static references are.
//
//go:nosplit
func (o Object) Statics() (Klass, Span) {
	// When HotSpot frees a redefinition's spare Klass, it clears the pointer only in the new copy.
	if header := mem.Address(o).Acquire(); layout.Evacuates && header&layout.LockMask == layout.MarkedValue {
		o = Object(header &^ layout.LockMask)
	}
	return Klass((mem.Address(o) + layout.mirror.klass).Word()), Span{layout.mirror.statics, uint32(o.Int(layout.mirror.staticCount))}
}

// Reference loads the reference at an offset.
//
//go:nosplit
func (o Object) Reference(offset Offset) Object {
	if target, ok := o.CompressedReference(offset); ok {
		return target
	}
	return wide(mem.Address(o), offset)
}

// CompressedReference is Reference where references are compressed, and small enough to be inlined.
// Elsewhere it returns false.
//
//go:nosplit
func (o Object) CompressedReference(offset Offset) (Object, bool) {
	value := mem.Address((mem.Address(o) + offset).U32())
	if value != 0 {
		value = layout.narrowBase + value<<(layout.narrowShift&7)
	}
	return Object(value), layout.narrow
}

// Root loads a reference of full width, as handles have.
//
//go:nosplit
func Root(place mem.Address) Object { return wide(place, 0) }

//go:nosplit
func wide(base mem.Address, offset Offset) Object {
	const colorBits, clearedFirst = 16, 64 << 10
	value, colors := (base + offset).Word(), &layout.Colors
	switch {
	case value>>colorBits == 0:
		return 0
	case colors.GoodMask != 0:
		o := Object(value&colors.OffsetMask | colors.GoodMask.Word())
		if offset >= clearedFirst && !colors.IsMarked(o) {
			return 0
		}
		return o
	case colors.BadMask == 0:
		return Object(value)
	case value&colors.BadMask.Word() == 0:
		return Object(value >> (colors.Shift.Word() & 63))
	case colors.Barrier == 0:
		return 0
	}
	return Object(mem.Call(colors.Barrier, value, 0, 0))
}
