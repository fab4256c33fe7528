package hprof

import (
	"encoding/binary"

	"github.com/heaptap/heaptap/graph"
)

// object is the head of an instance or array.
type object struct {
	tag    byte
	id     id
	class  id     // for a primitive array, the basicType of its elements
	length uint32 // of an array
	fields []byte // of an instance; they last until the cursor is used again
	end    int64  // the offset of the next sub-record
}

// nextObject reads the next sub-record if it is an object's, and then stands at an array's elements.
// It leaves any other sub-record alone, with its tag in o.tag.
func (c *cursor) nextObject(o *object) bool {
	ids := c.idSize
	size := 1 + ids + 4 + ids + 4
	if !c.has(size) {
		if !c.has(1) {
			c.fail(errCut)
			return false
		}
		if c.buffer[c.at] == tagPrimitiveArray {
			size -= ids - 1
		}
	}
	head := c.buffer[c.at:]
	if o.tag = head[0]; o.tag < tagInstance || o.tag > tagPrimitiveArray {
		return false
	}
	if len(head) < size {
		c.fail(errCut)
		return false
	}
	o.id = c.idAt(head[1:])
	head = head[1+ids+4:]
	switch o.tag {
	case tagInstance:
		o.class, o.length = c.idAt(head), 0
		c.at += size
		o.fields = c.take(int64(binary.BigEndian.Uint32(head[ids:])))
		o.end = c.offset()
	case tagObjectArray:
		o.length, o.class = binary.BigEndian.Uint32(head), c.idAt(head[4:])
		c.at += size
		o.end = c.offset() + int64(o.length)*int64(ids)
	default:
		o.length, o.class = binary.BigEndian.Uint32(head), id(head[4])
		c.at += 1 + ids + 4 + 4 + 1
		elementSize := basicType(o.class).size(0)
		if elementSize == 0 {
			c.fail(errDamaged)
		}
		o.end = c.offset() + int64(o.length)*int64(elementSize)
	}
	return c.err == nil
}

// classDump is a class as the dump has it.
type classDump struct {
	id, super, loader id
	others            [4]id // its signers, its protection domain, and two that are reserved
	statics, fields   []field
}

type field struct {
	name   id
	kind   basicType
	target id // of a static reference
}

func (c *cursor) classDump() *classDump {
	class := &classDump{id: c.id()}
	c.uint32()
	class.super, class.loader = c.id(), c.id()
	for i := range class.others {
		class.others[i] = c.id()
	}
	c.uint32() // the size of the fields in the dump, which is not an instance's
	for constants := c.number(2); constants > 0 && c.err == nil; constants-- {
		c.number(2)
		c.value(c.basicType())
	}
	for statics := c.number(2); statics > 0 && c.err == nil; statics-- {
		static := field{name: c.id(), kind: c.basicType()}
		static.target = c.value(static.kind)
		class.statics = append(class.statics, static)
	}
	for fields := c.number(2); fields > 0 && c.err == nil; fields-- {
		class.fields = append(class.fields, field{name: c.id(), kind: c.basicType()})
	}
	return class
}

func (c *cursor) basicType() basicType {
	kind := basicType(c.number(1))
	if kind.size(c.idSize) == 0 {
		c.fail(errDamaged)
	}
	return kind
}

// value passes over a value, and returns it if it is a reference.
func (c *cursor) value(kind basicType) id {
	if value := c.number(kind.size(c.idSize)); kind == objectType {
		return id(value)
	}
	return 0
}

// root is a root as the dump has it.
type root struct {
	tag    byte
	object id
	thread uint32 // its serial number
	frame  uint32 // its depth, or -1; for a thread object, the serial number of its stack trace
}

// rootTags says what each root is, and what follows the id of its object.
var rootTags = map[byte]struct {
	kind                graph.RootKind
	detail              string
	hasThread, hasFrame bool
}{
	tagUnknownRoot:  {kind: graph.VMRoot},
	tagJNIGlobal:    {kind: graph.JNIRoot},
	tagJNILocal:     {kind: graph.LocalRoot, hasThread: true, hasFrame: true},
	tagJavaFrame:    {kind: graph.LocalRoot, hasThread: true, hasFrame: true},
	tagNativeStack:  {kind: graph.LocalRoot, hasThread: true},
	tagStickyClass:  {kind: graph.ClassRoot},
	tagThreadBlock:  {kind: graph.LocalRoot, hasThread: true},
	tagMonitorUsed:  {kind: graph.VMRoot, detail: "monitor"},
	tagThreadObject: {kind: graph.ThreadRoot, hasThread: true, hasFrame: true},
}

const noFrame = 1<<32 - 1

func (c *cursor) root(tag byte) root {
	shape, known := rootTags[tag]
	if !known {
		c.fail(errDamaged)
		return root{}
	}
	r := root{tag: tag, object: c.id(), frame: noFrame}
	if tag == tagJNIGlobal {
		c.id() // of the reference itself
	}
	if shape.hasThread {
		r.thread = c.uint32()
	}
	if shape.hasFrame {
		r.frame = c.uint32()
	}
	return r
}

// objects visits the objects of a part that has been scanned.
func (c *cursor) objects(p *part, visit func(*object) error) error {
	var o object
	c.seek(p.start)
	for c.err = nil; c.offset() < p.end && c.err == nil; {
		if c.nextObject(&o) {
			if err := visit(&o); err != nil {
				return err
			}
			c.seek(o.end)
			continue
		}
		switch tag := byte(c.number(1)); tag {
		case tagHeapSegment:
			c.take(recordHeadSize - 1)
		case tagClass:
			c.classDump()
		default:
			c.root(tag)
		}
	}
	if c.err == errCut && c.offset() > p.start && o.end == p.end { //nolint:errorlint // it is never wrapped
		return nil // inside the part's last array
	}
	return c.err
}
