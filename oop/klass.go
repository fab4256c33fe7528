package oop

import "github.com/heaptap/heaptap/internal/mem"

// Klass is the address of HotSpot's description of a class; 0 is none.
type Klass uintptr

// Shape is HotSpot's layout helper. For an instance it is the size in bytes. For an array it is
// negative, and packs a kind, the header's size and log2 of the element's size.
type Shape int32

// irregular marks instances that may not have the size that their shape says.
const irregular = 1

// FixedSize returns the size of every instance, or 0 if they can differ.
//
//go:nosplit
func (s Shape) FixedSize() uint64 {
	if s < 0 || s&irregular != 0 {
		return 0
	}
	return uint64(s)
}

// IsArray reports whether instances are arrays.
//
//go:nosplit
func (s Shape) IsArray() bool { return s < 0 }

// IsObjectArray reports whether instances are arrays of references.
//
//go:nosplit
func (s Shape) IsObjectArray() bool { return uint32(s)>>30 == 0b10 }

// HeaderSize returns where an array's elements start.
//
//go:nosplit
func (s Shape) HeaderSize() Offset { return Offset(uint8(s >> 16)) }

// ElementShift returns log2 of the size of an array's elements.
//
//go:nosplit
func (s Shape) ElementShift() uint32 { return uint32(s & 7) }

//go:nosplit
func (k Klass) at(offset mem.Address) mem.Address { return mem.Address(k) + offset }

// Shape returns the shape of the class's instances.
//
//go:nosplit
func (k Klass) Shape() Shape { return Shape(k.at(layout.klass.helper).U32()) }

// Name returns the name as the JVM spells it, in modified UTF-8: "java/lang/String", "[B".
//
//go:nosplit
func (k Klass) Name() string { return symbolText(k.NameSymbol()) }

// IsMirror reports whether the class is java.lang.Class.
//
//go:nosplit
func (k Klass) IsMirror() bool {
	return k.Shape()&irregular != 0 && mem.Equal(k.Name(), "java/lang/Class")
}

// NameSymbol returns the address of the name, which stays the same while the class lives.
//
//go:nosplit
func (k Klass) NameSymbol() mem.Address { return k.at(layout.klass.name).Word() }

//go:nosplit
func symbolText(symbol mem.Address) string {
	return (symbol + layout.klass.symbolBody).Text(int((symbol + layout.klass.symbolLength).U16()))
}

// Super returns the superclass.
//
//go:nosplit
func (k Klass) Super() Klass { return Klass(k.at(layout.klass.super).Word()) }

// bottom returns the class that an array's innermost elements have, or any other class itself.
// For arrays of a primitive type it is 0.
//
//go:nosplit
func (k Klass) bottom() Klass {
	if k.Shape().IsObjectArray() {
		k = Klass(k.at(layout.klass.bottom).Word())
	}
	if k.Shape().IsArray() {
		return 0
	}
	return k
}

// IsLoaded is false for a class that is only in the class archive so far. The archive may have
// put objects of it in the heap, which the JVM's own histogram leaves out.
//
//go:nosplit
func (k Klass) IsLoaded() bool {
	k = k.bottom()
	return k == 0 || k.at(layout.klass.loaderData).Word() != 0
}

// IsInitialized reports whether a class that is not an array has begun its static initializer.
//
//go:nosplit
func (k Klass) IsInitialized() bool {
	return k.at(layout.klass.state).U8() >= layout.klass.initializing
}

// Loader returns the class of the defining loader, and a number that no other live loader has.
// Both are 0 for the bootstrap loader. It follows a reference that a collection may be changing,
// so call it only from a visitor's Finish.
//
//go:nosplit
func (k Klass) Loader() (class Klass, id uint64) {
	if k = k.bottom(); k == 0 || !k.IsLoaded() {
		return 0, 0
	}
	loader := held(k.at(layout.klass.loaderData).Word()+layout.klass.loader, layout.klass.loaderInHandle)
	if loader == 0 {
		return 0, 0
	}
	return loader.Klass(), uint64((mem.Address(loader) + layout.klass.dataOfLoader).Word())
}

// Identity is a hash that stays the same while a class is loaded. It tells the class from one that
// had the same Klass before, unless the two are alike in name, loader and layout.
//
//go:nosplit
func (k Klass) Identity() uint64 {
	hash := mix(mix(uint64(k.NameSymbol()), k.at(layout.klass.loaderData).Word()), mem.Address(k.Shape()))
	if k.Shape().IsArray() {
		return hash
	}
	hash = mix(mix(hash, mem.Address(k.Super())), k.at(layout.fields.list).Word())
	spans := k.Spans()
	for i := range spans.Count {
		hash = mix(hash, *mem.Index[mem.Address](spans.start, mem.Address(i)))
	}
	return hash
}

//go:nosplit
func mix(hash uint64, value mem.Address) uint64 {
	return (hash^hash>>32)*0xD6E8FEB86659FD93 + uint64(value)
}

// Mirror returns the class's java.lang.Class object. Like Loader, it is only for Finish.
//
//go:nosplit
func (k Klass) Mirror() Object { return held(k.at(layout.klass.mirror), layout.klass.mirrorInHandle) }

// held loads an object from a field of HotSpot's metadata.
//
//go:nosplit
func held(place mem.Address, inHandle bool) Object {
	if inHandle {
		if place = place.Word(); place == 0 {
			return 0
		}
	}
	return Root(place)
}

// Spans is the runs of reference fields in a class's instances, inherited ones included.
// HotSpot leaves out Reference.referent and Reference.discovered.
type Spans struct {
	start mem.Address
	Count uint32
}

// Spans returns the reference fields of a class that is not an array.
//
//go:nosplit
func (k Klass) Spans() Spans {
	l := &layout.klass
	tables := mem.Address(k.at(l.vtableLength).U32() + k.at(l.itableLength).U32())
	return Spans{k.at(l.size + tables*mem.WordSize), k.at(l.mapCount).U32()}
}

// At returns run i.
//
//go:nosplit
func (s Spans) At(i uint32) Span {
	block := s.start + 8*mem.Address(i)
	return Span{Offset(block.U32()), (block + 4).U32()}
}

// Contains reports whether a reference field starts at an offset.
//
//go:nosplit
func (s Spans) Contains(offset Offset) bool {
	for i := range s.Count {
		if s.At(i).Contains(offset) {
			return true
		}
	}
	return false
}
