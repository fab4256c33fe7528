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
	"os"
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

	instance, array, irregular, exhausted, beyond, unknown = 1, 2, 3, 4, 5, 6 // classes
)

var (
	// With this shift every class's home is the first or second entry, so lookups have to probe.
	table = struct {
		asm.ClassTable
		entries [8]asm.ClassEntry
	}{ClassTable: asm.ClassTable{Factor: asm.HashFactor, Shift: 63, Mask: 7}}
	counters [beyond]asm.Counter
	subject  object
	calls    C.struct_calls

	scramble       mem.Address
	handled        int
	frame          asm.Frame
	stack          mem.Address
	finish, change bool
)

//go:nosplit
func handle(f *asm.Frame) {
	thread := asm.CurrentThread()
	thread.Counters, thread.Classes = uintptr(mem.Of(&counters)), beyond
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
	{name: "big array", argument: 1, object: object{marked, array, 1 << 30}, handled: 1},
	{name: "irregular instance", argument: 1, object: object{marked, irregular, 0}, handled: 1},
	{name: "counter at its limit", argument: 1, object: object{marked, exhausted, 0}, handled: 1},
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
	if err := countBatch(); err != nil || failed {
		fmt.Println(err)
		os.Exit(1)
	}
}

func configure() {
	const intArray = -1<<30 | 16<<16 | 10<<8 | 2 // a header of 16 bytes, elements of 1<<2
	for class, shape := range map[uint32]int32{instance: 0, array: intArray, irregular: 25, exhausted: 0, beyond: 0} {
		i := table.Home(uintptr(class))
		for table.entries[i].Key.Load() != 0 {
			i++
		}
		table.entries[i].Index, table.entries[i].Shape = class, shape
		table.entries[i].Key.Store(uintptr(class))
	}
	asm.Count.KlassOffset, asm.Count.KlassMask, asm.Count.LengthOffset, asm.Count.AlignMask = 8, 1<<32-1, 12, 7
	asm.Count.Table.Store(uintptr(mem.Of(&table)))
	asm.Handler = handle
	scramble = mem.Address(C.scramble)
}

func resetCounters() {
	counters = [beyond]asm.Counter{instance: {Limit: 9}, array: {Limit: 9}, irregular: {Limit: 9}}
}

func counted() (objects, bytes uint64) {
	for _, c := range counters {
		objects, bytes = objects+uint64(c.Objects), bytes+c.Bytes
	}
	bytes += 24 * uint64(counters[instance].Objects)
	return objects, bytes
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

var batch = [...]object{{class: instance}, {class: array, length: 2}, {class: instance}, {class: unknown}, {class: instance}}

func countBatch() error {
	var addresses [len(batch) + asm.Lookahead]uintptr
	for i := range batch {
		addresses[i] = uintptr(mem.Of(&batch[i]))
	}
	thread := asm.Thread{Counters: uintptr(mem.Of(&counters)), Classes: beyond}
	for n, want := range []uintptr{0, 1, 2, 3, 3, 3} {
		resetCounters()
		got := asm.CountBatch(&thread, &addresses[0], uintptr(n))
		if objects, bytes := counted(); got != want || objects != uint64(want) || bytes != 24*objects {
			return fmt.Errorf("CountBatch of %d returned %d, and counted %d objects and %d bytes", n, got, objects, bytes)
		}
	}
	return nil
}
