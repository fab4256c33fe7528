// Command caller calls the trampolines from a C thread, and exits 1 if one breaks its contract.
package main

/*
#include <pthread.h>
#include "caller.h"

struct arrival arrived;

// The calls are made in order, on one thread that Go knows nothing about.
struct calls {
	struct call call[2];
};

static void *perform_all(void *argument) {
	struct calls *calls = argument;
	for (int i = 0; i < 2; i++) perform(&calls->call[i]);
	return NULL;
}

static int on_c_thread(struct calls *calls) {
	pthread_t thread;
	return pthread_create(&thread, NULL, perform_all, calls) || pthread_join(thread, NULL);
}
*/
import "C"

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"unsafe"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// object has a header, a class and an array's length.
type object struct {
	mark          uintptr
	class, length uint32
}

const (
	marked, unmarked = 3, 1

	instance, array, sampled, exhausted, mirror, beyond, unknown = 1, 2, 3, 4, 5, 6, 7 // classes
)

var (
	// With this factor every class's home is the first or second entry, so lookups have to probe.
	table = struct {
		asm.ClassTable
		entries [8]asm.ClassEntry
	}{ClassTable: asm.ClassTable{Factor: 1 << (asm.HomeShift - 2), Mask: 7}}
	counters struct {
		objects [beyond]uint32
		bytes   [beyond]uint64
	}
	subject object
	calls   C.struct_calls

	scramble       mem.Address
	handled        int
	frame          asm.Frame
	stack          mem.Address
	finish, change bool
)

//go:nosplit
func giveCounters(thread *asm.Thread) {
	thread.Objects, thread.Bytes, thread.Classes = uintptr(mem.Of(&counters.objects)), uintptr(mem.Of(&counters.bytes)), beyond
}

//go:nosplit
func handle(f *asm.Frame) {
	giveCounters(asm.CurrentThread())
	if f.Args[0] == 0 {
		return // the call that introduces the thread
	}
	handled++
	frame = *f
	stack = mem.Call(scramble, 0, 0, 0)
	if finish {
		f.Done = 1
	}
	if change {
		f.Args[3]++
	}
}

type scenario struct {
	name           string
	argument       uintptr // which one is the object
	object         object
	disarmed, slow bool
	finish, change bool
	region         int // for a bounded slot, 1 if the object starts in the region and -1 if before
	handled        int
	bytes          uint64 // counted in assembly
}

var scenarios = []scenario{
	{name: "disarmed", disarmed: true},
	{name: "no object", handled: 1},
	{name: "the handler finishes the call", finish: true, handled: 1},
	{name: "the handler changes an argument", change: true, handled: 1},
	{name: "unmarked", argument: 1, object: object{unmarked, instance, 0}},
	{name: "counting is off", argument: 1, object: object{marked, instance, 0}, slow: true, handled: 1},
	{name: "instance", argument: 1, object: object{marked, instance, 0}, bytes: 24},
	{name: "instance as the third argument", argument: 2, object: object{marked, instance, 0}, bytes: 24},
	{name: "array", argument: 1, object: object{marked, array, 5}, bytes: 40},
	{name: "mirror", argument: 1, object: object{marked, mirror, 1}, bytes: 8 * mirror},
	{name: "big array", argument: 1, object: object{marked, array, 1 << 30}, handled: 1},
	{name: "picked for the sample", argument: 1, object: object{marked, sampled, 0}, handled: 1},
	{name: "only just not picked", argument: 1, object: object{marked, array, 0}, bytes: 16},
	{name: "full counter", argument: 1, object: object{marked, exhausted, 0}, handled: 1},
	{name: "class without a counter", argument: 1, object: object{marked, beyond, 0}, handled: 1},
	{name: "array in its first region", argument: 1, object: object{marked, array, 5}, region: 1, bytes: 40},
	{name: "big array in its first region", argument: 1, object: object{marked, array, 1 << 30}, region: 1, handled: 1},
	{name: "array in a later region", argument: 1, object: object{marked, array, 5}, region: -1, handled: 1},
	{name: "unknown class", argument: 1, object: object{marked, unknown, 0}, handled: 1},
}

func main() {
	configure()
	failed := false
	for slot := range asm.MaxSlots {
		for _, s := range scenarios {
			if err := s.run(slot); err != nil {
				fmt.Printf("slot %d, %s: %v\n", slot, s.name, err)
				failed = true
			}
		}
	}
	if err := countMarked(); err != nil || failed {
		fmt.Println(err)
		os.Exit(1)
	}
}

func configure() {
	draw := asm.Draw(uintptr(mem.Of(&subject)))
	for class, threshold := range map[uint32]uint32{instance: math.MaxUint32, array: draw + 1, sampled: draw, exhausted: math.MaxUint32, mirror: math.MaxUint32, beyond: math.MaxUint32} {
		i := table.Home(uintptr(class))
		for table.entries[i].Key.Load() != 0 {
			i++
		}
		if table.entries[i].Class = class; class == array {
			table.entries[i].Class += asm.ArrayShape(16, 2)
		} else if class == mirror {
			table.entries[i].Class += asm.MirrorShape
		}
		table.entries[i].Threshold.Store(threshold)
		table.entries[i].Key.Store(uintptr(class))
	}
	asm.Count.KlassOffset, asm.Count.KlassMask, asm.Count.LengthOffset, asm.Count.AlignMask = 8, 1<<32-1, 12, 7
	asm.Count.MirrorSizeOffset = asm.Count.KlassOffset // so a mirror has as many words as its class's number
	asm.Count.Table.Store(uintptr(mem.Of(&table)))
	asm.Handler = handle
	scramble = mem.Address(C.scramble)
}

