package javaname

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

func TestIsJDK(t *testing.T) {
	for name, want := range map[string]bool{
		"java.util.HashMap": true, "java/util/HashMap": true, "com/sun/Foo": true, "jdk.internal.misc.Unsafe": true,
		"javassist.ClassPool": false, "com.sunrise.Foo": false, "java": false, "": false,
	} {
		if IsJDK(name) != want {
			t.Errorf("IsJDK(%q) should be %v", name, want)
		}
	}
}
