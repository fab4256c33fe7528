package agent

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/guard"
)

// restingThreads is how many threads Go keeps. Two are the runtime's own. The other four let one
// goroutine run and the poller wait while two more are in system calls or wait for the JVM.
const restingThreads = 6

// firstThread runs Go's init functions. It cannot end.
var firstThread = unix.Gettid()

// tuneRuntime readies the Go runtime for a long stay.
func tuneRuntime() {
	// Most of the agent's heap is long-lived tables, which Go's default would double.
	const garbagePercent = 25
	debug.SetGCPercent(garbagePercent)
	guard.Go(keepThreads)
}

// keepThreads holds Go at restingThreads. With fewer, the agent would stall just when it has a JVM
// that is out of threads to report on. More are left by a burst of work, as Go never ends a thread.
func keepThreads() {
	const runtimeThreads = 2
	occupyThreads(restingThreads - runtimeThreads - 1) // the last then runs the other goroutines
	count := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	for range time.Tick(time.Second) {
		metrics.Read(count)
		for range int(count[0].Value.Uint64()) - restingThreads {
			endThread()
		}
	}
}

// occupyThreads takes n threads at once, and gives them back.
func occupyThreads(n int) {
	onOwnThread(func() {
		defer runtime.UnlockOSThread()
		if n > 1 {
			occupyThreads(n - 1)
		} else {
			time.Sleep(time.Millisecond)
		}
	})
}

// endThread relies on Go ending the thread of a goroutine that returns while locked to it.
func endThread() {
	onOwnThread(func() {
		if unix.Gettid() == firstThread {
			defer runtime.UnlockOSThread()
			endThread()
		}
	})
}

func onOwnThread(run func()) {
	var done sync.WaitGroup
	done.Add(1)
	guard.Go(func() {
		defer done.Done()
		runtime.LockOSThread()
		run()
	})
	done.Wait()
}
