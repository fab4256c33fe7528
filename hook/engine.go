package hook

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// Engine is the hooks of this process's JVM. Apply, Restore and Drain are each for one goroutine at a time.
type Engine struct {
	// New sets these once, since a GC thread may still be in a trampoline long after Restore.
	jvm          addresses
	collector    collector
	slots        [collectorSlots]Slot
	slotCount    uint
	patches      []patch
	visitors     [maxVisitors]Visitor // an array, so that no index needs a check
	visitorCount uint
	// countsInAssembly is set if the census is the only visitor that wants objects.
	countsInAssembly bool

	heap heapState

	// epoch rises at each Apply and Restore, so it is odd while the hooks are in place. A pass that
	// outlives its epoch has missed objects.
	epoch   atomic.Uint64
	exiting atomic.Bool // the JVM is stopping its collector

	// lock guards the plain fields of the collections, the pass and the scan.
	lock      mem.Lock
	running   [kinds]Collection // a young collection can run inside a concurrent cycle
	lastCause mem.Address       // of the latest collection that had one
	pass      passState
	scan      bitmapScan
	cycles    cycleRequests
	schedule  passSchedule
	finished  collectionQueue
	cpuTime   atomic.Int64 // nanoseconds that GC threads have spent in scans and in Finish
	workers   [MaxWorkers]Worker
}

// heapState is where each collector keeps what its scan needs. One is in use.
type heapState struct {
	parallel   parallelHeap
	g1         g1Heap
	z          zHeap
	shenandoah shenandoahHeap
}

// engine is the one that the trampolines call.
var engine Engine

// New makes the one engine that a process can have, and patches nothing yet. It first proves that
// the plan reads the witnesses correctly, and that no callback can reach the Go runtime.
func New(plan *Plan, witnesses []Witness, visitors ...Visitor) (*Engine, error) {
	if engine.slotCount != 0 {
		return nil, errors.New("this process has an engine already")
	}
	if len(visitors) > maxVisitors {
		return nil, fmt.Errorf("there can be at most %d visitors", maxVisitors)
	}
	if err := checkRuntimeFree(callbacks(plan.collector, visitors)...); err != nil {
		return nil, err
	}
	if err := prove(plan.layout, witnesses); err != nil {
		return nil, err
	}
	if err := engine.configure(plan, visitors); err != nil {
		return nil, err
	}
	return &engine, nil
}

// callbacks lists the functions that the engine calls through its tables.
func callbacks(c *collector, visitors []Visitor) []any {
	functions := []any{traceHeap.action, c.begin, c.beforeYoung, c.afterYoung, c.scanUnit}
	for _, r := range c.rows {
		functions = append(functions, r.action)
	}
	for _, v := range visitors {
		functions = slices.Concat(functions, []any{v.Begin, v.Object, v.Elements, v.Finish, v.End}, v.Indirect)
	}
	return functions
}

func (e *Engine) configure(plan *Plan, visitors []Visitor) error {
	e.jvm, e.collector, e.heap = plan.jvm, *plan.collector, plan.heap
	if err := e.heap.g1.reserveMemory(); err != nil {
		return err
	}
	if err := e.finished.open(); err != nil {
		return err
	}
	e.visitorCount, e.slotCount = uint(copy(e.visitors[:], visitors)), uint(copy(e.slots[:], plan.Slots))

	layout := plan.layout
	oop.Use(layout)
	needsEveryObject := func(v Visitor) bool { return !v.IsCensus && (v.Object != nil || v.Elements != nil) }
	e.countsInAssembly = !slices.ContainsFunc(visitors, needsEveryObject) && !layout.ForwardedHeaders
	asm.Count.KlassOffset, asm.Count.KlassMask = uintptr(layout.KlassOffset), uintptr(layout.KlassMask)
	asm.Count.MirrorSizeOffset = uintptr(layout.MirrorSizeOffset)
	asm.Count.LengthOffset, asm.Count.AlignMask = uintptr(layout.LengthOffset), uintptr(layout.Alignment-1)

	for i, slot := range plan.Slots {
		trampoline := &asm.Slots[i]
		trampoline.Original, trampoline.Object = uintptr(slot.Original), slot.object
		if slot.check == headerMark {
			trampoline.LiveMask, trampoline.LiveValue = uintptr(layout.LockMask), uintptr(layout.MarkedValue)
		}
		if e.countsInAssembly && !slot.alwaysInGo {
			trampoline.Counts = 1
		}
		if slot.bounded {
			trampoline.Bounded = 1
		}
		trampoline.Arm(slot.armed == always)
		e.patches = append(e.patches, slot.patch(i))
	}
	return nil
}

//go:nosplit
func (e *Engine) isApplied() bool { return e.epoch.Load()%2 == 1 }

// Apply patches every slot, or none. Collections that are under way are not seen.
func (e *Engine) Apply() error {
	if e.isApplied() {
		return errors.New("the hooks are in place already")
	}
	// Until the epoch turns, the hooks start nothing.
	if err := applyPatches(e.patches); err != nil {
		return err
	}
	e.cycles.running.Store(false)
	e.epoch.Add(1)
	return nil
}

// Restore gives every slot back, even during a collection. It reports whether the visitors are
// idle; if not, they may get a few more calls, and their End comes after the next Apply.
func (e *Engine) Restore() (idle bool, err error) {
	e.cycles.requesting.Lock()
	defer e.cycles.requesting.Unlock()
	return e.stopPasses(), revertPatches(e.patches)
}

// stopPasses is nosplit so that its goroutine is not preempted while it holds the lock.
//
//go:nosplit
func (e *Engine) stopPasses() (idle bool) {
	e.lock.Acquire()
	e.epoch.Add(e.epoch.Load() % 2)
	e.armObjectSlots(false)
	idle = !e.pass.open
	e.lock.Release()
	return idle
}

// Wait returns when there may be something to Drain: at once after a collection that had a pass,
// within a second after any other, and on Wake.
func (e *Engine) Wait() { e.finished.wait(time.Second) }

// Wake ends a Wait.
func (e *Engine) Wake() { mem.Signal(e.finished.eventfd) }

// Drain hands over the collections that have finished, oldest first.
func (e *Engine) Drain(receive func(*Collection)) { e.finished.drain(receive) }

// Cost returns the CPU time that GC threads have spent in bitmap scans and in Finish, and the
// number of collections that were lost because Drain fell behind.
func (e *Engine) Cost() (cpu time.Duration, dropped uint64) {
	return time.Duration(e.cpuTime.Load()), e.finished.dropped.Load()
}
