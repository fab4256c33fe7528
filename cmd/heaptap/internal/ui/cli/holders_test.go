package cli

import (
	"strings"
	"testing"
)

func TestACutDumpIsNotTakenForAWholeOne(t *testing.T) {
	dump := succeed(t, "export", cacheGraph(t, 1000), "--format", "hprof")
	cut := fileWith(t, []byte(dump[:len(dump)/2]))
	if out := succeed(t, "holders", cut); !strings.Contains(out, "that is missing") || strings.Contains(out, "garbage") {
		t.Errorf("got %s", out)
	}
	if page := succeed(t, "report", cut, "-o", "-"); !strings.Contains(page, "This graph is incomplete") {
		t.Error("the page does not say that the dump is cut short")
	}
}
