package frames

import "testing"

func TestFirstOfApplication(t *testing.T) {
	stack := []string{
		"java.util.ArrayList.<init>(ArrayList.java:1)",
		"shop.Cart$$Lambda.apply(Unknown Source)",
		"java.util.HashMap.computeIfAbsent(HashMap.java:2)",
		"shop.Cart.lambda$add$0(Cart.java:3)",
		"shop.Cart.add(Cart.java:4)",
	}
	for frames, want := range map[int]int{5: 3, 3: 0, 0: 0} {
		if got := FirstOfApplication(stack[:frames]); got != want {
			t.Errorf("of %d frames: got %d, want %d", frames, got, want)
		}
	}
}
