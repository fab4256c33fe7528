package cli

import (
	"strings"
	"testing"
)

func TestRefsSortsAndNamesRoots(t *testing.T) {
	file := sampleFile(t)
	// The map is one reference, and weighs 48 bytes more than the 3,000 carts in it.
	for order, want := range map[string]string{"bytes": "java.util.HashMap", "references": "com.shop.Cart"} {
		if first := jsonRows(t, "refs", file, "CartCache", "--sort", order)[0]; first["to"] != want {
			t.Errorf("--sort %s starts with %v, want %s", order, first["to"], want)
		}
	}
	if text := succeed(t, "refs", file, "CartCache"); !strings.Contains(text, "its static fields are roots") {
		t.Errorf("a root is not called one:\n%s", text)
	}
}
