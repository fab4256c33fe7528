package census

import (
	"slices"
	"strings"
	"unique"

	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

// Decoder makes snapshots from the messages that passes leave. It never follows a Klass pointer.
// A class's name comes only once, so one Decoder must see every message since the last Release.
type Decoder struct {
	// GaveUpReferences is set once a pass has found more than MaxEdges.
	GaveUpReferences bool
	// Arrays is the sums over the large arrays of the pass that was decoded last.
	Arrays heapspace.Arrays

	classes []decodedClass // by index
	edges   []edge
	objects rise
	// bytesWhenRead is the live bytes of the last pass that read references.
	bytesWhenRead uint64
}

type decodedClass struct {
	*snapshot.Class // nil if the index is not in use
	fields          []decodedField
	pass            uint64  // the last that it was alive in
	scale           float64 // of its samples
	growth          rise
	isPartlyRead    bool
}

type decodedField struct {
	offset uint32
	*snapshot.Field
}

// IsFiller reports whether a class is one that HotSpot fills dead space with.
func IsFiller(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "L"), "jdk.internal.vm.Filler")
}

// IsJDKLoader reports whether loaders of this class, or with "" the bootstrap loader, define the JDK's classes.
func IsJDKLoader(class string) bool {
	return class == "" || class == "jdk.internal.loader.ClassLoaders$PlatformClassLoader" || class == "sun.misc.Launcher$ExtClassLoader"
}

// Decode fills in the classes, references and holdings of a pass, reusing the slices of s. It
// returns false if that pass left no message. Messages of earlier passes are passed over.
func (d *Decoder) Decode(pass uint64, s *snapshot.Snapshot) bool {
	for {
		var oldest *message
		for i := range outbox.messages {
			m := &outbox.messages[i]
			if n := m.pass.Load(); n != 0 && n <= pass && (oldest == nil || n < oldest.pass.Load()) {
				oldest = m
			}
		}
		if oldest == nil {
			return false
		}
		number := oldest.pass.Load()
		d.decode(oldest, s)
		outbox.waiting.Add(-int64(oldest.length))
		// The first is kept, so that a pause does not have to fault its pages in again.
		if oldest != &outbox.messages[0] {
			oldest.buffer.free()
		}
		oldest.pass.Store(0)
		if number == pass {
			return true
		}
	}
}

// cursor reads a message.
type cursor struct {
	at, end mem.Address
}

func (c *cursor) take(size mem.Address) mem.Address {
	c.at += size
	return c.at - size
}

func next[T any](c *cursor) *T { return mem.At[T](c.take(mem.SizeOf[T]())) }

func (c *cursor) word() uint64 { return *next[uint64](c) }

func (c *cursor) text() string {
	length := c.word()
	return strings.Clone(c.take(padded(mem.Address(length))).Text(int(length)))
}

// className returns a name that many classes and fields share, such as a loader's or an owner's.
func (c *cursor) className() string {
	if name := c.text(); name != "" {
		return unique.Make(javaname.Source(name)).Value()
	}
	return ""
}

func (d *Decoder) decode(m *message, s *snapshot.Snapshot) {
	c := &cursor{m.buffer.base, m.buffer.base + m.length}
	pass := m.pass.Load()
	s.Refs, s.Classes, d.Arrays = m.refs, s.Classes[:0], m.arrays
	if m.tooManyEdges {
		s.Refs, d.GaveUpReferences = snapshot.RefsOff, true
	}
	var objects, bytes uint64
	for row := next[classRow](c); row.flags&endOfClasses == 0; row = next[classRow](c) {
		if row.flags&fieldsFollow != 0 {
			d.decodeFields(c)
			continue
		}
		if missing := int(row.index) + 1 - len(d.classes); missing > 0 {
			d.classes = append(d.classes, make([]decodedClass, missing)...)
		}
		class := &d.classes[row.index]
		if row.flags&withName != 0 {
			*class = decodedClass{Class: c.class()}
		}
		class.pass, class.scale, class.isPartlyRead = pass, row.scale, row.flags&partlyRead != 0
		objects, bytes = objects+row.objects, bytes+row.bytes
		if d.beginsToGrow(class, row) {
			schedule.restart()
		}
		if row.objects > 0 && class.Class != nil {
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: class.Class, Objects: row.objects, Bytes: row.bytes})
		}
	}
	for i := range d.classes {
		if d.classes[i].pass != pass {
			d.classes[i] = decodedClass{}
		}
	}
	d.noteObjects(objects)
	d.noteBytes(bytes, m.refs)
	d.edges = slices.Grow(d.edges[:0], int((c.end-c.at)/mem.SizeOf[edge]()))
	for c.at < c.end {
		d.edges = append(d.edges, *next[edge](c))
	}
	d.decodeEdges(s)
}

func (c *cursor) class() *snapshot.Class {
	class := &snapshot.Class{Name: javaname.Source(c.text()), Loader: c.className(), LoaderID: c.word(), Module: c.module()}
	if class.JDK = IsJDKLoader(class.Loader); class.JDK && IsFiller(class.Name) {
		return nil
	}
	return class
}

func (c *cursor) module() string {
	name, version := c.text(), c.text()
	if name != "" && version != "" {
		name += "@" + version
	}
	// Strings are bytes here unless compact strings are off, when ASCII has a zero after each letter.
	return unique.Make(strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", ""), "?")).Value()
}

func (d *Decoder) decodeFields(c *cursor) {
	var inherited snapshot.Field
	for row := fieldRow(c.word()); row != 0; row = fieldRow(c.word()) {
		if row&newOwner != 0 {
			inherited.Owner, inherited.JDK = c.className(), IsJDKLoader(c.className())
		}
		class, field := &d.classes[row>>fieldClassShift], inherited
		if row&isInherited == 0 && class.Class != nil {
			field.Owner, field.JDK = class.Name, class.JDK
		}
		field.Name, field.Kind = javaname.DecodeModifiedUTF8(c.text()), snapshot.InstanceField
		if row&isStatic != 0 {
			field.Kind = snapshot.StaticField
		}
		class.fields = append(class.fields, decodedField{uint32(row), &field})
	}
}
