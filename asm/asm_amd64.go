package asm

// These are parts of intercept.
func interceptOther()
func interceptBounded()
func callHandler()
