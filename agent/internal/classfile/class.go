// Package classfile writes small Java classes, and puts a call at the start of a method of any class.
// It follows chapter 4 of the JVM specification. Names are in modified UTF-8.
package classfile

import (
	"errors"
	"math"
	"slices"
)

// The access flags in use.
const (
	Public    = 0x1
	Private   = 0x2
	Static    = 0x8
	Final     = 0x10
	Bridge    = 0x40
	Native    = 0x100
	Abstract  = 0x400
	superFlag = 0x20
)

const magic = "\xCA\xFE\xBA\xBE"

var errMalformed = errors.New("its class file is malformed")

// Class is a class file.
type Class struct {
	Pool
	Name    string
	Methods []*Member

	version    []byte
	identity   []byte // the flags, this class, its superclass and its interfaces
	fields     []*Member
	attributes []attribute
}

// Member is a field or a method.
type Member struct {
	Flags            int
	Name, Descriptor string

	nameIndex, descriptorIndex int
	attributes                 []attribute
}

// New returns a final class of Java 8 with no members.
func New(flags int, name string) *Class {
	const java8 = 52
	c := &Class{Name: name, version: appendU2(nil, 0, java8)}
	c.identity = appendU2(nil, flags|Final|superFlag, c.Class(name), c.Class("java/lang/Object"), 0)
	return c
}

// Parse reads a class file, and keeps the data.
func Parse(data []byte) (*Class, error) {
	in := &reader{data: data}
	if string(in.take(len(magic))) != magic {
		return nil, errMalformed
	}
	c := &Class{version: in.take(4), Pool: readPool(in)}
	start := in.at
	in.u2() // the flags
	c.Name = c.className(in.u2())
	in.u2()              // the superclass
	in.take(2 * in.u2()) // the interfaces
	c.identity = data[start:in.at]
	c.fields = readList(in, c.readMember)
	c.Methods = readList(in, c.readMember)
	c.attributes = readList(in, readAttribute)
	if in.failed {
		return nil, errMalformed
	}
	return c, nil
}

func (c *Class) readMember(in *reader) *Member {
	m := &Member{Flags: in.u2(), nameIndex: in.u2(), descriptorIndex: in.u2(), attributes: readList(in, readAttribute)}
	m.Name, m.Descriptor = c.text(m.nameIndex), c.text(m.descriptorIndex)
	return m
}

// Bytes returns the class file.
func (c *Class) Bytes() ([]byte, error) {
	if c.count() > math.MaxUint16 {
		return nil, errors.New("its class has no room for more constants")
	}
	out := c.appendTo(append([]byte(magic), c.version...))
	out = append(out, c.identity...)
	for _, members := range [][]*Member{c.fields, c.Methods} {
		out = appendU2(out, len(members))
		for _, m := range members {
			out = appendAttributes(appendU2(out, m.Flags, m.nameIndex, m.descriptorIndex), m.attributes)
		}
	}
	return appendAttributes(out, c.attributes), nil
}

func (c *Class) newMember(flags int, name, descriptor string) *Member {
	return &Member{Flags: flags, Name: name, Descriptor: descriptor, nameIndex: c.addText(name), descriptorIndex: c.addText(descriptor)}
}

// AddField declares a field, and returns a reference to it.
func (c *Class) AddField(flags int, name, descriptor string) int {
	c.fields = append(c.fields, c.newMember(flags, name, descriptor))
	return c.Field(c.Name, name, descriptor)
}

// AddMethod declares a method. Its instructions must not branch, and may use 8 words of stack and
// of locals. A native method has none.
func (c *Class) AddMethod(flags int, name, descriptor string, instructions ...[]byte) {
	const words = 8
	m := c.newMember(flags, name, descriptor)
	if len(instructions) > 0 {
		body := code{maxStack: words, maxLocals: words, instructions: slices.Concat(instructions...)}
		m.attributes = []attribute{{c.addText("Code"), body.bytes()}}
	}
	c.Methods = append(c.Methods, m)
}

// Instruction is an opcode with operands of two bytes each.
func Instruction(opcode byte, operands ...int) []byte { return appendU2([]byte{opcode}, operands...) }

// find returns nil if a member has no such attribute.
func (c *Class) find(m *Member, name string) *attribute {
	for i, a := range m.attributes {
		if c.text(a.name) == name {
			return &m.attributes[i]
		}
	}
	return nil
}

// Annotations returns the descriptors of a member's run-time annotations.
func (c *Class) Annotations(m *Member) []string {
	a := c.find(m, "RuntimeVisibleAnnotations")
	if a == nil {
		return nil
	}
	return readList(&reader{data: a.content}, func(in *reader) string { return c.text(readAnnotation(in, 0)) })
}

// readAnnotation returns the index of its type.
func readAnnotation(in *reader, depth int) int {
	typ := in.u2()
	for pairs := in.u2(); pairs > 0 && !in.failed; pairs-- {
		in.u2() // the element's name
		skipElementValue(in, depth)
	}
	return typ
}

func skipElementValue(in *reader, depth int) {
	const maxDepth = 100
	in.failed = in.failed || depth > maxDepth
	switch in.u1() {
	case 'e':
		in.take(4)
	case '@':
		readAnnotation(in, depth+1)
	case '[':
		for count := in.u2(); count > 0 && !in.failed; count-- {
			skipElementValue(in, depth+1)
		}
	default:
		in.take(2)
	}
}
