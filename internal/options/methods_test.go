package options

import (
	"slices"
	"testing"
)

func TestCalls(t *testing.T) {
	o, err := Parse("calls=a.Pool.acquire + a.Pool$Entry.<init>+a.Pool.acquire")
	if want := []Method{{"a.Pool", "acquire"}, {"a.Pool$Entry", "<init>"}}; err != nil || !slices.Equal(o.Calls, want) {
		t.Errorf("got %v, %v", o.Calls, err)
	}
	for _, text := range []string{"", "on", "acquire", "a.Pool.", "a..b", "a.B.c+", "a.B.c()", "a.B.*", "a/B.c", "a.B::c", "a.B.\x00"} {
		if _, err := Parse("calls=" + text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestCheckDeadlockIsMapped(t *testing.T) {
	translated, ignored := translateHeapStats([]setting{{key: "check_deadlock", value: "true"}})
	var o Options
	o.given = map[string]string{}
	if len(translated) != 1 || len(ignored) != 0 || o.apply(translated[0]) != nil || !o.AlertDeadlock {
		t.Errorf("got %v, and %v ignored", translated, ignored)
	}
}
