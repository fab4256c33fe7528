package alloc

// #include "samplerfix.h"
import "C"

import (
	"errors"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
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

// samplerFix is the heap's mem_allocate slot while it is replaced. The zero value is no replacement.
type samplerFix struct{ slot, original mem.Address }

var (
	replacement = mem.Address(C.heaptap_allocate_outside_tlab)
	fixPlan     = &C.heaptap_fix
)

func fixSampler(t *jvmti.Thread, debugFile string) (samplerFix, error) {
	if t.OffersVersion(samplerKeepsPlaceSince) {
		return samplerFix{}, nil
	}
	lib, err := hotspot.OpenLibJVM(debugFile)
	if err != nil {
		return samplerFix{}, err
	}
	defer lib.Close()
	f, plan, err := planFix(lib.VM.Query())
	if err == nil {
		*fixPlan = plan
		err = hook.Swap("mem_allocate", f.slot, f.original, replacement)
	}
	if err != nil {
		return samplerFix{}, err
	}
	fixPlan.on = true
	return f, nil
}

func planFix(q *vmvars.Query) (f samplerFix, plan C.heaptap_sampler_fix, err error) {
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
		return f, plan, err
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
		return f, plan, errors.New("its heap has no known mem_allocate")
	}
	plan.mem_allocate = C.uintptr_t(slots[i])
	return samplerFix{vtable + mem.Address(i)*mem.WordSize, slots[i]}, plan, nil
}

func (f samplerFix) stop() {
	if f.slot != 0 {
		fixPlan.on = false
		// Should this fail, the replacement only passes the call on.
		_ = hook.Swap("mem_allocate", f.slot, replacement, f.original)
	}
}
