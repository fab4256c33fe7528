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
var visitor = hook.Visitor{Object: visit, End: end}
var busy atomic.Bool // a spin lock, since several GC threads call visit at once

//go:nosplit
func visit(_ *hook.Worker, o oop.Object) {
	if !o.Klass().Shape().IsArray() || int(o.Size()) <= largest[9].bytes { // a stale bound is only lower
		return
	}
	for busy.Swap(true) {
	}
	if last := &largest[9]; int(o.Size()) > last.bytes {
		last.bytes, last.chars = int(o.Size()), copy(last.class[:], o.Klass().Name())
	}
	for i := 9; i > 0 && largest[i].bytes > largest[i-1].bytes; i-- {
		largest[i], largest[i-1] = largest[i-1], largest[i]
	}
	busy.Store(false)
}

//go:nosplit
func end(complete bool) {
	for busy.Swap(true) {
	}
	if complete {
		result = largest
	}
	clear(largest[:])
	busy.Store(false)
}

func show(*snapshot.Snapshot) {
	for busy.Swap(true) {
	}
	newest := result
	busy.Store(false)
	for _, a := range newest {
		_, _ = syscall.Write(2, fmt.Appendf(nil, "%d bytes: %q\n", a.bytes, snapshot.SourceName(string(a.class[:a.chars]))))
	}
}

func init() { agent.Start(agent.Extension{Visitor: visitor, After: show}) }
func main() {}
