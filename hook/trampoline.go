package hook

import (
	"fmt"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// The first trampolines are for the collector's slots. Then each feature has one, and each callback.
const (
	otherSlots     = 3 + maxCallbacks
	collectorSlots = asm.MaxSlots - otherSlots
)

// otherActions is never cleared, since a JVM thread may be in a trampoline long after Restore.
var otherActions [otherSlots]func(*asm.Frame)

func init() { asm.Handler = runtimefree.Indirect(handle) }

//go:nosplit
func handle(frame *asm.Frame) {
	if i := frame.Slot; i < collectorSlots {
		engine.slots[i].action(&engine, frame)
	} else {
		otherActions[(i-collectorSlots)%otherSlots](frame)
	}
}

// install gives one of the other trampolines its action and its original function. It patches nothing.
func install(i int, original mem.Address, action func(*asm.Frame)) *asm.Slot {
	otherActions[i-collectorSlots] = action
	asm.Slots[i].Original = uintptr(original)
	return &asm.Slots[i]
}

// patch returns the change that puts trampoline i in the slot, or its text in a flag.
func (s Slot) patch(i int) patch {
	change := patch{s.Name, s.Address, []mem.Address{s.Original}, mem.Address(asm.Trampoline(i))}
	if s.Unresolved != 0 {
		change.from = []mem.Address{s.Unresolved, s.Original}
	}
	if s.text != "" {
		change.to = mem.OfText(s.text)
	}
	return change
}

// checkRuntimeFree checks the functions, and one trampoline, of which the others are copies.
func checkRuntimeFree(functions ...any) error {
	if err := runtimefree.CheckFunctions(append(functions, asm.Trampoline(0))...); err != nil {
		return fmt.Errorf("code for GC threads could enter the Go runtime: %w; "+
			"mark it //go:nosplit, remove what allocates or can panic, and build with optimisation", err)
	}
	return nil
}
