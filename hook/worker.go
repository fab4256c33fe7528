package hook

import (
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// MaxWorkers bounds Worker.Number.
const MaxWorkers = asm.MaxThreads / 2

// Worker is a GC thread.
type Worker struct {
	// Number is below MaxWorkers and belongs to one thread, so it can index state that needs no lock.
	Number uint

	pass uint64 // the pass whose scan it has entered
	// suspendAll is HotSpot's flag that a safepoint is waiting, while the worker runs beside the application.
	suspendAll   mem.Address
	waitingSince int64 // when it first saw that flag, or 0
	isLate       bool  // that was too long ago
	polls        uint
	_            [64]byte // keeps threads out of each other's cache lines
}

// Interrupted reports that the JVM has been waiting for this thread, and a long callback should
// return. It allows half a millisecond first, in which most callbacks end with nothing left out.
//
//go:nosplit
func (w *Worker) Interrupted() bool {
	const grace = time.Millisecond / 2
	switch {
	case !w.safepointIsWaiting():
		w.waitingSince, w.isLate = 0, false
	case w.waitingSince == 0:
		w.waitingSince = mem.Monotonic.Now()
	case !w.isLate:
		w.isLate = mem.Monotonic.Now()-w.waitingSince >= int64(grace)
	}
	return w.isLate
}

//go:nosplit
func (w *Worker) isConcurrent() bool { return w.suspendAll != 0 }

//go:nosplit
func (w *Worker) safepointIsWaiting() bool { return w.isConcurrent() && w.suspendAll.U8() != 0 }

// watchSafepoints has the worker run beside the application from now on, or with 0 inside a pause.
//
//go:nosplit
func (w *Worker) watchSafepoints(suspendAll mem.Address) {
	w.suspendAll, w.waitingSince, w.isLate = suspendAll, 0, false
}

// currentWorker returns nil, and fails the pass, if there are too many GC threads.
//
//go:nosplit
func (e *Engine) currentWorker() *Worker {
	thread := asm.CurrentThread()
	if thread == nil || thread.Number >= MaxWorkers {
		e.pass.missedObjects.Store(true)
		return nil
	}
	w := &e.workers[thread.Number]
	w.Number = uint(thread.Number)
	return w
}

//go:nosplit
func (e *Engine) visitObject(w *Worker, o oop.Object) {
	for i := range e.visitorCount {
		if visit := e.visitors[i%maxVisitors].Object; visit != nil {
			visit(w, o)
		}
	}
}

//go:nosplit
func (e *Engine) visitElements(w *Worker, array oop.Object, from, to uint32) {
	for i := range e.visitorCount {
		if visit := e.visitors[i%maxVisitors].Elements; visit != nil {
			visit(w, array, from, to)
		}
	}
}

// visit shows an object, and then its elements in slices. Between those it can yield, if the
// object will stay where it is. It returns false if the scan must stop.
//
//go:nosplit
func (e *Engine) visit(w *Worker, o oop.Object, mayYield bool) bool {
	const slice = 4096
	e.visitObject(w, o)
	if !e.pass.Elements || !o.Klass().Shape().IsObjectArray() || o.IsBeingCleared() {
		return true
	}
	for from, length := uint32(0), o.Length(); from < length; from += slice {
		if from > 0 && mayYield && !e.poll(w) {
			return false
		}
		e.visitElements(w, o, from, min(from+slice, length))
	}
	return true
}

// onObject receives the objects that the trampoline did not count itself.
//
//go:nosplit
func (e *Engine) onObject(frame *asm.Frame) {
	if w := e.currentWorker(); w != nil {
		argument := asm.Slots[frame.Slot%asm.MaxSlots].Object
		e.visit(w, oop.Object(frame.Args[argument%4]), false)
	}
}

// onArrayPart receives an object array once for each region that it crosses. Other threads may be
// changing the parts outside this one.
//
//go:nosplit
func (e *Engine) onArrayPart(frame *asm.Frame) {
	w := e.currentWorker()
	if w == nil {
		return
	}
	array, start := oop.Object(frame.Args[1]), frame.Args[3]
	end := start + mem.WordSize*frame.Args[4]
	if uintptr(array) >= start {
		e.visitObject(w, array)
	}
	if e.pass.Elements {
		elements := array.Elements(array.Klass().Shape())
		from, to := elements.Within(oop.Offset(max(start, uintptr(array))-uintptr(array)), oop.Offset(end-uintptr(array)))
		e.visitElements(w, array, from, to)
	}
}
