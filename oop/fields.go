package oop

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// fieldLayout is how InstanceKlass lists its fields: rows of six shorts up to JDK 20, and a
// stream of variable-length integers since.
type fieldLayout struct {
	list, data, constants, constantsHeader mem.Address
	stream                                 bool

	count, rowSize, flags, name, signature, low, high, tagBits mem.Address // rows

	optional [3]uint32 // stream: the flags that each add an integer to a field
}

func readFieldLayout(q *vmvars.Query) fieldLayout {
	l := fieldLayout{
		list:            q.Field("InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"),
		constants:       q.Field("InstanceKlass::_constants"),
		constantsHeader: q.Size("ConstantPool"),
		stream:          q.Has("InstanceKlass::_fieldinfo_stream"),
	}
	if l.stream {
		l.data = q.Field("Array<u1>::_data")
		for i, flag := range []string{"initialized", "generic", "contended"} {
			l.optional[i] = 1 << q.Constant("FieldInfo::FieldFlags::_ff_"+flag)
		}
		return l
	}
	short := func(name string) mem.Address { return 2 * mem.Address(q.Constant("FieldInfo::"+name)) }
	l.data, l.count = q.Field("Array<u2>::_data"), q.Field("InstanceKlass::_java_fields_count")
	l.rowSize, l.flags = short("field_slots"), short("access_flags_offset")
	l.name, l.signature = short("name_index_offset"), short("signature_index_offset")
	l.low, l.high = short("low_packed_offset"), short("high_packed_offset")
	l.tagBits = mem.Address(q.Constant("FIELDINFO_TAG_SIZE"))
	return l
}

// Fields steps through the fields that a class declares, and then through its superclasses'.
type Fields struct {
	Owner  Klass // the class that declares the current field
	Offset Offset
	Static bool

	next            Klass
	isOwn           bool // it stops before the superclass
	at              mem.Address
	left            uint32
	name, signature uint32
}

// Fields returns the fields of a class that is not an array. Call Next to reach the first.
//
//go:nosplit
func (k Klass) Fields() Fields { return Fields{next: k} }

// OwnFields is Fields without the superclasses'.
//
//go:nosplit
func (k Klass) OwnFields() Fields { return Fields{next: k, isOwn: true} }

// Next moves to the next field, and reports whether there is one.
//
//go:nosplit
func (f *Fields) Next() bool {
	const accessStatic = 0x8
	l := &layout.fields
	for f.left == 0 {
		if f.next == 0 {
			return false
		}
		if f.Owner, f.next = f.next, f.next.Super(); f.isOwn {
			f.next = 0
		}
		f.at = f.Owner.at(l.list).Word() + l.data
		if l.stream {
			f.left = f.integer()
			f.integer() // the number of injected fields, which come last and have no names here
		} else {
			f.left = uint32(f.Owner.at(l.count).U16())
		}
	}
	f.left--
	if !l.stream {
		f.name, f.signature = uint32((f.at + l.name).U16()), uint32((f.at + l.signature).U16())
		f.Offset = (Offset((f.at+l.high).U16())<<16 | Offset((f.at + l.low).U16())) >> (l.tagBits & 7)
		f.Static = (f.at+l.flags).U16()&accessStatic != 0
		f.at += l.rowSize
		return true
	}
	f.name, f.signature, f.Offset = f.integer(), f.integer(), Offset(f.integer())
	f.Static = f.integer()&accessStatic != 0
	flags := f.integer()
	for i := range l.optional {
		if flags&l.optional[i] != 0 {
			f.integer()
		}
	}
	return true
}

// integer decodes UNSIGNED5: up to five digits of base 64, each stored plus one, of which all but
// the last are 191 or more.
//
//go:nosplit
func (f *Fields) integer() (sum uint32) {
	for shift := uint(0); ; shift += 6 {
		digit := uint32(f.at.U8()) - 1
		f.at++
		sum += digit << shift
		if digit < 191 || shift == 24 {
			return sum
		}
	}
}

// Name returns the field's name.
//
//go:nosplit
func (f *Fields) Name() string { return f.NameConstant().Text() }

// NameConstant returns where the field's name is, without reading it.
//
//go:nosplit
func (f *Fields) NameConstant() Constant { return f.Owner.ConstantPool().at(f.name) }

// Signature returns the field's type descriptor, such as "Ljava/util/Map;".
//
//go:nosplit
func (f *Fields) Signature() string { return f.Owner.ConstantPool().Text(f.signature) }

// IsReference reports whether the field's type is a class or an array.
//
//go:nosplit
func (f *Fields) IsReference() bool { return len(f.Signature()) > 1 }

// Field returns the offset of an instance field, declared or inherited, or 0 if there is none.
//
//go:nosplit
func (k Klass) Field(name string) Offset {
	fields := k.Fields()
	for fields.Next() {
		if !fields.Static && mem.Equal(fields.Name(), name) {
			return fields.Offset
		}
	}
	return 0
}
