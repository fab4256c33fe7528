package hook

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// g1Cycles is what it takes to have G1 start a cycle. Its forced collection is a full one, so
// onCollect swaps the cause for one that G1 answers with a cycle.
type g1Cycles struct {
	cause string
	// freeRatio is the flag that has Remark shrink the heap, where it does.
	freeRatio mem.Address
}

func locateG1Cycles(p *planner, cause string) g1Cycles {
	c := g1Cycles{cause: cause}
	if p.Has("G1PeriodicGCInvokesConcurrent") {
		// Without the first flag the periodic cause, too, means a full collection.
		p.jvm.cycleFlag, c.freeRatio = p.Flag("G1PeriodicGCInvokesConcurrent"), p.Flag("MaxHeapFreeRatio")
	}
	return c
}

// onCollect receives G1CollectedHeap::collect(cause).
//
//go:nosplit
func (e *Engine) onCollect(frame *asm.Frame) {
	if !e.cycles.swapCause.Load() || !mem.Equal(e.jvm.nameOfCause(uint32(frame.Args[1])).CText(), "JvmtiEnv ForceGarbageCollection") {
		return
	}
	for cause := range uint32(maxCauses) {
		if !e.exiting.Load() && mem.Equal(e.jvm.nameOfCause(cause).CText(), e.heap.g1.cycles.cause) {
			frame.Args[1] = uintptr(cause)
			return
		}
	}
	frame.Return(0) // the request must never become a full collection
}

// onStopUnlessRequested leaves JDK 8's marking thread running if we are asking for a cycle as the JVM
// exits. Were the cycle to start without that thread, the next pause would wait for it for ever.
//
//go:nosplit
func (e *Engine) onStopUnlessRequested(frame *asm.Frame) {
	e.onStop(frame)
	if e.cycles.pending.Load() > 0 {
		frame.Return(0)
	}
}

func (e *Engine) requestG1Cycle(force func() error) error {
	// While mixed collections are due G1 answers with those, of which it plans about eight.
	const attempts, timeToStart = 24, 20 * time.Millisecond
	e.cycles.pending.Add(1)
	defer func() {
		if !e.exiting.Load() {
			e.cycles.pending.Add(-1)
		}
	}()
	release := keepHeapSize(e.heap.g1.cycles.freeRatio)
	defer release()
	before := e.cycles.started.Load()
	for range attempts {
		// A cycle that is under way shows an older heap, and its pass may have been abandoned.
		e.awaitCycleEnd()
		if e.cycles.started.Load() != before {
			return nil
		}
		if err := e.forceAsCycle(force); err != nil {
			return err
		}
		time.Sleep(timeToStart)
	}
	return errors.New("G1 did not start a concurrent cycle; try again")
}

func (e *Engine) forceAsCycle(force func() error) error {
	e.cycles.requesting.Lock()
	defer e.cycles.requesting.Unlock()
	if !e.isApplied() {
		return errors.New("the hooks have been removed")
	}
	e.cycles.swapCause.Store(true)
	defer e.cycles.swapCause.Store(false)
	return force()
}

func (e *Engine) awaitCycleEnd() {
	for e.cycles.running.Load() && e.isApplied() && !e.exiting.Load() {
		time.Sleep(5 * time.Millisecond)
	}
}

// keepHeapSize stops G1 from shrinking the heap because of a cycle that the application did not
// need. It would pay to grow it again, with more young collections meanwhile.
func keepHeapSize(freeRatio mem.Address) (release func()) {
	const never = 100
	if freeRatio == 0 {
		return func() {}
	}
	flag := mem.At[atomic.Uint32](freeRatio)
	was := flag.Swap(never)
	return func() { flag.CompareAndSwap(never, was) }
}
