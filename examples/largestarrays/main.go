// Largestarrays is an agent that prints the ten largest live arrays after each snapshot.
package main

import (
	"fmt"
	"sync/atomic"
	"syscall"

	"github.com/heaptap/heaptap/agent"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

var largest, result [10]struct { // largest first
	bytes, chars int
	class        [255]byte // a copy, since the class may be gone by the time of printing
}
var tenth, busy atomic.Int64 // the size to beat, and a spin lock

//go:nosplit
func object(_ *hook.Worker, o oop.Object) {
	if !o.Klass().Shape().IsArray() || int64(o.Size()) <= tenth.Load() {
		return
	}
	for busy.Swap(1) == 1 { // several GC threads can be here
	}
	if last := &largest[9]; int(o.Size()) > last.bytes {
		last.bytes, last.chars = int(o.Size()), copy(last.class[:], o.Klass().Name())
	}
	for i := 9; i > 0 && largest[i].bytes > largest[i-1].bytes; i-- {
		largest[i], largest[i-1] = largest[i-1], largest[i]
	}
	tenth.Store(int64(largest[9].bytes))
	busy.Store(0)
}

//go:nosplit
func end(complete bool) {
	for busy.Swap(1) == 1 {
	}
	if complete {
		result = largest
	}
	clear(largest[:])
	tenth.Store(0)
	busy.Store(0)
}

func report(*snapshot.Snapshot) {
	for busy.Swap(1) == 1 {
	}
	newest := result
	busy.Store(0)
	for _, a := range newest {
		_, _ = syscall.Write(2, fmt.Appendf(nil, "%d bytes: %q\n", a.bytes, snapshot.SourceName(string(a.class[:a.chars]))))
	}
}

func init() {
	agent.Start(agent.Extension{Visitor: hook.Visitor{Object: object, End: end}, After: report})
}
func main() {}
