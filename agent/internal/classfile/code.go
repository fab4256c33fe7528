package classfile

import (
	"errors"
	"math"
	"slices"
)

// The opcodes in use.
const (
	AConstNull    = 0x01
	LConst1       = 0x0A
	SIPush        = 0x11
	LdcW          = 0x13
	Ldc2W         = 0x14
	ILoad0        = 0x1A
	Pop2          = 0x58
	IAdd          = 0x60
	LAdd          = 0x61
	IShl          = 0x78
	IAnd          = 0x7E
	I2L           = 0x85
	L2I           = 0x88
	Return        = 0xB1
	GetStatic     = 0xB2
	PutStatic     = 0xB3
	InvokeVirtual = 0xB6
	InvokeStatic  = 0xB8
)

// prologueSize is a multiple of four, so that the tables of switch instructions stay aligned.
// Branches are relative, so no instruction changes.
const prologueSize = 8

// code is a Code attribute.
type code struct {
	maxStack, maxLocals int
	instructions        []byte
	handlers            []handler
	attributes          []attribute
}

type handler struct{ start, end, target, catches int }

func readCode(a *attribute) (code, error) {
	if a == nil {
		return code{}, errMalformed
	}
	in := &reader{data: a.content}
	body := code{maxStack: in.u2(), maxLocals: in.u2(), instructions: in.take(in.u4())}
	body.handlers = readList(in, func(in *reader) handler { return handler{in.u2(), in.u2(), in.u2(), in.u2()} })
	body.attributes = readList(in, readAttribute)
	if !in.complete() {
		return code{}, errMalformed
	}
	return body, nil
}

func (body *code) bytes() []byte {
	out := appendSized(appendU2(nil, body.maxStack, body.maxLocals), body.instructions)
	out = appendU2(out, len(body.handlers))
	for _, h := range body.handlers {
		out = appendU2(out, h.start, h.end, h.target, h.catches)
	}
	return appendAttributes(out, body.attributes)
}

// IsEmpty reports whether a method only returns.
func (c *Class) IsEmpty(m *Member) bool {
	body, err := readCode(c.find(m, "Code"))
	return err == nil && slices.Equal(body.instructions, []byte{Return})
}

// CallAtEntry makes a method begin with a call of class.name(int), which is static and void.
// A method that already begins with such a call is left as it is.
func (c *Class) CallAtEntry(m *Member, class, name string, argument int16) error {
	original := c.find(m, "Code")
	body, err := readCode(original)
	switch {
	case err != nil:
		return err
	case c.beginsWithCall(body.instructions, class):
		return nil
	case len(body.instructions)+prologueSize > math.MaxUint16:
		return errors.New("it has no room for more bytecodes")
	}
	if body.attributes, err = c.moveAttributes(body.attributes); err != nil {
		return err
	}
	for i, h := range body.handlers {
		body.handlers[i] = handler{h.start + prologueSize, h.end + prologueSize, h.target + prologueSize, h.catches}
	}
	prologue := make([]byte, prologueSize) // 0 is nop
	copy(prologue, slices.Concat(Instruction(SIPush, int(argument)), Instruction(InvokeStatic, c.Method(class, name, "(I)V"))))
	body.instructions = slices.Concat(prologue, body.instructions)
	body.maxStack = max(body.maxStack, 1)
	original.content = body.bytes()
	return nil
}

func (c *Class) beginsWithCall(instructions []byte, class string) bool {
	in := reader{data: instructions}
	pushes, _, calls, method := in.u1() == SIPush, in.u2(), in.u1() == InvokeStatic, in.u2()
	return pushes && calls && c.className(c.follow(method, methodTag)) == class
}

// movers rewrite the attributes of code that hold offsets. HotSpot reads no others, so those are dropped.
var movers = map[string]func(in *reader, out []byte, index int) []byte{
	"LineNumberTable":        moveLine,
	"LocalVariableTable":     moveVariable,
	"LocalVariableTypeTable": moveVariable,
	"StackMapTable":          moveFrame,
}

func (c *Class) moveAttributes(attributes []attribute) (moved []attribute, err error) {
	for _, a := range attributes {
		move := movers[c.text(a.name)]
		if move == nil {
			continue
		}
		in := &reader{data: a.content}
		count := in.u2()
		out := appendU2(nil, count)
		for i := 0; i < count && !in.failed; i++ {
			out = move(in, out, i)
		}
		if !in.complete() {
			return nil, errMalformed
		}
		moved = append(moved, attribute{a.name, out})
	}
	return moved, nil
}

// moveStart keeps the prologue within the first line, and within the scope of the parameters.
func moveStart(offset int) int {
	if offset == 0 {
		return 0
	}
	return offset + prologueSize
}

func moveLine(in *reader, out []byte, _ int) []byte {
	return appendU2(out, moveStart(in.u2()), in.u2())
}

func moveVariable(in *reader, out []byte, _ int) []byte {
	start, length := in.u2(), in.u2()
	end := start + length + prologueSize
	return append(appendU2(out, moveStart(start), end-moveStart(start)), in.take(6)...)
}

// The types of stack map frame. The first two are ranges, which have the offset in the type.
const (
	sameFrame            = 0
	oneItemFrame         = 64
	firstReservedFrame   = 128
	oneItemFrameExtended = 247
	sameFrameExtended    = 251
	fullFrame            = 255
)

// moveFrame writes each frame in its extended form. Only the first offset is not relative to another.
func moveFrame(in *reader, out []byte, index int) []byte {
	typ, offset := in.u1(), 0
	switch {
	case typ < oneItemFrame:
		typ, offset = sameFrameExtended, typ-sameFrame
	case typ < firstReservedFrame:
		typ, offset = oneItemFrameExtended, typ-oneItemFrame
	case typ < oneItemFrameExtended:
		in.failed = true
	default:
		offset = in.u2()
	}
	if index == 0 {
		offset += prologueSize
	}
	out = appendU2(append(out, byte(typ)), offset)
	switch {
	case typ == oneItemFrameExtended:
		out = moveTypes(in, out, 1)
	case typ == fullFrame:
		for range 2 { // the locals, then the stack
			count := in.u2()
			out = moveTypes(in, appendU2(out, count), count)
		}
	case typ > sameFrameExtended:
		out = moveTypes(in, out, typ-sameFrameExtended)
	}
	return out
}

func moveTypes(in *reader, out []byte, count int) []byte {
	const object, uninitialized = 7, 8
	for ; count > 0 && !in.failed; count-- {
		tag := in.u1()
		out = append(out, byte(tag))
		switch tag {
		case object:
			out = appendU2(out, in.u2())
		case uninitialized: // the offset of its new instruction
			out = appendU2(out, in.u2()+prologueSize)
		}
	}
	return out
}
