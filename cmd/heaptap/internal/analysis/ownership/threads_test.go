package ownership

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
)

// At an OutOfMemoryError the thrower is usually inside the collection that leaks.
func TestACollectionInUseIsFreedOnceTheThreadsLeaveIt(t *testing.T) {
	a := newApp()
	list := a.list(a.items(100)...)
	a.Static(a.main, "pending", list)
	for _, method := range []string{"add", "grow", "addAll", "size"} {
		a.Thread(method, a.New(a.thread), graph.Frame{Class: "java.util.ArrayList", Method: method}, list)
	}
	if h := a.analyze(t).Holders[0]; h.Frees != 0 || !slices.Equal(h.AlsoHeldBy, []string{"running threads"}) || h.FreesWith != h.Bytes {
		t.Errorf("the holder is %+v", h)
	}
}
