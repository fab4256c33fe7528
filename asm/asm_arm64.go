package asm

const stubSize = 16

func trampoline(i int) uintptr { return firstStub() + uintptr(i)*stubSize }

func firstStub() uintptr

// stubs and intercept are entered from C only.
func stubs()
func intercept()
