package tracer

import (
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

var visitSpecialsIndirect = runtimefree.Indirect((*tracing).visitSpecials)

// visitSpecials scans some special objects, and reports whether there were any. It writes them at
// once, so that HotSpot is asked for their references only here.
//
//go:nosplit
func (t *tracing) visitSpecials() bool {
	for n := range batchSize {
		object := t.queue.nextSpecial()
		if object == 0 {
			return n > 0
		}
		if c := t.classes.of(object); c.kind == unloaded {
			t.visitUnloaded(object, c)
		} else {
			visitSpecialIndirect(t, object, c)
		}
	}
	return !t.hasStopped()
}

// visitUnloaded makes roots of what an object holds that the graph leaves out.
//
//go:nosplit
func (t *tracing) visitUnloaded(object mem.Address, c *class) {
	t.beginRoots(vmRoots, "class archive")
	for slot := range c.slotCount {
		receiveIndirect(t, c.load(object, slot), 0)
	}
	if c.shape.IsObjectArray() {
		t.visitSpan(object, oop.Object(object).Elements(c.shape))
	}
}

var visitSpecialIndirect = runtimefree.Indirect((*tracing).visitSpecial)

//go:nosplit
func (t *tracing) visitSpecial(object mem.Address, c *class) {
	w, o := t.worker(0), oop.Object(object)
	w.output.begin(object, c)
	if c.kind != loader {
		w.output.records.add(o.SizeAs(c.shape) / mem.WordSize)
	}
	for slot := range c.slotCount {
		target := c.load(object, slot)
		w.reach(t, target)
		w.output.addSlot(c, slot, target)
	}
	t.sink, t.tailFrom = toTail, object
	switch c.kind {
	case mirror:
		t.visitMirror(o)
	case loader:
		t.visitLoaderData(o.LoaderData())
	case stackChunk:
		visitChunkIndirect(t, object)
	}
	w.output.records.add(graph.EndOfTail)
	w.output.packIfFull(t)
	w.output.written++
}

//go:nosplit
func (t *tracing) visitSpan(object mem.Address, span oop.Span) {
	for i := range span.Count {
		receiveIndirect(t, jvm.references.field(object+span.At(i)), 0)
	}
}

// visitMirror adds a class's static fields, and the constants of a hidden class that has no loader to hold them.
//
//go:nosplit
func (t *tracing) visitMirror(o oop.Object) {
	klass, statics := o.Statics()
	t.sink = toTailWithNulls
	t.visitSpan(mem.Address(o), statics)
	t.sink = toTail
	if klass == 0 || !klass.IsLoaded() {
		return
	}
	t.classes.idOf(klass)
	data, ofLoader := klass.LoaderData(), jvm.roots.bootLoaderData
	if loader := jvm.references.handle(data.LoaderSlot()); loader != 0 {
		ofLoader = oop.Object(loader).LoaderData()
	}
	if data != ofLoader && !klass.Shape().IsArray() {
		t.visitLoaderData(data)
	}
}

// chunkLayout is how the frames of a parked virtual thread lie in a stack chunk.
type chunkLayout struct {
	stack, size, sp, flags mem.Address // offsets in the chunk
	iterate                mem.Address // a function
}

func locateChunks(q *vmvars.Query) chunkLayout {
	if !q.HasSymbol("InstanceStackChunkKlass::_offset_of_stack") {
		return chunkLayout{}
	}
	offset := func(field string) mem.Address {
		return q.Int(q.Symbol("jdk_internal_vm_StackChunk::_" + field + "_offset"))
	}
	return chunkLayout{
		stack: q.Int(q.Symbol("InstanceStackChunkKlass::_offset_of_stack")),
		size:  offset("size"), sp: offset("sp"), flags: offset("flags"),
		iterate: q.Symbol("InstanceStackChunkKlass::oop_oop_iterate_stack_slow"),
	}
}

var visitChunkIndirect = runtimefree.Indirect((*tracing).visitChunk)

// visitChunk adds the references in a chunk's frames. Once a collector has given the chunk a bitmap
// of them, they may be compressed, and the frames' own maps no longer apply.
//
//go:nosplit
func (t *tracing) visitChunk(object mem.Address) {
	const hasBitmap, linkWords = 1 << 4, 2
	l, o, format := &jvm.chunks, oop.Object(object), &jvm.references
	if (object+l.flags).U8()&hasBitmap == 0 {
		t.sink = toTailFromChunk
		mem.Call5(l.iterate, mem.Address(o.Klass()), object, t.slotClosure.as(visitSlot, 0), object, mem.Address(o.Size()/mem.WordSize))
		return
	}
	// The saved frame pointer, just below the top frame, can hold a reference too.
	stack := object + l.stack
	end := stack + mem.Address(o.Int(l.size))*mem.WordSize
	first := stack + mem.Address(max(o.Int(l.sp)-linkWords, 0))*mem.WordSize
	for slot := first; slot < end; slot += format.size {
		bit := (slot - stack) >> (3 - oneIf(format.narrow))
		if *mem.Index[uint64](end, bit/64)>>(bit%64)&1 != 0 {
			receiveIndirect(t, format.field(slot), 0)
		}
	}
}
