package ownership

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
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

// call puts a frame on top of the newest thread's, with one local.
func (a app) call(frame graph.Frame, local graph.Object) {
	thread := &a.Threads[len(a.Threads)-1]
	thread.Frames = slices.Insert(thread.Frames, 0, frame)
	for i, r := range a.Roots {
		if r.Thread == len(a.Threads) && r.Frame != 0 {
			a.Roots[i].Frame++
		}
	}
	a.Roots = append(a.Roots, graph.Root{Handle: graphtest.Handle(local), Kind: graph.LocalRoot, Thread: len(a.Threads), Frame: 1})
}

func TestAMethodOnlyBorrowsWhatItsCallerHolds(t *testing.T) {
	for _, callee := range []graph.Frame{{Class: "java.util.Arrays", Method: "copyOf"}, {Class: "shop.Item", Method: "<init>"}} {
		a := newApp()
		elements := a.Array(a.array, 0, a.items(100)...)
		export := a.New(a.Class("shop.Export", 0, "rows"), a.New(a.arrayList, elements))
		a.Thread("main", a.New(a.thread), graph.Frame{Class: "shop.App", Method: "main"}, export)
		a.call(callee, elements)
		expect(t, a.analyze(t).Holders[0], "shop.Export.rows", `thread "main" > local in shop.App.main > Export.rows`)
	}
}

func TestALocalOfTheJDKHasItsCaller(t *testing.T) {
	a := newApp()
	a.Thread("main", a.New(a.thread), graph.Frame{Class: "shop.App", Method: "main", File: "App.java", Line: 8})
	a.call(graph.Frame{Class: "java.nio.file.Files", Method: "readAllLines", File: "Files.java", Line: 3}, a.list(a.items(100)...))
	expect(t, a.analyze(t).Holders[0], "java.nio.file.Files.readAllLines",
		`thread "main" > local in java.nio.file.Files.readAllLines (Files.java:3), called from shop.App.main (App.java:8)`)
}
