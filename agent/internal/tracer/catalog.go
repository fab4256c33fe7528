package tracer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// catalogDecoder turns the catalog stream into a graph's catalog.
type catalogDecoder struct {
	graph.Catalog
	rest []byte
	bad  bool

	layouts []classLayout // by class
	methods map[uint64]graph.Frame
	group   rootGroup
	detail  string
	stack   stackRoots
}

// classLayout is where a class has its references, until its superclasses are known too.
type classLayout struct {
	slots    []uint64
	declared map[uint64]graph.FieldID // instance fields, by offset
}

func decodeCatalog(stream []byte) (graph.Catalog, error) {
	d := catalogDecoder{rest: stream, layouts: make([]classLayout, 1), methods: map[uint64]graph.Frame{}}
	d.Alignment, d.ReferenceSize = uint32(jvm.alignment), uint32(jvm.references.size)
	d.Classes, d.Fields = make([]graph.Class, 1), make([]graph.Field, 1)
	for len(d.rest) > 0 && !d.bad {
		d.record(d.number(), d.number(), d.number())
	}
	if d.bad {
		return graph.Catalog{}, errors.New("the tracer's list of classes and roots is malformed; please report this")
	}
	for id := range d.Classes {
		d.nameSlots(graph.ClassID(id))
	}
	return d.Catalog, nil
}

func (d *catalogDecoder) record(tag, first, second uint64) {
	object := graph.Handle{Address: graph.Address(first)}
	switch tag {
	case classRecord:
		d.class(graph.ClassID(first), kind(second))
	case groupRecord:
		d.group, d.detail = rootGroup(first), string(d.bytes())
	case rootRecord:
		d.Roots = append(d.Roots, d.root(object, second != 0))
	case threadRecord:
		d.Threads = append(d.Threads, graph.Thread{Handle: object, Name: d.javaString()})
		d.stack = stackRoots{base: second, listed: map[graph.Address]int{object.Address: 0}}
		if first != 0 {
			d.Roots = append(d.Roots, graph.Root{Handle: object, Kind: graph.ThreadRoot, Thread: len(d.Threads)})
		}
	case methodRecord:
		d.methods[first] = graph.Frame{Class: javaname.Source(string(d.bytes())), Method: d.name(), File: d.name()}
	case frameRecord:
		frame, thread := d.methods[first], &d.Threads[len(d.Threads)-1]
		frame.Line = int(d.number())
		thread.Frames, d.stack.pointers = append(thread.Frames, frame), append(d.stack.pointers, second)
	case stackSlotRecord:
		if frame, isNew := d.stack.place(object.Address, second); isNew {
			d.Roots = append(d.Roots, graph.Root{Handle: object, Kind: graph.LocalRoot, Thread: len(d.Threads), Frame: frame})
		}
	default:
		d.bad = true
	}
}

func (d *catalogDecoder) root(object graph.Handle, isMirror bool) graph.Root {
	switch {
	case d.group == jniRoots:
		return graph.Root{Handle: object, Kind: graph.JNIRoot}
	case d.group == loaderRoots && isMirror:
		return graph.Root{Handle: object, Kind: graph.ClassRoot}
	case d.group == loaderRoots:
		return graph.Root{Handle: object, Kind: graph.VMRoot, Detail: "bootstrap loader"}
	}
	return graph.Root{Handle: object, Kind: graph.VMRoot, Detail: d.detail}
}

// stackRoots gives each reference of one thread to a frame.
type stackRoots struct {
	base     uint64
	pointers []uint64              // each frame's stack pointer, innermost first, so they rise
	listed   map[graph.Address]int // the last frame that has each object
}

// place returns a reference's frame, counted from 1, and whether that is news. A local variable has no
// slot. Any other reference counts only if it is in no variable, and its slot's address tells the frame.
func (s *stackRoots) place(object graph.Address, slot uint64) (frame int, isNew bool) {
	last, listed := s.listed[object]
	frame = len(s.pointers)
	if listed && (slot != 0 || last == frame) {
		return 0, false
	}
	if slot != 0 {
		frame, _ = slices.BinarySearchFunc(s.pointers, slot, func(pointer, slot uint64) int { return cmp.Or(cmp.Compare(pointer, slot), -1) })
		if slot >= s.base {
			frame = 0
		}
	}
	s.listed[object] = frame
	return frame, true
}

