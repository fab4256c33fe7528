// Package asm holds the trampolines that stand in HotSpot's vtables, and the data that they read.
//
// A trampoline runs on a JVM thread that the Go runtime knows nothing about. It applies its Slot's
// checks, counts the object in assembly if it can, else calls Handler, and then jumps to the
// function that it replaced, with the stack and the argument registers as it found them.
package asm

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
)

// Limits, which the assembly shares through go_asm.h.
const (
	MaxSlots   = 32
	threadBits = 11
	MaxThreads = 1 << threadBits
	// BigArray is the size in bytes from which an array always reaches Go.
	BigArray = 1024
	// HashFactor spreads addresses over a table whose index is the product's top bits.
	HashFactor = 0x9E3779B97F4A7C15
	drawFactor = 0x61C88647
	// HomeShift is where a key's product has the key's home. Compact headers have their class there.
	HomeShift = 42
	// IndexBits is the width of a class's index.
	IndexBits   = 20
	headerShift = IndexBits + 6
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

// Frame is a call that a trampoline intercepted. Handler may change it. Unless it is Done,
// Original is called next.
type Frame struct {
	Args [6]uintptr
	Slot uintptr // an index into Slots
	Done uintptr // 1 to return Args[0] to the caller without calling Original
}

// Return skips Original, and gives the caller a result, which a void function's ignores.
//
//go:nosplit
func (f *Frame) Return(result uintptr) { f.Args[0], f.Done = result, 1 }

// CallOriginal calls Original now, with the first three arguments, and returns its result, as the
// trampoline then does.
//
//go:nosplit
func (f *Frame) CallOriginal() uintptr {
	original := mem.Address(Slots[f.Slot%MaxSlots].Original)
	f.Return(uintptr(mem.Call(original, mem.Address(f.Args[0]), mem.Address(f.Args[1]), mem.Address(f.Args[2]))))
	return f.Args[0]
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
	ID atomic.Uintptr // its thread pointer; 0 while the entry is free
	// Objects and Bytes are arrays of uint32 and uint64, by class index. They are apart so that the
	// first stays in the cache. A class whose instances all have one size adds nothing to Bytes.
	Objects, Bytes uintptr
	Classes        uint32 // the length of those arrays
	Number         uint32 // counts from 0, in order of arrival
}

// Threads is a hash table by thread pointer. HotSpot never ends a GC thread, so nothing leaves it.
var Threads [MaxThreads]Thread

var threadCount atomic.Uint32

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

// ClassTable heads a hash table of ClassEntry, which follows it in memory and is never full.
type ClassTable struct {
	Factor uintptr
	Mask   uintptr // the number of entries, less one
}

// Home returns the entry at which the search for a key starts.
//
//go:nosplit
func (t *ClassTable) Home(key uintptr) uintptr { return key * t.Factor >> HomeShift & t.Mask }

// ClassEntry maps the class bits of a header to a thread's counters.
type ClassEntry struct {
	Key atomic.Uintptr // written last; 0 while the entry is free
	// Class is the index. An array's has its ArrayShape added.
	Class uint32
	// Threshold is the share of the instances, out of 2^32, that the assembly counts: those whose Draw is
	// below it. The others go to Go, so it sets how densely the class is sampled.
	Threshold atomic.Uint32
}

// Index returns the class's place in a thread's counters.
//
//go:nosplit
func (e *ClassEntry) Index() uint32 { return e.Class % (1 << IndexBits) }

// ArrayShape packs the size of an array's header, and log2 of the size of its elements.
//
//go:nosplit
func ArrayShape(header, elementShift uint32) uint32 {
	return header<<headerShift | elementShift<<IndexBits
}

// MirrorShape stands for ArrayShape in java.lang.Class, which is counted as an array of words with no header.
const MirrorShape = 3 << IndexBits

// Draw spreads objects evenly over the 32-bit numbers, by their addresses. So a sample needs
// no state, and stays the same while nothing moves. Constant factors alone would fall in step
// with objects of some sizes.
//
//go:nosplit
func Draw(object uintptr) uint32 {
	return bits.ReverseBytes32(uint32(object)*drawFactor) * uint32(object)
}

// Counting is what the count in assembly needs.
type Counting struct {
	Table                  atomic.Uintptr // a ClassTable; while 0, every object goes to Go
	KlassOffset, KlassMask uintptr
	LengthOffset           uintptr
	AlignMask              uintptr // the object alignment, less one
	MirrorSizeOffset       uintptr // where a java.lang.Class has its own size, in words
}

// Count configures the count in assembly.
var Count Counting

// Marks is what is left to scan of part of a mark bitmap.
type Marks struct {
	Next, End uintptr // the words
	Start     uintptr // the address that the first bit of Next stands for
	Scale     uintptr // the bytes for each bit
	Paired    bool    // an object has two bits, and either means that it is live
	bits      uint64  // those left of the word before Next
}

// CountMarked counts the marked objects as a trampoline would, prefetching ahead. It returns the
// next one that has to go to Go, or 0 at the end.
//
//go:noescape
func CountMarked(thread *Thread, marks *Marks) (object uintptr)

// wordsAhead is how far ahead in the bitmap CountMarked prefetches.
const wordsAhead = 8
