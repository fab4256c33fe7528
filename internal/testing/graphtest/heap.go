// Package graphtest builds small object graphs for tests.
package graphtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// Heap is a graph in the making, with compressed references. Its objects keep their numbers in the graph.
type Heap struct {
	graph.Header
	graph.Catalog
	// Loader defines the classes outside the JDK that are declared from now on. At first it is the application's.
	Loader  graph.Object
	objects []object
}

type object struct {
	class       graph.ClassID
	length      uint32
	slots, tail []graph.Object
}

const mirrorClass graph.ClassID = 1

// AppLoader is the class of the loader that a Heap starts with.
const AppLoader = "jdk.internal.loader.ClassLoaders$AppClassLoader"

// NewHeap returns a heap that has only the application's class loader.
func NewHeap() *Heap {
	h := &Heap{objects: make([]object, 1)}
	h.Catalog = graph.Catalog{Alignment: 8, ReferenceSize: 4, Classes: make([]graph.Class, 1), Fields: make([]graph.Field, 1)}
	h.Class(graph.MirrorClass, 0, "classLoader")
	h.Classes[mirrorClass].Size, h.Classes[mirrorClass].ElementSize, h.Classes[mirrorClass].HasTail = 0, 8, true
	loader := h.Class("java.lang.ClassLoader", 0)
	h.Classes[loader].HasTail = true
	h.Loader = h.New(h.Class(AppLoader, loader))
	h.Root(graph.ClassRoot, h.Loader)
	return h
}

// Handle refers to an object from the catalog.
func Handle(o graph.Object) graph.Handle { return graph.Handle{Address: graph.Address(o), Object: o} }

// Class declares a class with reference fields. A name that ends in "[]" is an array's.
func (h *Heap) Class(name string, super graph.ClassID, fields ...string) graph.ClassID {
	id := graph.ClassID(len(h.Classes))
	c := graph.Class{Name: name, Super: super, Slots: slices.Clone(h.Classes[super].Slots), HasTail: h.Classes[super].HasTail}
	for _, field := range fields {
		c.Slots = append(c.Slots, h.field(graph.Field{Class: id, Name: field, Type: 'L'}))
	}
	switch {
	case name == "byte[]":
		c.Size, c.ElementSize = 16, 1
	case strings.HasSuffix(name, "[]"):
		c.Size, c.ElementSize, c.HasTail = 16, 4, true
	default:
		c.Size = uint32(12+4*len(c.Slots)+7) &^ 7
	}
	const mirrorWords = 14
	mirror := h.add(object{class: mirrorClass, length: mirrorWords, slots: make([]graph.Object, 1)})
	c.Mirror = Handle(mirror)
	if javaname.IsJDK(name) || name == "byte[]" {
		h.Root(graph.ClassRoot, mirror)
	} else {
		c.Loader, h.objects[mirror].slots[0] = Handle(h.Loader), h.Loader
		h.Append(h.Loader, mirror)
	}
	h.Classes = append(h.Classes, c)
	return id
}

func (h *Heap) field(f graph.Field) graph.FieldID {
	h.Fields = append(h.Fields, f)
	return graph.FieldID(len(h.Fields) - 1)
}

func (h *Heap) add(o object) graph.Object {
	h.objects = append(h.objects, o)
	return graph.Object(len(h.objects) - 1)
}

// New adds an instance. Slots that are not given are null.
func (h *Heap) New(class graph.ClassID, slots ...graph.Object) graph.Object {
	all := make([]graph.Object, len(h.Classes[class].Slots))
	copy(all, slots)
	return h.add(object{class: class, slots: all})
}

// Array adds an array, which is at least as long as its elements are many.
func (h *Heap) Array(class graph.ClassID, length int, elements ...graph.Object) graph.Object {
	return h.add(object{class: class, length: uint32(max(length, len(elements))), tail: elements})
}

// Set changes one of an object's slots.
func (h *Heap) Set(o graph.Object, slot int, target graph.Object) { h.objects[o].slots[slot] = target }

// Append adds to an object's tail.
func (h *Heap) Append(o, target graph.Object) { h.objects[o].tail = append(h.objects[o].tail, target) }

// Static declares a static field.
func (h *Heap) Static(class graph.ClassID, name string, target graph.Object) graph.FieldID {
	c, field := &h.Classes[class], h.field(graph.Field{Class: class, Name: name, Type: 'L', Static: true})
	c.Statics = append(c.Statics, field)
	h.Append(c.Mirror.Object, target)
	return field
}

// Root adds a root that belongs to no thread.
func (h *Heap) Root(kind graph.RootKind, o graph.Object) {
	h.Roots = append(h.Roots, graph.Root{Handle: Handle(o), Kind: kind})
}

// Thread adds a running thread, whose one frame has the locals.
func (h *Heap) Thread(name string, thread graph.Object, frame graph.Frame, locals ...graph.Object) {
	h.Threads = append(h.Threads, graph.Thread{Handle: Handle(thread), Name: name, Frames: []graph.Frame{frame}})
	h.Roots = append(h.Roots, graph.Root{Handle: Handle(thread), Kind: graph.ThreadRoot, Thread: len(h.Threads)})
	for _, local := range locals {
		h.Roots = append(h.Roots, graph.Root{Handle: Handle(local), Kind: graph.LocalRoot, Thread: len(h.Threads), Frame: 1})
	}
}

// Graph returns the heap as it is now.
func (h *Heap) Graph(t testing.TB) *graph.Graph {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var addresses graph.Addresses
	extent := graph.Extent{Objects: uint64(len(h.objects))}
	for address, o := range h.objects {
		addresses.Add(graph.Address(address))
		extent.Words += h.Classes[o.class].Words() + uint64(len(o.tail))
	}
	catalog := h.Catalog
	catalog.Classes = slices.Clone(h.Classes)
	builder, err := graph.NewBuilder(h.Header, catalog, &addresses, []graph.Extent{extent})
	check(err)
	segment := builder.Segment(0)
	for i, o := range h.objects[1:] {
		check(segment.Begin(graph.Address(i+1), o.class, o.length))
		for slot, target := range o.slots {
			segment.SetSlot(slot, graph.Address(target))
		}
		for _, target := range o.tail {
			check(segment.Append(graph.Address(target)))
		}
	}
	return builder.Finish()
}
