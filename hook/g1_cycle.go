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

var (
	wantCycle     atomic.Bool
	cyclesStarted atomic.Uint64
	// asking counts the requests whose cycle has not ended. At exit it no longer falls.
	asking atomic.Int32
)

// onCollect receives G1CollectedHeap::collect(cause).
//
//go:nosplit
func onCollect(frame *asm.Frame) {
	if !wantCycle.Load() || !mem.Equal(causeName(uint32(frame.Args[1])).CText(), "JvmtiEnv ForceGarbageCollection") {
		return
	}
	for cause := range uint32(maxCauses) {
		if !walk.exiting.Load() && mem.Equal(causeName(cause).CText(), g1Found.cycles.cause) {
			frame.Args[1] = uintptr(cause)
			return
		}
	}
	frame.Done = 1 // better no collection than a full one
}

// onStopUnlessAsking leaves JDK 8's marking thread running if we are asking for a cycle as the JVM
// exits. Were the cycle to start without that thread, the next pause would wait for it for ever.
//
//go:nosplit
func onStopUnlessAsking(frame *asm.Frame) {
	onStop(frame)
	if asking.Load() > 0 {
		frame.Done = 1
	}
}

func requestG1Cycle(force func() error) error {
	// While mixed collections are due G1 answers with those, of which it plans about eight.
	const attempts, settle = 24, 20 * time.Millisecond
	asking.Add(1)
	defer func() {
		if !walk.exiting.Load() {
			asking.Add(-1)
		}
	}()
	release := keepHeapSize(g1Found.cycles.freeRatio)
	defer release()
	before := cyclesStarted.Load()
	for range attempts {
		// The pass of a cycle that is under way may be lost already, so let it end first.
		awaitCycleEnd()
		if cyclesStarted.Load() != before {
			return nil
		}
		if err := forceAsCycle(force); err != nil {
			return err
		}
		time.Sleep(settle)
	}
	return errors.New("G1 did not start a concurrent cycle; try again")
}

func forceAsCycle(force func() error) error {
	requesting.Lock()
	defer requesting.Unlock()
	if epoch.Load()%2 == 0 {
		return errors.New("the hooks have been removed")
	}
	wantCycle.Store(true)
	defer wantCycle.Store(false)
	return force()
}

func awaitCycleEnd() {
	for cycleRunning.Load() && epoch.Load()%2 == 1 && !walk.exiting.Load() {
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
