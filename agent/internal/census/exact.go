package census

import (
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// With refs=exact every reference is counted, so this path does the least that it can. Its edges
// end at a class's Key, not its index, which spares a lookup; finish translates them.

// byKey in place of a class's index says that an edge's detail is the class's Key.
const byKey = MaxClasses - 1

// countFields counts the references in every field of an instance.
//
//go:nosplit
func (w *worker) countFields(o oop.Object, c *class) {
	c.markHolder()
	from := originOf(c, snapshot.InstanceField, 0) | byKey
	for i := range c.spans.Count {
		w.countSpan(o, c.spans.At(i), from, true)
	}
	if c.referent != 0 {
		w.countSpan(o, oop.Span{Start: oop.Offset(c.referent), Count: 1}, originOf(c, c.strength, 0)|byKey, true)
	}
}

// countSpan counts a run of fields, each by its offset, or of array elements, all together.
//
//go:nosplit
func (w *worker) countSpan(o oop.Object, span oop.Span, from origin, areFields bool) {
	if w.edges.size == 0 && !makeRoomIndirect(&w.edges) {
		return
	}
	for i := range span.Count {
		offset := span.At(i)
		target, ok := o.CompressedReference(offset)
		if !ok {
			target = o.Reference(offset)
		}
		if target == 0 {
			continue
		}
		class := target.Key()
		key := edgeKey{from, detail(class)}
		if areFields {
			key.ends |= origin(offset) << (2 * indexBits)
		}
		shape := class.Klass().Shape()
		size := shape.FixedSize()
		if size == 0 {
			size = target.SizeAs(shape)
		}
		e := w.edges.at(w.edges.home(key))
		if e.ends != key.ends || e.detail != key.detail {
			if w.edges.isFull() && !makeRoomIndirect(&w.edges) {
				return
			}
			e = w.edges.entry(key)
		}
		e.count++
		e.bytes += float64(int64(size))
	}
}

// resolve gives an edge that ends at a Key its class's index. It fails for a class that the pass
// did not show to be alive.
//
//go:nosplit
func (e *edge) resolve() bool {
	if e.ends%MaxClasses != byKey {
		return true
	}
	entry, _, found := find(classes.current(), oop.Key(e.detail))
	e.ends, e.detail = e.ends&^byKey|origin(entry.Index()), 0
	return found
}
