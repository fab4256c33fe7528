// Package oop reads Java objects and their classes straight from HotSpot's memory.
//
// Nothing on Object, Klass or Fields reaches the Go runtime, so a visitor may use all of it on a
// GC thread. An Object is valid only during the call that received it, and a Klass, with the
// strings that it returns, only until the next collection.
package oop

import (
	"math/bits"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/vmvars"
)

// Layout is how one JVM lays out objects and classes.
type Layout struct {
	// An object's Klass is klassBase + rotate(word at KlassOffset & KlassMask), with full,
	// compressed and compact headers alike.
	KlassOffset, KlassMask mem.Address
	klassBase              mem.Address
	klassRotation          int

	LengthOffset     mem.Address // of an array's length
	MirrorSizeOffset mem.Address // of a java.lang.Class object's size, in words
	Alignment        mem.Address // of objects, in bytes

	LockMask, MarkedValue mem.Address // a marked or forwarded header has word&LockMask == MarkedValue
	// Evacuates is set where an object may be the old copy of one that the application has moved.
	Evacuates bool
	// ForwardedHeaders is set where a forwarding pointer can hide the Klass bits.
	ForwardedHeaders bool

	referenceShift mem.Address // log2 of the size of a reference
	narrow         bool
	narrowBase     mem.Address
	narrowShift    mem.Address
	Colors         Colors

	klass  klassLayout
	fields fieldLayout
	mirror struct{ klass, statics, staticCount mem.Address }
	// chunkWords is the offset of a stack chunk's size; 0 before virtual threads.
	chunkWords mem.Address
}

// Colors is how ZGC keeps metadata in references. The zero value means that references are plain.
type Colors struct {
	// Single-generation: the offset bits of a reference, and where its good color is kept.
	OffsetMask, GoodMask mem.Address
	// Single-generation: a marked array may still be being cleared, with nothing to show it. So past
	// the part that is cleared first, a reference reads as null unless IsMarked vouches for it.
	IsMarked func(Object) bool
	// Generational: where the bad colors and the shift are kept, and the barrier for the rest.
	BadMask, Shift, Barrier mem.Address
}

type klassLayout struct {
	mirror                                     mem.Address
	mirrorInHandle                             bool
	helper, name, super, loaderData, bottom    mem.Address
	symbolLength, symbolBody                   mem.Address
	size, vtableLength, itableLength, mapCount mem.Address
	loader, dataOfLoader                       mem.Address
	loaderInHandle                             bool
	state                                      mem.Address
	initializing                               uint8
}

// layout describes the JVM that this process runs.
var layout Layout

// Use makes l the layout of every Object and Klass. No visitor may be running.
func Use(l Layout) { layout = l }

// Metadata came to hold its objects through OopHandles.
var mirrorInHandle, loaderInHandle = jvmversion.Range{From: 10, To: 99}, jvmversion.Range{From: 11, To: 99}

// ReadLayout finds the layout of a JVM. It is valid if q.Err returns nil.
func ReadLayout(q *vmvars.Query, version jvmversion.Version) Layout {
	l := Layout{
		Alignment:   q.Int(q.Flag("ObjectAlignmentInBytes")),
		LockMask:    mem.Address(q.Constant("markWord::lock_mask_in_place", "markOopDesc::lock_mask_in_place")),
		MarkedValue: mem.Address(q.Constant("markWord::marked_value", "markOopDesc::marked_value")),
		fields:      readFieldLayout(q),
		klass: klassLayout{
			helper:         q.Field("Klass::_layout_helper"),
			name:           q.Field("Klass::_name"),
			super:          q.Field("Klass::_super"),
			loaderData:     q.Field("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
			bottom:         q.Field("ObjArrayKlass::_bottom_klass"),
			symbolLength:   q.Field("Symbol::_length"),
			symbolBody:     q.Field("Symbol::_body"),
			size:           q.Size("InstanceKlass"),
			vtableLength:   q.Field("Klass::_vtable_len", "InstanceKlass::_vtable_len"),
			itableLength:   q.Field("InstanceKlass::_itable_len"),
			mapCount:       q.Field("InstanceKlass::_nonstatic_oop_map_size"),
			loader:         q.Field("ClassLoaderData::_class_loader"),
			dataOfLoader:   q.Int(q.Symbol("java_lang_ClassLoader::_loader_data_offset")),
			state:          q.Field("InstanceKlass::_init_state"),
			initializing:   uint8(q.Constant("InstanceKlass::being_initialized")),
			mirror:         q.Field("Klass::_java_mirror"),
			mirrorInHandle: mirrorInHandle.Contains(version),
			loaderInHandle: loaderInHandle.Contains(version),
		},
	}
	q.Check(bits.OnesCount(uint(l.Alignment)) == 1 && l.Alignment >= mem.WordSize, "the object alignment reads as %d", l.Alignment)
	l.mirror.klass = q.Int(q.Field("java_lang_Class::_klass_offset"))
	l.MirrorSizeOffset = q.Int(q.Field("java_lang_Class::_oop_size_offset"))
	l.mirror.staticCount = q.Int(q.Field("java_lang_Class::_static_oop_field_count_offset"))
	l.mirror.statics = q.Int(q.Symbol("InstanceMirrorKlass::_offset_of_static_fields"))
	if version.Feature >= 19 {
		l.chunkWords = q.Int(q.Symbol("jdk_internal_vm_StackChunk::_size_offset"))
	}
	l.readHeader(q)
	l.readReferences(q)
	return l
}

func (l *Layout) readHeader(q *vmvars.Query) {
	l.KlassOffset, l.KlassMask = q.Field("oopDesc::_metadata._klass"), ^mem.Address(0)
	l.LengthOffset = l.KlassOffset + mem.WordSize
	if !q.Enabled("UseCompressedClassPointers") {
		return
	}
	l.KlassMask, l.LengthOffset = 1<<32-1, l.KlassOffset+4
	l.klassBase = q.Word(q.Field("CompressedKlassPointers::_base",
		"CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base"))
	l.klassRotation = int(q.Int(q.Field("CompressedKlassPointers::_shift",
		"CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift")))
	if q.Enabled("UseCompactObjectHeaders") {
		shift := q.Constant("markWord::klass_shift") & 63
		l.KlassOffset, l.KlassMask, l.LengthOffset = 0, ^mem.Address(0)<<shift, mem.WordSize
		l.klassRotation -= int(shift)
	}
}

func (l *Layout) readReferences(q *vmvars.Query) {
	l.referenceShift = 3
	if l.narrow = q.Enabled("UseCompressedOops"); !l.narrow {
		return
	}
	l.referenceShift = 2
	l.narrowBase = q.Word(q.Field("CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base"))
	l.narrowShift = q.Int(q.Field("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift"))
}
