package tracer

import (
	"sync"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// closure stands in for a C++ object that HotSpot calls back. HotSpot sees only its vtable, and
// zeros where a base class has fields.
type closure struct {
	vtable  mem.Address
	_       [7]mem.Address
	purpose closurePurpose
	subject mem.Address
}

type closurePurpose uint8

const (
	visitSlot       closurePurpose = iota // an OopClosure, whose references go to the current sink
	visitKlass                            // a KlassClosure, whose mirrors do
	visitLoaderData                       // a CLDClosure
	walkFrames                            // a VM_Operation; the subject is a thread
	runHelper                             // the argument of a new thread; the subject is its worker
)

const vtableSize = 32

// closureLayout has the vtables that closures point to.
type closureLayout struct {
	oops, single, operation [vtableSize]mem.Address
	entry                   mem.Address
}

// callbacks are the C functions in those vtables. A process has only a few to give out.
var callbacks = sync.OnceValues(func() (entries [3]mem.Address, err error) {
	for i, action := range []func(*asm.Frame){onCall, onNarrowSlot, ignoreCall} {
		entry, err := hook.NewCallback(action)
		if err != nil {
			return entries, err
		}
		entries[i] = mem.Address(entry)
	}
	return entries, nil
})

func locateClosures(q *vmvars.Query) closureLayout {
	entries, err := callbacks()
	q.Check(err == nil, "%w", err)
	callEntry, narrowEntry, ignoreEntry := entries[0], entries[1], entries[2]
	l := closureLayout{entry: callEntry}
	for i := range vtableSize {
		l.oops[i], l.single[i], l.operation[i] = ignoreEntry, callEntry, ignoreEntry
	}
	// OopClosure has more functions on older JDKs, so the order comes from a plain subclass.
	// Those of OopIterateClosure follow, and all mean "no" when they return 0.
	const model = "JNIGlobalsDumper"
	copy(l.oops[:], q.VirtualFunctions(model))
	l.oops[virtualIndex(q, model, "JNIGlobalsDumper::do_oop(oopDesc**)")] = callEntry
	l.oops[virtualIndex(q, model, "JNIGlobalsDumper::do_oop(narrowOop*)", "JNIGlobalsDumper::do_oop(unsigned int*)")] = narrowEntry
	l.operation[virtualIndex(q, "VM_HeapWalkOperation", "VM_HeapWalkOperation::doit")] = callEntry
	return l
}

// as prepares the closure, and returns its address for HotSpot.
//
//go:nosplit
func (c *closure) as(purpose closurePurpose, subject mem.Address) mem.Address {
	c.purpose, c.subject = purpose, subject
	switch purpose {
	case visitSlot:
		c.vtable = mem.Of(&jvm.closures.oops)
	case walkFrames:
		c.vtable = mem.Of(&jvm.closures.operation)
	default:
		c.vtable = mem.Of(&jvm.closures.single)
	}
	return mem.Of(c)
}

// These break the cycle between the callbacks and the code that hands them to HotSpot.
var (
	helpIndirect   func(*worker)
	framesIndirect func(*tracing, mem.Address)
)

func init() {
	helpIndirect = runtimefree.Indirect((*worker).help)
	framesIndirect = runtimefree.Indirect((*tracing).walkFrames)
}

//go:nosplit
func onCall(frame *asm.Frame) {
	c, argument := mem.At[closure](mem.Address(frame.Args[0])), mem.Address(frame.Args[1])
	frame.Return(0)
	switch t := current(); c.purpose {
	case visitSlot:
		receiveIndirect(t, t.loadSlot(argument), argument)
	case visitKlass:
		receiveIndirect(t, jvm.references.handle(oop.Klass(argument).MirrorSlot()), 0)
	case visitLoaderData:
		t.visitLoaderData(oop.LoaderData(argument))
	case walkFrames:
		framesIndirect(t, c.subject)
	case runHelper:
		helpIndirect(mem.At[worker](c.subject))
	}
}

//go:nosplit
func onNarrowSlot(frame *asm.Frame) {
	slot := mem.Address(frame.Args[1])
	frame.Return(0)
	receiveIndirect(current(), jvm.references.expand(slot.U32()), slot)
}

//go:nosplit
func ignoreCall(frame *asm.Frame) { frame.Return(0) }
