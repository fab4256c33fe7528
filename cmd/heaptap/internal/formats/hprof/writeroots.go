package hprof

import (
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/heaptap/heaptap/graph"
)

// writtenThread is a thread, with the locals that a graph has in stack chunks and a dump as roots.
type writtenThread struct {
	graph.Thread
	locals []graph.Object
}

// threads returns the graph's threads, and after them the parked virtual ones. It sets the values of their names.
func (w *writer) threads() []writtenThread {
	var threads []writtenThread
	known := map[graph.Object]int{}
	for i, t := range w.Threads {
		threads, known[t.Object] = append(threads, writtenThread{Thread: t}), i
		w.setName(t)
	}
	const virtualThread = "java.lang.VirtualThread"
	if w.classNamed[chunkClass] == 0 {
		return threads
	}
	claimed, chunks := map[graph.Object]bool{0: true}, []graph.Object{}
	for o := range w.Objects() {
		switch w.Classes[w.ClassOf(o)].Name {
		case chunkClass:
			chunks = append(chunks, o)
		case virtualThread:
			var locals []graph.Object
			chunk := follow(w.Graph, follow(w.Graph, o, virtualThread, "cont"), "jdk.internal.vm.Continuation", "tail")
			for ; !claimed[chunk]; chunk = follow(w.Graph, chunk, chunkClass, "parent") {
				locals, claimed[chunk] = append(locals, w.Record(chunk).Tail...), true
			}
			if i, mounted := known[o]; mounted {
				threads[i].locals = locals
			} else if len(locals) > 0 {
				threads = append(threads, writtenThread{graph.Thread{Handle: graph.Handle{Object: o}}, locals})
			}
		}
	}
	for _, chunk := range chunks {
		if !claimed[chunk] {
			w.unheld = append(w.unheld, w.Record(chunk).Tail...)
		}
	}
	return threads
}

// setName puts a thread's name where readers look for it: in the array of its String.
func (w *writer) setName(t graph.Thread) {
	text, characters := threadName(w.Graph, t.Object)
	units := utf16.Encode([]rune(t.Name))
	var content []byte
	switch {
	case w.classes[w.ClassOf(characters)].elementType == charType:
		content, _ = binary.Append(nil, binary.BigEndian, units) // fails only for a type of no fixed size
	case slices.ContainsFunc(units, func(u uint16) bool { return u > 0xFF }) || int(w.Length(characters)) == 2*len(units):
		content, _ = binary.Append(nil, binary.LittleEndian, units)
		for _, f := range w.classes[w.ClassOf(text)].fields {
			if w.Fields[f].Name == "coder" {
				w.values[text] = buffer(nil).zeros(w.offsetOf(w.ClassOf(text), f)).byte(1)
			}
		}
	default:
		for _, unit := range units {
			content = append(content, byte(unit))
		}
	}
	w.values[characters] = content
}

func (w *writer) offsetOf(class graph.ClassID, field graph.FieldID) (offset int) {
	fields := w.classes[class].fields
	for _, f := range fields[:slices.Index(fields, field)] {
		offset += w.typeOf(f).size(writtenIDSize)
	}
	return offset
}

// traceOf returns the serial number of a thread's stack trace. Threads count from 1, as in Root.Thread.
func traceOf(thread int) uint32 { return emptyTrace + uint32(thread) }

func (w *writer) writeTraces(threads []writtenThread) {
	frames := map[graph.Frame]id{}
	for i, t := range threads {
		trace := buffer(nil).uint32(traceOf(i + 1)).uint32(uint32(i + 1)).uint32(uint32(len(t.Frames)))
		for _, f := range t.Frames {
			if w.classNamed[f.Class] == 0 {
				w.addClass(f.Class)
			}
			if frames[f] == 0 {
				frames[f] = id(len(frames) + 1)
				const unknownSignature = "()V"
				frame := buffer(nil).id(frames[f]).id(w.symbol(f.Method)).id(w.symbol(unknownSignature)).id(w.symbol(f.File))
				w.record(tagFrame, frame.uint32(uint32(w.classNamed[f.Class])).uint32(uint32(f.Line)))
			}
			trace = trace.id(frames[f])
		}
		w.record(tagTrace, trace)
	}
}

func (w *writer) writeRoots(threads []writtenThread) {
	for i, t := range threads {
		w.writeRoot(tagThreadObject, t.Object, buffer(nil).uint32(uint32(i+1)).uint32(traceOf(i+1)))
		for _, local := range t.locals {
			w.writeRoot(tagJavaFrame, local, buffer(nil).uint32(uint32(i+1)).uint32(noFrame))
		}
	}
	for _, r := range w.Roots {
		switch {
		case r.Kind == graph.ThreadRoot && r.Thread != 0 && threads[r.Thread-1].Object == r.Object:
		case r.Kind == graph.LocalRoot && r.Thread != 0 && threads[r.Thread-1].Object != 0:
			w.writeRoot(tagJavaFrame, r.Object, buffer(nil).uint32(uint32(r.Thread)).uint32(uint32(r.Frame-1)))
		case r.Kind == graph.ClassRoot && w.Described(r.Object) != 0:
			w.writeRoot(tagStickyClass, r.Object, nil)
		case r.Kind == graph.JNIRoot:
			w.writeRoot(tagJNIGlobal, r.Object, buffer(nil).id(0))
		default:
			w.writeRoot(tagUnknownRoot, r.Object, nil)
		}
	}
	for _, o := range w.unheld {
		w.writeRoot(tagUnknownRoot, o, nil)
	}
}

func (w *writer) writeRoot(tag byte, o graph.Object, rest []byte) {
	if w.ids[o] != 0 {
		w.segment = append(w.segment.byte(tag).id(w.ids[o]), rest...)
		w.endRecord()
	}
}