func (d *catalogDecoder) class(super graph.ClassID, k kind) {
	if k == unloaded {
		d.Classes, d.layouts = append(d.Classes, graph.Class{Name: "(not loaded)"}), append(d.layouts, classLayout{})
		return
	}
	id, shape := graph.ClassID(len(d.Classes)), oop.Shape(d.number())
	c := graph.Class{Super: super, HasTail: k == objectArray || k >= firstSpecial}
	c.Mirror.Address, c.Loader.Address = graph.Address(d.number()), graph.Address(d.number())
	c.Name, c.Module = javaname.Source(string(d.bytes())), d.javaString()
	if version := d.javaString(); version != "" && c.Module != "" {
		c.Module += "@" + version
	}
	switch {
	case shape.IsArray():
		c.Size, c.ElementSize = uint32(shape.HeaderSize()), 1<<shape.ElementShift()
	case k == mirror || k == stackChunk:
		c.ElementSize = mem.WordSize
	default:
		c.Size = uint32(shape) &^ (mem.WordSize - 1) // the low bits are flags
	}

	layout := classLayout{slots: make([]uint64, min(d.number(), maxSlots))}
	for i := range layout.slots {
		layout.slots[i] = d.number()
	}
	firstStatic, staticCount := d.number(), min(d.number(), maxSlots)
	var statics map[uint64]graph.FieldID
	layout.declared, statics = d.fields(id)
	for i := range staticCount {
		c.Statics = append(c.Statics, statics[firstStatic+i*uint64(d.ReferenceSize)])
	}
	d.Classes, d.layouts = append(d.Classes, c), append(d.layouts, layout)
}

// fields adds a class's own fields, and returns those that hold references by their offsets.
func (d *catalogDecoder) fields(class graph.ClassID) (instance, static map[uint64]graph.FieldID) {
	instance, static = map[uint64]graph.FieldID{}, map[uint64]graph.FieldID{}
	for letter := d.number(); letter != 0; letter = d.number() {
		field := graph.Field{Class: class, Type: byte(letter), Static: d.number() != 0}
		offset := d.number()
		field.Name = d.name()
		if letter == 'L' || letter == '[' {
			field.Type = 'L'
			byOffset := instance
			if field.Static {
				byOffset = static
			}
			byOffset[offset] = graph.FieldID(len(d.Fields))
		}
		d.Fields = append(d.Fields, field)
	}
	return instance, static
}

// nameSlots finds the field of each slot, in the class or a superclass.
func (d *catalogDecoder) nameSlots(id graph.ClassID) {
	for _, offset := range d.layouts[id].slots {
		d.Classes[id].Slots = append(d.Classes[id].Slots, d.fieldAt(id, offset))
	}
}

// fieldAt makes up a field for a slot that HotSpot has injected, in the first class that has it.
func (d *catalogDecoder) fieldAt(id graph.ClassID, offset uint64) graph.FieldID {
	for class := id; class != 0; class = d.Classes[class].Super {
		if field, ok := d.layouts[class].declared[offset]; ok {
			return field
		}
	}
	for slices.Contains(d.layouts[d.Classes[id].Super].slots, offset) {
		id = d.Classes[id].Super
	}
	field := graph.FieldID(len(d.Fields))
	d.Fields = append(d.Fields, graph.Field{Class: id, Name: fmt.Sprintf("<injected at %d>", offset), Type: 'L'})
	d.layouts[id].declared[offset] = field
	return field
}

func (d *catalogDecoder) number() uint64 {
	value, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.bad = true
		return 0
	}
	d.rest = d.rest[size:]
	return value
}

func (d *catalogDecoder) bytes() []byte {
	size := d.number()
	if size > uint64(len(d.rest)) {
		d.bad = true
		return nil
	}
	text := d.rest[:size]
	d.rest = d.rest[size:]
	return text
}

func (d *catalogDecoder) name() string { return javaname.DecodeModifiedUTF8(string(d.bytes())) }

func (d *catalogDecoder) javaString() string {
	encoding, data := d.number(), d.bytes()
	var units []uint16
	for i := 0; i < len(data); i++ {
		unit := uint16(data[i])
		if encoding == utf16LittleEndian && i+1 < len(data) {
			i++
			unit |= uint16(data[i]) << 8
		}
		units = append(units, unit)
	}
	return string(utf16.Decode(units))
}
