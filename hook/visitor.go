// Package hook listens in on HotSpot's garbage collectors, and shows every live object to visitors.
//
// NewPlan turns the tables for a JVM's version and collector into a list of slots, without writing
// to it. New checks the plan and the visitors, Engine.Apply patches all the slots or none, and
// Engine.Restore undoes that. A Feature is a slot that an optional part of the agent patches the same way.
//
// Functions marked //go:nosplit run on the JVM's threads, where there is no goroutine. They must not
// allocate, store a Go pointer, panic (so no bounds check, and no division by a variable) or call
// anything that does. New disassembles them, and refuses to start if one could.
package hook

import "github.com/heaptap/heaptap/oop"

const maxVisitors = 4

// Visitor is a set of callbacks, each a top-level //go:nosplit function, or nil.
//
// A pass is Begin, then Object and Elements from several GC threads at once, then Finish and End.
// Passes never overlap. Callbacks must be quick, and must not change the heap.
type Visitor struct {
	// Begin starts a pass over the live objects.
	Begin func(*Pass)
	// Object is called once for each live object. It may follow the object's fields, but not an
	// array's elements.
	Object func(*Worker, oop.Object)
	// Elements follows Object with the elements [from, to) of an object array, in as many parts as
	// the collector likes, if the Pass asked for them. It may read the class and size of the
	// objects that they refer to, but not their fields.
	Elements func(w *Worker, array oop.Object, from, to uint32)
	// Finish is called after the last object of a complete pass, again and again until it returns
	// true. The JVM can pause between two calls, so each should take well under a millisecond.
	Finish func() (done bool)
	// End closes every pass. If it is not complete, some objects were missed.
	End func(complete bool)

	// Indirect lists the functions that the callbacks call through pointers, to be checked too.
	// Go limits a chain of direct nosplit calls to 800 bytes of stack, and such a call starts anew.
	Indirect []any

	// IsCensus marks the one visitor that fills in asm.Count. If no other wants objects, the
	// trampolines count most of them, and its Object gets only the rest.
	IsCensus bool
}

// Pass is one visit to all the live objects.
type Pass struct {
	Number   uint64 // counts from 1
	Elements bool   // Begin sets this to have Elements called, which on some collectors takes longer
	// Concurrent is set if the application runs meanwhile. A class of the last pass may then have been
	// unloaded, and its Klass given to a new class that references lead to. Klass.Identity tells.
	Concurrent bool
}
