package javaname

import (
	"slices"
	"strings"
)

var jdkPackages = [...]string{"java.", "javax.", "jdk.", "sun.", "com.sun."}

// IsJDK reports whether a class or a stack frame is in one of the JDK's packages, spelled with dots
// or slashes. It is for when the class's loader is not known. A GC thread may call it.
//
//go:nosplit
func IsJDK(name string) bool {
packages:
	for p := range jdkPackages {
		prefix := jdkPackages[p]
		for i := range len(prefix) {
			if i >= len(name) || name[i] != prefix[i] && (name[i] != '/' || prefix[i] != '.') {
				continue packages
			}
		}
		return true
	}
	return false
}

// FirstOfApplication takes frames such as "a.B.method(B.java:12)", and returns the position of the innermost
// one outside the JDK, or 0. A lambda's generated class has no source, and is passed over.
func FirstOfApplication(stack []string) int {
	return max(0, slices.IndexFunc(stack, func(frame string) bool { return !IsJDK(frame) && !strings.Contains(frame, "$$Lambda") }))
}
