package agent

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/heaptap/heaptap/agent/internal/guard"
)

// tuneRuntime readies the Go runtime for a long stay, once a session has started.
func tuneRuntime() {
	// Most of the agent's heap is long-lived tables, which Go's default would double.
	const garbagePercent = 25
	debug.SetGCPercent(garbagePercent)
	reserveThreads()
	debug.FreeOSMemory() // the index of libjvm's symbols is garbage by now
}

// reserveThreads makes Go start the threads that it may need, which it then keeps. Otherwise the
// agent would stall just when it has a JVM that is out of threads to report on.
var reserveThreads = sync.OnceFunc(func() {
	const threads = 6
	var locked sync.WaitGroup
	locked.Add(threads)
	for range threads {
		guard.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	locked.Wait()
})
