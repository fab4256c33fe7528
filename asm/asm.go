// Package asm holds the trampolines that stand in HotSpot's vtables, and the data that they read.
//
// A trampoline runs on a JVM thread that the Go runtime knows nothing about. It applies its Slot's
// checks, counts the object in assembly if it can, else calls Handler, and then jumps to the
// function that it replaced, with the stack and the argument registers as it found them.
package asm

import "sync/atomic"

// Limits, which the assembly shares through go_asm.h.
const (
	MaxSlots   = 32
	threadBits = 11
	MaxThreads = 1 << threadBits
	// BigArray is the size in bytes from which an array always reaches Go.
	BigArray = 1024
	// HashFactor spreads addresses over a table whose index is the product's top bits.
	HashFactor = 0x9E3779B97F4A7C15
)

// Slot tells one trampoline what to do.
type Slot struct {
	Original uintptr // the function to go on to
	// Object is which argument, 1 or 2, is a Java object. With 0 there is none, and no check applies.
	Object uintptr
	// The liveness check passes if header&LiveMask == LiveValue, so zeros pass every object.
	LiveMask, LiveValue uintptr
	armed               atomic.Uint32
	Counts              uint32 // 1 to count in assembly first; Original has three arguments, unless Bounded
	// Bounded is 1 if Original has five arguments, of which the fourth is where a region starts.
	// An object that starts before it has been counted with an earlier region, and goes to Go.
	Bounded uint32
	_       [20]byte // a power of two makes the index a shift
}

// countsSecondArgument is the value of armed for the commonest kind of slot, which one test then finds.
const countsSecondArgument = 2

// Arm switches the slot on or off. While it is off, the trampoline only jumps to Original.
//
//go:nosplit
func (s *Slot) Arm(on bool) {
	switch {
	case !on:
		s.armed.Store(0)
	case s.Counts != 0 && s.Object == 1 && s.Bounded == 0:
		s.armed.Store(countsSecondArgument)
	default:
		s.armed.Store(1)
	}
}

// Slots has one entry for each trampoline.
var Slots [MaxSlots]Slot

// Frame is a call that a trampoline intercepted. Handler may change it.
type Frame struct {
	Args [6]uintptr
	Slot uintptr // an index into Slots
	Done uintptr // 1 to return to the caller without calling Original
}

// Handler receives the calls. It must never reach the Go runtime.
var Handler func(*Frame)

// enter is how the assembly calls Go.
//
//go:nosplit
func enter(frame *Frame) { Handler(frame) }

// Trampoline returns the entry point that obeys Slots[i].
func Trampoline(i int) uintptr { return trampoline(i) }

// Thread is one GC thread's entry in Threads.
type Thread struct {
	ID       atomic.Uintptr // its thread pointer; 0 while the entry is free
	Counters uintptr        // an array of Counter, by class index
	Classes  uintptr        // the length of that array
	Number   uintptr        // counts from 0, in order of arrival
}

// Threads is a hash table by thread pointer. HotSpot never ends a GC thread, so nothing leaves it.
var Threads [MaxThreads]Thread

var threadCount atomic.Uintptr

func threadPointer() uintptr

// Hash returns the home of a key in a table of 1<<(64-shift) entries.
//
//go:nosplit
func Hash(key, shift uintptr) uintptr { return key * HashFactor >> (shift & 63) }

// CurrentThread returns the calling thread's entry, or nil if Threads is half full.
//
//go:nosplit
func CurrentThread() *Thread {
	id := threadPointer()
	for i := Hash(id, 64-threadBits); ; i++ {
		thread := &Threads[i%MaxThreads]
		switch owner := thread.ID.Load(); {
		case owner == id:
			return thread
		case owner != 0:
		case threadCount.Load() >= MaxThreads/2:
			return nil
		case thread.ID.CompareAndSwap(0, id):
			thread.Number = threadCount.Add(1) - 1
			return thread
		}
	}
}

// Counter is what one thread has seen of one class.
type Counter struct {
	Bytes uint64
	// The assembly counts while Objects < Limit. Other objects, the first among them, go to Go.
	Objects, Limit uint32
}

// ClassTable heads a hash table of ClassEntry, which follows it in memory and is never full.
type ClassTable struct {
	Factor, Shift uintptr // a key's home is key*Factor>>Shift
	Mask          uintptr // the number of entries, less one
	_             uintptr // keeps each entry within a cache line
}

// Home returns the entry at which the search for a key starts.
//
//go:nosplit
func (t *ClassTable) Home(key uintptr) uintptr { return key * t.Factor >> (t.Shift & 63) }

// ClassEntry maps the class bits of a header to a Counter.
type ClassEntry struct {
	Key   atomic.Uintptr // written last; 0 while the entry is free
	Index uint32
	// Shape is HotSpot's layout helper, or 0 for a class whose instances all have one size. Those
	// add nothing to Counter.Bytes.
	Shape int32
}

// Counting is what the count in assembly needs.
type Counting struct {
	Table                  atomic.Uintptr // a ClassTable; while 0, every object goes to Go
	KlassOffset, KlassMask uintptr
	LengthOffset           uintptr
	AlignMask              uintptr // the object alignment, less one
}

// Count configures the count in assembly.
var Count Counting

// CountBatch counts objects as a trampoline would, prefetching ahead. It stops at the first that
// has to go to Go, and returns how many it counted. Lookahead more words must follow the last.
//
//go:noescape
func CountBatch(thread *Thread, objects *uintptr, n uintptr) uintptr

// Lookahead is how many objects ahead CountBatch prefetches.
const Lookahead = 32
