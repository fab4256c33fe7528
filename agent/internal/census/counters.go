package census

import (
	"math"

	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// counters is what one thread has seen of each class. The trampoline adds to them too.
type counters struct {
	objects, bytes buffer
	classes        uint32      // how many they have room for
	thread         mem.Address // the asm.Thread that points to them
}

// cover makes sure that the calling thread has counters for a class, and returns false if it cannot.
//
//go:nosplit
func (w *worker) cover(gc *hook.Worker, c *class) bool {
	return c.index < w.classes || w.addCounters(gc, c)
}

//go:nosplit
func (w *worker) addCounters(gc *hook.Worker, c *class) bool {
	thread := asm.CurrentThread()
	w.thread, w.random = mem.Of(thread), w.random+uint64(gc.Number)
	for count := workerCount.Load(); count <= uint32(gc.Number) && !workerCount.CompareAndSwap(count, uint32(gc.Number)+1); {
		count = workerCount.Load()
	}
	room := mem.Address(max(c.index+1, loadedClasses.Load()))
	ok := w.objects.reserve(room*mem.SizeOf[uint32]()) && w.bytes.reserve(2*w.objects.size)
	if ok {
		// An index beyond MaxClasses is how the trampoline tells an array.
		w.classes = uint32(min(w.objects.size/mem.SizeOf[uint32](), MaxClasses))
	} else {
		current.failed.Store(true)
	}
	thread.Objects, thread.Bytes, thread.Classes = uintptr(w.objects.base), uintptr(w.bytes.base), w.classes
	return ok
}

// countObject returns the object's size, and how many of its class the thread has now seen.
//
//go:nosplit
func (t *counters) countObject(o oop.Object, c *class) (size uint64, seen uint32) {
	objects := mem.Index[uint32](t.objects.base, mem.Address(c.index))
	if *objects == math.MaxUint32 {
		c.overflows.Add(1)
		*objects = 0
	}
	*objects++
	if size = c.shape.FixedSize(); size == 0 {
		size = o.SizeAs(c.shape)
		*mem.Index[uint64](t.bytes.base, mem.Address(c.index)) += size
	}
	return size, *objects
}

// takeCounts returns what all the threads have seen of a class, and starts its counts afresh.
//
//go:nosplit
func takeCounts(c *class) (objects, bytes uint64) {
	size := c.shape.FixedSize()
	for i := range workerCount.Load() {
		t := &workers[i%hook.MaxWorkers].counters
		if c.index >= t.classes {
			continue
		}
		// A page that was only read takes no memory.
		if count := mem.Index[uint32](t.objects.base, mem.Address(c.index)); *count != 0 {
			objects, *count = objects+uint64(*count), 0
			if size == 0 {
				sum := mem.Index[uint64](t.bytes.base, mem.Address(c.index))
				bytes, *sum = bytes+*sum, 0
			}
		}
	}
	if c.overflows.Load() != 0 {
		objects += uint64(c.overflows.Swap(0)) * math.MaxUint32
	}
	return objects, bytes + objects*size
}

//go:nosplit
func (t *counters) clearCounters() {
	zero(t.objects.base, t.objects.size)
	zero(t.bytes.base, t.bytes.size)
}

func (t *counters) freeCounters() {
	if t.classes = 0; t.thread != 0 {
		mem.At[asm.Thread](t.thread).Classes = 0
	}
	t.objects.free()
	t.bytes.free()
}

// takeArrays returns what all the threads have seen of large arrays, and starts those sums afresh.
//
//go:nosplit
func takeArrays() (all heapspace.Arrays) {
	for i := range workerCount.Load() {
		w := &workers[i%hook.MaxWorkers]
		all.Merge(w.arrays)
		w.arrays = heapspace.Arrays{}
	}
	return all
}
