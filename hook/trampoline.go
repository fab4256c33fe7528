package hook

import (
	"fmt"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// collectorSlots is how many trampolines, from the first, a collector's plan can have.
const collectorSlots = asm.MaxSlots - len(Features) - maxCallbacks

// installed has the slot that each trampoline stands in. A JVM thread may still be in a trampoline
// long after its slot was restored, so an entry is never cleared.
var installed [asm.MaxSlots]Slot

func init() { asm.Handler = runtimefree.Indirect(handle) }

//go:nosplit
func handle(frame *asm.Frame) { installed[frame.Slot%asm.MaxSlots].action(frame) }

// install gives trampoline i to a slot, and patches nothing.
func install(i int, slot Slot) *asm.Slot {
	installed[i] = slot
	trampoline := &asm.Slots[i]
	trampoline.Original, trampoline.Object = uintptr(slot.Original), slot.object
	return trampoline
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
