package hook

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// What the trampolines' handlers read. New sets it once, since a GC thread may still be in a
// trampoline long after Restore.
var (
	jvm       addresses
	active    collector
	slotCount uint
	// countInAssembly lets asm.Count keep objects from the first visitor. No other may want them.
	countInAssembly bool
)

// Engine is the hooks of this process's JVM. Apply, Restore and Drain are each for one goroutine at a time.
type Engine struct {
	patches []patch
}

// New makes the one engine that a process can have, and patches nothing yet. It first proves that
// the plan reads the witnesses correctly, and that no callback can reach the Go runtime.
func New(plan *Plan, witnesses []Witness, all ...Visitor) (*Engine, error) {
	if slotCount != 0 {
		return nil, errors.New("this process has an engine already")
	}
	if len(all) > maxVisitors {
		return nil, fmt.Errorf("there can be at most %d visitors", maxVisitors)
	}
	if err := checkRuntimeFree(callbacks(plan.collector, all)...); err != nil {
		return nil, err
	}
	if err := prove(plan.layout, witnesses); err != nil {
		return nil, err
	}
	eventfd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("making an eventfd: %w", err)
	}
	finished.eventfd = eventfd
	return configure(plan, all), nil
}

func configure(plan *Plan, all []Visitor) *Engine {
	layout := plan.layout
	oop.Use(layout)
	jvm, active = plan.jvm, *plan.collector
	if plan.commit != nil {
		plan.commit()
	}
	visitorCount, slotCount = uint(copy(visitors[:], all)), uint(len(plan.Slots))
	wantsObjects := func(v Visitor) bool { return v.Object != nil || v.Elements != nil }
	countInAssembly = len(all) > 0 && !slices.ContainsFunc(all[1:], wantsObjects) && !layout.ForwardedHeaders
	asm.Count.KlassOffset, asm.Count.KlassMask = uintptr(layout.KlassOffset), uintptr(layout.KlassMask)
	asm.Count.LengthOffset, asm.Count.AlignMask = uintptr(layout.LengthOffset), uintptr(layout.Alignment-1)

	e := &Engine{}
	for i, slot := range plan.Slots {
		trampoline := install(i, slot)
		if slot.check == headerMark {
			trampoline.LiveMask, trampoline.LiveValue = uintptr(layout.LockMask), uintptr(layout.MarkedValue)
		}
		if countInAssembly && !slot.alwaysInGo {
			trampoline.Counts = 1
		}
		if slot.bounded {
			trampoline.Bounded = 1
		}
		if slot.object == 0 {
			trampoline.Arm(true)
		}
		e.patches = append(e.patches, slot.patch(i))
	}
	return e
}

// callbacks lists the functions that the engine calls through its tables.
func callbacks(c *collector, all []Visitor) []any {
	functions := []any{zIsMarked, brackets.action, c.begin, c.young, c.walk}
	for _, r := range c.rows {
		functions = append(functions, r.action)
	}
	for _, v := range all {
		functions = slices.Concat(functions, []any{v.Begin, v.Object, v.Elements, v.Finish, v.End}, v.Indirect)
	}
	return functions
}

// Apply patches every slot, or none. Collections that are under way are not seen.
func (e *Engine) Apply() error {
	if epoch.Load()%2 == 1 {
		return errors.New("the hooks are in place already")
	}
	// Until the epoch turns, the hooks start nothing.
	if err := applyPatches(e.patches); err != nil {
		return err
	}
	cycleRunning.Store(false)
	epoch.Add(1)
	return nil
}

// Restore gives every slot back, even during a collection. It reports whether the visitors are
// idle; if not, they may get a few more calls, and their End comes after the next Apply.
func (e *Engine) Restore() (idle bool, err error) {
	requesting.Lock()
	defer requesting.Unlock()
	idle = stopPasses()
	return idle, revertPatches(e.patches)
}

// stopPasses is nosplit so that its goroutine is not put aside while it holds the lock.
//
//go:nosplit
func stopPasses() (idle bool) {
	pass.lock.Acquire()
	epoch.Add(epoch.Load() % 2)
	armObjectSlots(false)
	idle = !pass.open
	pass.lock.Release()
	return idle
}

// Wait returns when there may be something to Drain: at once after a collection that had a pass,
// within a second after any other, and on Wake.
func (e *Engine) Wait() {
	const pollMilliseconds = 1000
	// Either call fails only for a signal, or for having nothing to read.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(finished.eventfd), Events: unix.POLLIN}}, pollMilliseconds)
	_, _ = unix.Read(finished.eventfd, make([]byte, 8))
}

// Wake ends a Wait.
func (e *Engine) Wake() { mem.Signal(finished.eventfd) }

// Drain hands over the collections that have finished, oldest first.
func (e *Engine) Drain(receive func(*Collection)) {
	for end := finished.written.Load(); finished.read.Load() < end; finished.read.Add(1) {
		receive(&finished.ring[finished.read.Load()%queueSize])
	}
}

// Cost returns the CPU time that GC threads have spent in walks and in Finish, and the number of
// collections that were lost because Drain fell behind.
func (e *Engine) Cost() (cpu time.Duration, dropped uint64) {
	return time.Duration(cpuTime.Load()), finished.dropped.Load()
}
