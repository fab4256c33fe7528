package hook

import (
	"encoding/binary"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// page returns a page with this content and protection.
func page(t *testing.T, content []byte, protection int) mem.Address {
	t.Helper()
	data, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(data) })
	copy(data, content)
	if err := unix.Mprotect(data, protection); err != nil {
		t.Fatal(err)
	}
	return mem.Of(&data[0])
}

var visited []oop.Object

func remember(_ *Worker, o oop.Object) { visited = append(visited[:len(visited):len(visited)], o) }

var lastVisited oop.Object

//go:nosplit
func rememberLast(_ *Worker, o oop.Object) { lastVisited = o }

// callAsC gives the trampoline the stack that a C thread would have.
//
//go:noinline
func callAsC(function, argument mem.Address) mem.Address {
	growStack(64)
	return mem.Call(function, 0, argument, 0)
}

//go:noinline
func growStack(kilobytes int) byte {
	var frame [1024]byte
	if kilobytes > 0 {
		frame[kilobytes] = growStack(kilobytes - 1)
	}
	return frame[kilobytes/2]
}

func TestSerialMarkRowsRejectAnUnmarkedObject(t *testing.T) {
	t.Cleanup(func() { engine = Engine{} })
	returns := map[string][]byte{"amd64": {0xc3}, "arm64": {0xc0, 0x03, 0x5f, 0xd6}}
	original := page(t, returns[runtime.GOARCH], unix.PROT_READ|unix.PROT_EXEC)
	const marked, unlocked = 3, 1
	heap := page(t, []byte{0: marked, 16: unlocked}, unix.PROT_READ)

	markRows := 0
	for _, r := range serial.rows {
		isMarkRow := strings.Contains(r.purpose, "marked")
		if isMarkRow {
			markRows++
		}
		plan := &Plan{collector: serial, layout: oop.Layout{LockMask: 3, MarkedValue: marked}, Slots: []Slot{{Original: original, row: r}}}
		asm.Slots[0] = asm.Slot{}
		if err := engine.configure(plan, []Visitor{{Object: rememberLast}}); err != nil {
			t.Fatal(err)
		}
		asm.Slots[0].Arm(true)
		for object, wantsVisit := range map[mem.Address]bool{heap: true, heap + 16: !isMarkRow} {
			lastVisited = 0
			callAsC(mem.Address(asm.Trampoline(0)), object)
			if got := lastVisited == oop.Object(object); got != wantsVisit {
				t.Errorf("JDK %v, %s: header %d was visited: %v", r.jdks, r.purpose, object.Word(), got)
			}
		}
	}
	if markRows != 2 {
		t.Errorf("Serial has %d mark rows", markRows)
	}
}

func TestVisitorThatCanEnterTheRuntimeIsRefused(t *testing.T) {
	_, err := New(&Plan{collector: serial}, nil, Visitor{Object: remember})
	if err == nil || !strings.Contains(err.Error(), "hook.remember calls runtime.") {
		t.Errorf("got %v", err)
	}
}

func TestPatchingIsAllOrNothing(t *testing.T) {
	table := page(t, []byte{0: 1, 8: 2, 16: 3}, unix.PROT_READ)
	p, err := newPatcher()
	if err != nil {
		t.Fatal(err)
	}
	patches := []patch{{"first", table, []mem.Address{1}, 10}, {"second", table + 8, []mem.Address{7, 2}, 20}}
	check := func(when string, want [3]mem.Address) {
		t.Helper()
		now, err := newPatcher()
		protection, _ := now.protection(table)
		if got := *mem.At[[3]mem.Address](table); err != nil || got != want || protection != unix.PROT_READ {
			t.Errorf("%s: the table is %v, with protection %d (%v)", when, got, protection, err)
		}
	}

	for name, bad := range map[string]patch{
		"changed":  {"changed", table + 16, []mem.Address{4}, 30},
		"unmapped": {"unmapped", 8, []mem.Address{0}, 30},
	} {
		if err := p.applyAll(append(patches[:2:2], bad)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("a slot that is %s gave %v", name, err)
		}
		check("after a slot that is "+name, [3]mem.Address{1, 2, 3})
	}
	if err := p.applyAll(patches); err != nil {
		t.Fatal(err)
	}
	check("applied", [3]mem.Address{10, 20, 3})
	if err := p.revertAll(patches); err != nil {
		t.Fatal(err)
	}
	check("reverted", [3]mem.Address{1, 2, 3})
}

var resultOfOriginal uintptr

//go:nosplit
func doubleTheResult(frame *asm.Frame) {
	resultOfOriginal = frame.CallOriginal()
	frame.Return(2 * resultOfOriginal)
}

func TestFeatureInterceptsAndRestores(t *testing.T) {
	returnsSecondArgument := map[string][]byte{"amd64": {0x48, 0x89, 0xf0, 0xc3}, "arm64": {0xe0, 0x03, 0x01, 0xaa, 0xc0, 0x03, 0x5f, 0xd6}}
	original := page(t, returnsSecondArgument[runtime.GOARCH], unix.PROT_READ|unix.PROT_EXEC)
	slot := page(t, binary.LittleEndian.AppendUint64(nil, uint64(original)), unix.PROT_READ)
	flag := slot + mem.WordSize
	plan := &FeaturePlan{OutOfMemory, []Slot{{Address: slot, Original: original}, {Name: "the flag", Address: flag, Original: 1, text: "on\x00"}}}

	if err := plan.Apply(doubleTheResult); err == nil || slot.Word() != original {
		t.Fatalf("a flag that had changed gave %v, and left %#x in the slot", err, slot.Word())
	}
	plan.Slots[1].Original = 0
	if err := plan.Apply(func(*asm.Frame) { remember(nil, 0) }); err == nil || slot.Word() != original {
		t.Fatalf("an action that allocates gave %v", err)
	}
	if err := plan.Apply(doubleTheResult); err != nil {
		t.Fatal(err)
	}
	if got := callAsC(slot.Word(), 21); got != 42 || resultOfOriginal != 21 || flag.Word().CText() != "on" {
		t.Errorf("the call gave %d, the original %d, and the flag is %q", got, resultOfOriginal, flag.Word().CText())
	}
	if err := plan.Restore(); err != nil || slot.Word() != original || flag.Word() != 0 {
		t.Errorf("Restore gave %v, and left %#x and %#x", err, slot.Word(), flag.Word())
	}
}
