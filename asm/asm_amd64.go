package asm

// trampolines is filled in by the assembly.
var trampolines [MaxSlots]uintptr

func trampoline(i int) uintptr { return trampolines[uint(i)%MaxSlots] }

// The trampolines jump to these.
func intercept()
func interceptBounded()
func callHandler()
