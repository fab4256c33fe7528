package tracer

import (
	"math/bits"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// writeBatch is how many objects are found in the bitmap, and prefetched, before they are written.
const writeBatch = 64

// segmentObjects is about how many objects one segment of the file has.
const segmentObjects = 1 << 20

// objectWriter encodes objects into one segment at a time.
type objectWriter struct {
	previous           mem.Address // the last object
	written            uint64      // objects in the segment
	anchors            graph.Anchors
	addresses, records stream
}

// addressOf returns the address that a graph has for an object.
//
//go:nosplit
func addressOf(object mem.Address) graph.Address { return graph.Address(object / mem.WordSize) }

//go:nosplit
func distance(from, to mem.Address) uint64 {
	d := graph.Distance(addressOf(from), addressOf(to))
	if to == 0 {
		d = graph.Null
	}
	return d
}

// nextSegment ends the segment, if there is one, and starts another.
//
//go:nosplit
func (o *objectWriter) nextSegment(t *tracing) {
	o.addresses.flush(t)
	o.records.flush(t)
	t.ring().written.Add(o.written)
	segment := t.segments.Add(1)
	o.addresses.kind, o.addresses.segment = graph.AddressStream, segment
	o.records.kind, o.records.segment = graph.RecordStream, segment
	o.previous, o.written = 0, 0
	clear(o.anchors[:])
}

//go:nosplit
func (o *objectWriter) begin(object mem.Address, c *class) {
	o.addresses.add(distance(o.previous, object))
	o.records.add(uint64(c.id))
	o.previous = object
}

// addSlot adds the target of a slot of the object that was begun.
//
//go:nosplit
func (o *objectWriter) addSlot(c *class, slot uint32, target mem.Address) {
	value := uint64(graph.Null)
	if target != 0 {
		value = o.anchors.Of(graph.ClassID(c.id), slot).Encode(addressOf(o.previous), addressOf(target))
	}
	o.records.add(value)
}

// packIfFull must follow each object. The addresses are never more than the records.
//
//go:nosplit
func (o *objectWriter) packIfFull(t *tracing) {
	if o.records.count >= packAt {
		packIndirect(&o.addresses, t)
		packIndirect(&o.records, t)
	}
}

var writeAllIndirect = runtimefree.Indirect((*worker).writeAll)

// writeAll writes the marked objects of each unit of the heap that no other worker has taken.
//
//go:nosplit
func (w *worker) writeAll(t *tracing) {
	const unitsAtOnce = mem.WordSize
	w.output.nextSegment(t)
	for {
		first := mem.Address(t.nextUnit.Add(unitsAtOnce) - unitsAtOnce)
		if first<<unitShift >= t.marks.size {
			break
		}
		for used := uint64((t.marks.units + first).Word()); used != 0 && !t.hasStopped(); used &= used - 1 {
			writeUnitIndirect(w, t, (first+mem.Address(bits.TrailingZeros64(used)/8))<<unitShift)
			if w.output.written >= segmentObjects {
				w.output.nextSegment(t)
			}
		}
	}
	w.output.nextSegment(t)
}

var writeUnitIndirect = runtimefree.Indirect((*worker).writeUnit)

//go:nosplit
func (w *worker) writeUnit(t *tracing, unit mem.Address) {
	found := mem.Of(&w.found)
	end := found
	for offset := unit; offset < unit+1<<unitShift; offset += bytesPerMarkWord {
		if end = listObjects(end, t.marks.start+offset, uint64(uint32(*t.marks.word(offset)))); end-found >= writeBatch*mem.WordSize {
			w.writeFound(t, (end-found)/mem.WordSize)
			end = found
		}
	}
	w.writeFound(t, (end-found)/mem.WordSize)
}

//go:nosplit
func (w *worker) writeFound(t *tracing, count mem.Address) {
	found, out := mem.Of(&w.found), &w.output
	prefetchObjects(found, count)
	out.written += uint64(count)
	for next, end := found, found+count*mem.WordSize; next < end; {
		if next = out.writePlain(&t.classes, next, end); next < end && out.records.count < packAt {
			writeAnyIndirect(out, t, next.Word())
			next += mem.WordSize
		}
		out.packIfFull(t)
	}
}

// writePlain is writeAny for the commonest objects, in a loop that calls nothing. It returns the
// place in the list of the first other object, or where the streams became full.
//
//go:nosplit
func (o *objectWriter) writePlain(classes *classTable, next, end mem.Address) mem.Address {
	format, previous := &jvm.references, o.previous
	addresses, records := o.addresses.end(), o.records.end()
	for full := mem.Of(&o.records.numbers) + packAt*mem.WordSize; next < end && records < full; next += mem.WordSize {
		object := next.Word()
		c := classes.atHome(oop.Object(object).Key())
		if c == nil || c.kind > valueArray || format.colored && c.slotCount > 0 {
			break
		}
		addresses, previous = put(addresses, distance(previous, object)), object
		records = put(records, uint64(c.id))
		if c.kind == valueArray {
			records = put(records, uint64(oop.Object(object).Length()))
		}
		for slot := range c.slotCount {
			value := uint64(graph.Null)
			if target := format.plain(object + c.slot(slot)); target != 0 {
				value = o.anchors.Of(graph.ClassID(c.id), slot).Encode(addressOf(object), addressOf(target))
			}
			records = put(records, value)
		}
	}
	o.previous = previous
	o.addresses.setEnd(addresses)
	o.records.setEnd(records)
	return next
}

var writeAnyIndirect = runtimefree.Indirect((*objectWriter).writeAny)

//go:nosplit
func (o *objectWriter) writeAny(t *tracing, object mem.Address) {
	c := t.classes.of(object)
	if c.kind >= firstSpecial {
		o.written-- // it was written as it was marked
		return
	}
	o.begin(object, c)
	if c.shape.IsArray() {
		o.records.add(uint64(oop.Object(object).Length()))
	}
	for slot := range c.slotCount {
		o.addSlot(c, slot, c.load(object, slot))
	}
	if c.kind == objectArray {
		o.writeElements(t, object, c)
	}
}

//go:nosplit
func (o *objectWriter) writeElements(t *tracing, array mem.Address, c *class) {
	format, numbers := &jvm.references, mem.Of(&o.records.numbers)
	slot, previous := array+c.shape.HeaderSize(), array
	end := slot + mem.Address(oop.Object(array).Length())*format.size
	for slot < end {
		count := o.records.count
		for stop := min(end, slot+maxSlots*format.size); slot < stop; slot += format.size {
			var target mem.Address
			if format.colored {
				target = format.handle(slot)
			} else {
				target = format.plain(slot)
			}
			*mem.Index[uint64](numbers, count) = distance(previous, target)
			count += oneIf(target != 0)
			if target != 0 {
				previous = target
			}
		}
		o.records.count = count
		if o.packIfFull(t); slot < end && t.hasStopped() {
			break
		}
	}
	o.records.add(graph.EndOfTail)
}
