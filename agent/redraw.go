package agent

// #include "redraw.h"
import "C"

import (
	"errors"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// Before JDK 25, HotSpot's sampler loses its place when an object is allocated outside the thread's
// buffer. Large objects then get a fifth too few samples and their neighbours a fifth too many,
// and on JDK 11 the rest of the buffer gets none. The distance between samples is exponential,
// so drawing it anew at each such allocation is all that it takes to be right.
const samplerKeepsPlaceSince, samplerMissesNoneSince = 25, 17

var heapClasses = []string{
	"G1CollectedHeap", "ParallelScavengeHeap", "SerialHeap", "GenCollectedHeap",
	"ZCollectedHeap", "XCollectedHeap", "ShenandoahHeap", "EpsilonHeap",
}

// redraw is the heap's mem_allocate slot while it is replaced. The zero value is no replacement.
type redraw struct{ slot, original mem.Address }

var (
	redrawing  = mem.Address(C.heaptap_allocate_outside_tlab)
	redrawPlan = &C.heaptap_redraw
)

func startRedraw(t *jvmti.Thread, debugFile string) (redraw, error) {
	if t.OffersVersion(samplerKeepsPlaceSince) {
		return redraw{}, nil
	}
	lib, err := readLibJVM(debugFile)
	if err != nil {
		return redraw{}, err
	}
	defer lib.symbols.Close()
	r, plan, err := planRedraw(lib.vm.Query())
	if err == nil {
		*redrawPlan = plan
		err = hook.Swap("mem_allocate", r.slot, r.original, redrawing)
	}
	if err != nil {
		return redraw{}, err
	}
	redrawPlan.on = true
	return r, nil
}

func planRedraw(q *vmvars.Query) (r redraw, plan C.heaptap_redraw_plan, err error) {
	const longestVtable = 128
	plan.current_thread = C.uintptr_t(q.Symbol("ThreadLocalStorage::thread"))
	plan.pick_next_sample = C.uintptr_t(q.Symbol("ThreadHeapSampler::pick_next_sample"))

	// VMStructs leaves out two of the fields, but has their neighbours.
	tlab, wasteLimit := q.Field("Thread::_tlab"), q.Field("ThreadLocalAllocBuffer::_refill_waste_limit")
	q.Check(q.Field("ThreadLocalAllocBuffer::_number_of_refills") == wasteLimit+3*mem.WordSize, "its allocation buffers have an unknown layout")
	plan.tlab_uncounted = C.uintptr_t(tlab + wasteLimit + 2*mem.WordSize)
	plan.countdown = C.uintptr_t(q.Field("Thread::_allocated_bytes") + mem.WordSize)
	plan.tlab_top = C.uintptr_t(tlab + q.Field("ThreadLocalAllocBuffer::_top"))
	plan.tlab_end = C.uintptr_t(tlab + q.Field("ThreadLocalAllocBuffer::_end"))

	vtable := q.Word(q.Word(q.Field("Universe::_collectedHeap")))
	slots := q.Words(vtable, longestVtable)
	if err := q.Err(); err != nil {
		return r, plan, err
	}
	// The words past this vtable's end may be another heap's, so the first match counts.
	var candidates []mem.Address
	for _, class := range heapClasses {
		if name := class + "::mem_allocate(unsigned long, bool*)"; q.HasSymbol(name) {
			candidates = append(candidates, q.Symbol(name))
		}
	}
	i := slices.IndexFunc(slots, func(slot mem.Address) bool { return slices.Contains(candidates, slot) })
	if i < 0 {
		return r, plan, errors.New("its heap has no known mem_allocate")
	}
	plan.mem_allocate = C.uintptr_t(slots[i])
	return redraw{vtable + mem.Address(i)*mem.WordSize, slots[i]}, plan, nil
}

func (r redraw) stop() {
	if r.slot != 0 {
		redrawPlan.on = false
		// Should this fail, the replacement only passes the call on.
		_ = hook.Swap("mem_allocate", r.slot, redrawing, r.original)
	}
}
