// Package frames reads Java stack frames, which are spelled "a.B.method(B.java:12)".
package frames

import (
	"slices"
	"strings"
)

var jdkRoots = []string{"java", "javax", "jdk", "sun"}

// FirstOfApplication returns the position of the innermost frame outside the JDK, which is the code
// to open. A lambda's generated class has no source, and is passed over. It is 0 if there is none.
func FirstOfApplication(stack []string) int {
	return max(0, slices.IndexFunc(stack, func(frame string) bool {
		root, _, _ := strings.Cut(frame, ".")
		return !slices.Contains(jdkRoots, root) && !strings.Contains(frame, "$$Lambda")
	}))
}
