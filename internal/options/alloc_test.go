package options

import (
	"math"
	"testing"
)

func TestAllocWindows(t *testing.T) {
	for text, want := range map[string]SizeRange{
		"off": {}, "ON": {0, math.MaxInt64}, "64k..128K": {64 << 10, 128 << 10}, "1m..": {1 << 20, math.MaxInt64},
		"..24": {0, 24}, "1.5k .. 2kb": {1536, 2048},
	} {
		if o, err := Parse("alloc=" + text); err != nil || o.Alloc != want {
			t.Errorf("alloc=%s gives %v, %v", text, o.Alloc, err)
		}
	}
	for _, text := range []string{"64k", "128k..64k", "0..0", "1...5k", "a..b", "64k-128k", "-1..5"} {
		if _, err := Parse("alloc=" + text); err == nil {
			t.Errorf("alloc=%s is accepted", text)
		}
	}
}