func resetCounters() {
	counters.objects, counters.bytes = [beyond]uint32{exhausted: math.MaxUint32}, [beyond]uint64{}
}

func counted() (objects, bytes uint64) {
	for class := range beyond {
		objects, bytes = objects+uint64(counters.objects[class]), bytes+counters.bytes[class]
	}
	return objects - math.MaxUint32, bytes + 24*uint64(counters.objects[instance])
}

func (s scenario) run(index int) error {
	introducer := (index + 1) % asm.MaxSlots
	asm.Slots[introducer] = asm.Slot{Original: uintptr(C.original)}
	asm.Slots[introducer].Arm(true)
	slot := &asm.Slots[index]
	*slot = asm.Slot{Original: uintptr(C.original), Object: s.argument, LiveMask: 3, LiveValue: marked}
	if !s.slow {
		slot.Counts = 1
	}
	if s.region != 0 {
		slot.Bounded = 1
	}
	slot.Arm(!s.disarmed)
	resetCounters()
	subject, handled, finish, change = s.object, 0, s.finish, s.change

	args := [6]uintptr{100, 101, 102, 103, 104, 105}
	if s.argument != 0 {
		args[s.argument] = uintptr(mem.Of(&subject))
	}
	if s.region != 0 {
		args[3] = args[1] - uintptr(8*s.region)
	}
	call := C.struct_call{args: *(*[6]C.uintptr_t)(unsafe.Pointer(&args)), function: C.uintptr_t(asm.Trampoline(index))}
	for i := range call.preserved {
		call.preserved[i] = 0x5a5a5a5a00 + C.uintptr_t(i)
	}
	calls = C.struct_calls{call: [2]C.struct_call{{function: C.uintptr_t(asm.Trampoline(introducer))}, call}}
	if C.on_c_thread(&calls) != 0 {
		return fmt.Errorf("cannot start a thread")
	}

	after, passed := calls.call[1], *(*[6]uintptr)(unsafe.Pointer(&C.arrived.args))
	objects, bytes := counted()
	wantPassed := args
	if s.argument != 0 && !s.slow {
		// A slot that counts has three arguments, or five.
		used := 3 + 2*slot.Bounded
		copy(passed[used:], args[used:])
		copy(frame.Args[used:], args[used:])
	}
	switch {
	case s.finish:
		wantPassed = [6]uintptr{} // the introduction's
	case s.change:
		wantPassed[3]++
	}
	switch {
	case after.preserved != call.preserved:
		return fmt.Errorf("callee-saved registers came back as %x", after.preserved)
	case passed != wantPassed || C.arrived.stack%16 != 0:
		return fmt.Errorf("the original got %v with its stack at %#x, want %v", passed, C.arrived.stack, wantPassed)
	case !s.finish && uintptr(after.result) != args[0]+uintptr(C.arrived.args[5]):
		return fmt.Errorf("the result came back as %d", after.result)
	case handled != s.handled:
		return fmt.Errorf("the handler ran %d times", handled)
	case handled > 0 && (frame != asm.Frame{Args: args, Slot: uintptr(index)} || stack%16 != 0):
		return fmt.Errorf("the handler got %v, and called C with the stack at %#x", frame, stack)
	case bytes != s.bytes || objects != min(s.bytes, 1):
		return fmt.Errorf("the assembly counted %d objects and %d bytes", objects, bytes)
	}
	return nil
}

var (
	heap   [2048]object
	bitmap [len(heap) / 16]uint64
)

// countMarked compares CountMarked with what was marked, in bitmaps of several densities.
func countMarked() error {
	for i := range table.entries {
		table.entries[i].Threshold.Store(math.MaxUint32)
	}
	var thread asm.Thread
	giveCounters(&thread)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var wantInGo, inGo []uintptr
		var want uint64
		paired, bitsEach := round%2 == 1, 2<<(round/2%2)
		clear(bitmap[:])
		for i := range heap {
			heap[i] = []object{{class: instance}, {class: array, length: 2}, {class: unknown}}[random.IntN(3)]
			if random.IntN(round/2+1) != 0 {
				continue
			}
			bits := uint64(1)
			if paired {
				bits += random.Uint64N(3)
			}
			if bitmap[i*bitsEach/64] |= bits << (i * bitsEach % 64); heap[i].class == unknown {
				wantInGo = append(wantInGo, uintptr(mem.Of(&heap[i])))
			} else {
				want++
			}
		}
		resetCounters()
		first := uintptr(mem.Of(&bitmap))
		marks := asm.Marks{Next: first, End: first + unsafe.Sizeof(bitmap), Start: uintptr(mem.Of(&heap)), Scale: unsafe.Sizeof(object{}) / uintptr(bitsEach), Paired: paired}
		for o := asm.CountMarked(&thread, &marks); o != 0; o = asm.CountMarked(&thread, &marks) {
			inGo = append(inGo, o)
		}
		if objects, bytes := counted(); objects != want || bytes != 24*want || !slices.Equal(inGo, wantInGo) {
			return fmt.Errorf("CountMarked counted %d objects of %d, and %d bytes, and returned %d objects of %d", objects, want, bytes, len(inGo), len(wantInGo))
		}
	}
	return nil
}
