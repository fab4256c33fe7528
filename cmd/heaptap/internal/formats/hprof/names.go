package hprof

import (
	"encoding/binary"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// names is what the records before the heap dump say.
type names struct {
	// A JVM dumps every symbol that it has, so they are kept flat: each is its length and its bytes.
	text    []byte
	symbols idTable[uint32] // id -> index in text

	classNames   map[id]id     // class -> symbol
	classSerials map[uint32]id // serial number -> symbol
	frames       map[id]frame
	traces       map[uint32][]id // serial number -> frames
}

type frame struct {
	method, file id
	class        uint32
	line         int32
}

const (
	maxSymbol = 1<<16 - 1 // as in a class file
	maxText   = 1 << 30   // thirty times what the largest applications have
)

func newNames() *names {
	n := &names{text: make([]byte, 2), classNames: map[id]id{}, classSerials: map[uint32]id{}, frames: map[id]frame{}, traces: map[uint32][]id{}}
	n.symbols.grow()
	return n
}

// read reads a record's body, if it is of use, and returns about how much memory that takes.
func (n *names) read(c *cursor, tag byte, length int64) (memory int64) {
	const entryBytes, frameBytes = 64, 64
	switch tag {
	case 0: // a crash can leave zeros at the end of a file
		c.fail(errDamaged)
	case tagUTF8:
		symbol, text := c.id(), c.take(min(length-int64(c.idSize), maxSymbol))
		if len(n.text) > maxText {
			c.fail(errDamaged)
		} else if symbol != 0 {
			*n.symbols.add(symbol) = uint32(len(n.text))
			n.text = append(binary.BigEndian.AppendUint16(n.text, uint16(len(text))), text...)
		}
		return entryBytes + int64(len(text))
	case tagLoadClass:
		serial, class, _, name := c.uint32(), c.id(), c.uint32(), c.id()
		n.classSerials[serial], n.classNames[class] = name, name
		return entryBytes
	case tagFrame:
		key, method, _, file := c.id(), c.id(), c.id(), c.id()
		n.frames[key] = frame{method: method, file: file, class: c.uint32(), line: int32(c.uint32())}
		return entryBytes
	case tagTrace:
		serial, _, depth := c.uint32(), c.uint32(), int64(c.uint32())
		var frames []id
		for ids := c.take(min(depth*int64(c.idSize), length-3*4) & -int64(c.idSize)); len(ids) > 0; ids = ids[c.idSize:] {
			frames = append(frames, c.idAt(ids))
		}
		n.traces[serial] = frames
		return entryBytes + frameBytes*int64(len(frames))
	}
	return 0
}

// spellings decodes each symbol once, so that those who use it share one string.
type spellings struct {
	*names
	decode  func(string) string
	decoded map[id]string
}

func (n *names) spell(decode func(string) string) spellings {
	return spellings{n, decode, map[id]string{}}
}

// of returns a symbol, which is empty if the dump lacks it.
func (s spellings) of(symbol id) string {
	text, known := s.decoded[symbol]
	if !known {
		entry := s.text[s.symbols.find(symbol).value:]
		text = s.decode(string(entry[2:][:binary.BigEndian.Uint16(entry)]))
		s.decoded[symbol] = text
	}
	return text
}

// stacks returns a function that gives the frames of a stack trace.
func (n *names) stacks() func(serial uint32) []graph.Frame {
	classes, words := n.spell(javaname.Source), n.spell(javaname.DecodeModifiedUTF8)
	return func(serial uint32) (frames []graph.Frame) {
		for _, key := range n.traces[serial] {
			f := n.frames[key]
			frames = append(frames, graph.Frame{
				Class: classes.of(n.classSerials[f.class]), Method: words.of(f.method), File: words.of(f.file), Line: int(max(f.line, 0)),
			})
		}
		delete(n.traces, serial) // it belongs to one thread
		return frames
	}
}
