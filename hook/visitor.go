// Package hook listens in on HotSpot's garbage collectors, and shows every live object to visitors.
//
// NewPlan turns the tables for a JVM's version and collector into a list of slots, without writing
// to it. New checks the plan and the visitors, Engine.Apply patches all the slots or none, and
// Engine.Restore undoes that.
//
// Functions marked //go:nosplit run on the JVM's threads, where there is no goroutine. They must not
// allocate, store a Go pointer, panic (so no bounds check, and no division by a variable) or call
// anything that does. New disassembles them, and refuses to start if one could.
package hook

import (
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// MaxWorkers bounds Worker.Number.
const MaxWorkers = asm.MaxThreads / 2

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
}

// Pass is one visit to all the live objects.
type Pass struct {
	Number   uint64 // counts from 1
	Elements bool   // Begin sets this to have Elements called, which on some collectors takes longer
	// Concurrent is set if the application runs meanwhile. A class of the last pass may then have been
	// unloaded, and its Klass given to a new class that references lead to. Klass.Identity tells.
	Concurrent bool
}

// Worker is a GC thread.
type Worker struct {
	// Number is below MaxWorkers and belongs to one thread, so it can index state that needs no lock.
	Number uint

	pass       uint64 // the pass that it is walking for
	concurrent bool   // it runs beside the application, so safepoints wait for it
	waitedFor  int64  // when it first found the present pause waiting, or 0
	late       bool   // that was too long ago
	polls      uint
	_          [64]byte // keeps threads out of each other's cache lines
}

var workers [MaxWorkers]Worker

// Interrupted reports that the JVM has been waiting for this thread, and a long callback should
// return. It allows a moment's grace, in which most callbacks end with nothing left out.
//
//go:nosplit
func (w *Worker) Interrupted() bool {
	const grace = time.Millisecond / 2
	switch {
	case !w.isAwaited():
		w.waitedFor, w.late = 0, false
	case w.waitedFor == 0:
		w.waitedFor = mem.Monotonic.Now()
	case !w.late:
		w.late = mem.Monotonic.Now()-w.waitedFor >= int64(grace)
	}
	return w.late
}

//go:nosplit
func (w *Worker) isAwaited() bool { return w.concurrent && jvm.suspendAll.U8() != 0 }

// setConcurrent says whether the worker runs beside the application from now on.
//
//go:nosplit
func (w *Worker) setConcurrent(concurrent bool) {
	w.concurrent, w.waitedFor, w.late = concurrent, 0, false
}

// currentWorker returns nil, and spoils the pass, if there are too many GC threads.
//
//go:nosplit
func currentWorker() (*Worker, *asm.Thread) {
	thread := asm.CurrentThread()
	if thread == nil || thread.Number >= MaxWorkers {
		pass.spoiled.Store(true)
		return nil, nil
	}
	w := &workers[thread.Number]
	w.Number = uint(thread.Number)
	return w, thread
}

const maxVisitors = 4

// visitors is filled from the start. It is an array so that no index needs a check.
var (
	visitors     [maxVisitors]Visitor
	visitorCount uint
)

//go:nosplit
func visitObject(w *Worker, o oop.Object) {
	for i := range visitorCount {
		if visit := visitors[i%maxVisitors].Object; visit != nil {
			visit(w, o)
		}
	}
}

//go:nosplit
func visitElements(w *Worker, array oop.Object, from, to uint32) {
	for i := range visitorCount {
		if visit := visitors[i%maxVisitors].Elements; visit != nil {
			visit(w, array, from, to)
		}
	}
}

// visit shows an object, and then its elements in slices. Between those it can yield, if the
// object will stay where it is. It returns false if the walk must stop.
//
//go:nosplit
func (w *Worker) visit(o oop.Object, mayYield bool) bool {
	const slice = 4096
	visitObject(w, o)
	if !pass.Elements || !o.Klass().Shape().IsObjectArray() || o.IsBeingCleared() {
		return true
	}
	for from, length := uint32(0), o.Length(); from < length; from += slice {
		if from > 0 && mayYield && !w.carryOn() {
			return false
		}
		visitElements(w, o, from, min(from+slice, length))
	}
	return true
}

// onObject receives the objects that the trampoline did not count itself.
//
//go:nosplit
func onObject(frame *asm.Frame) {
	if w, _ := currentWorker(); w != nil {
		w.visit(oop.Object(frame.Args[asm.Slots[frame.Slot%asm.MaxSlots].Object%4]), false)
	}
}

// onArrayPart receives an object array once for each region that it crosses. Other threads may be
// changing the parts outside this one.
//
//go:nosplit
func onArrayPart(frame *asm.Frame) {
	w, _ := currentWorker()
	if w == nil {
		return
	}
	array, start := oop.Object(frame.Args[1]), frame.Args[3]
	end := start + 8*frame.Args[4]
	if uintptr(array) >= start {
		visitObject(w, array)
	}
	if pass.Elements {
		elements := array.Elements(array.Klass().Shape())
		from, to := elements.Within(oop.Offset(max(start, uintptr(array))-uintptr(array)), oop.Offset(end-uintptr(array)))
		visitElements(w, array, from, to)
	}
}
