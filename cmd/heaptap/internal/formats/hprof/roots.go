package hprof

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"unicode/utf16"

	"github.com/heaptap/heaptap/graph"
)

// addRoots puts the threads and roots in the catalog.
func (d *dump) addRoots(t *classTable) {
	stack, threads := d.names.stacks(), map[uint32]int{} // serial number -> Root.Thread
	for _, p := range d.parts {
		for _, r := range p.roots {
			if r.tag == tagThreadObject {
				t.Threads = append(t.Threads, graph.Thread{Handle: handle(r.object), Frames: stack(r.frame)})
				threads[r.thread] = len(t.Threads)
			}
		}
	}
	sticky := map[id]bool{0: true}
	addSticky := func(object id) {
		if !sticky[object] {
			t.Roots, sticky[object] = append(t.Roots, graph.Root{Handle: handle(object), Kind: graph.ClassRoot}), true
		}
	}
	for _, p := range d.parts {
		for _, r := range p.roots {
			shape := rootTags[r.tag]
			root := graph.Root{Handle: handle(r.object), Kind: shape.kind, Detail: shape.detail}
			if shape.hasThread {
				root.Thread = threads[r.thread]
			}
			if root.Kind == graph.LocalRoot && root.Thread != 0 && uint64(r.frame) < uint64(len(t.Threads[root.Thread-1].Frames)) {
				root.Frame = int(r.frame) + 1
			}
			if root.Kind == graph.ClassRoot {
				addSticky(r.object)
			} else if r.object != 0 {
				t.Roots = append(t.Roots, root)
			}
		}
		p.roots = nil
	}
	// HotSpot lists no array class, and most JDKs write the roots last, where a cut dump loses them.
	for i, c := range t.classes {
		if c.loader == 0 && !isHidden(t.Classes[i].Name) {
			addSticky(c.id)
		}
	}
}

// follow returns the target of an object's field, or 0.
func follow(g *graph.Graph, o graph.Object, declarer, field string) graph.Object {
	if slot := g.Slot(g.ClassOf(o), declarer, field); slot >= 0 {
		return g.Record(o).Slots[slot]
	}
	return 0
}

// threadName returns the String that names a thread, and its array. In early builds of JDK 8 both are the array.
func threadName(g *graph.Graph, thread graph.Object) (text, characters graph.Object) {
	text = follow(g, thread, threadClass, "name")
	return text, cmp.Or(follow(g, text, stringClass, "value"), text)
}

// maxThreadName is in bytes.
const maxThreadName = 4096

// nameThreads reads the threads' names. Only the graph tells which arrays those are, so the parts that have them are read once more.
func (b *builder) nameThreads(g *graph.Graph) error {
	type name struct{ text, characters graph.Object }
	names, wanted, parts := make([]name, len(g.Threads)), map[graph.Object]*[]byte{}, map[int]bool{}
	for i, thread := range g.Threads {
		var n name
		n.text, n.characters = threadName(g, thread.Object)
		if names[i] = n; g.Length(n.characters) == 0 {
			continue
		}
		for _, o := range []graph.Object{n.text, n.characters} {
			if part := b.SegmentOf(o); part < len(b.parts) {
				wanted[o], parts[part] = new([]byte), true
			}
		}
	}
	err := b.eachPart(slices.Sorted(maps.Keys(parts)), func(c *cursor, index int) error {
		return c.objects(b.parts[index], func(o *object) error {
			if o.tag == tagObjectArray || o.tag == tagInstance && o.class != b.classes[b.boot[stringClass]].id {
				return nil
			}
			found := b.Object(o.id.address())
			if content := wanted[found]; content != nil && b.SegmentOf(found) == index {
				if o.tag == tagPrimitiveArray {
					o.fields = c.take(min(o.end-c.offset(), maxThreadName))
				}
				*content = slices.Clone(o.fields)
			}
			return nil
		})
	})
	for i, n := range names {
		if text, characters := wanted[n.text], wanted[n.characters]; text != nil && characters != nil {
			g.Threads[i].Name = b.decodeString(g.ClassOf(n.characters), *text, *characters)
		}
	}
	return err
}

// decodeString takes the fields of a String, and the class and content of its array.
func (t *classTable) decodeString(array graph.ClassID, fields, content []byte) string {
	var order binary.ByteOrder
	switch {
	case array == t.primitives[charType]:
		order = binary.BigEndian
	case t.number(t.boot[stringClass], "coder", fields) != 0:
		order = binary.LittleEndian // the JVM's own order, which a dump does not tell
	}
	var units []uint16
	for i := 0; i < len(content); i++ {
		if order == nil {
			units = append(units, uint16(content[i]))
		} else if i%2 == 1 {
			units = append(units, order.Uint16(content[i-1:]))
		}
	}
	return string(utf16.Decode(units))
}
