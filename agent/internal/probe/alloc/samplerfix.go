package alloc

// #include "samplerfix.h"
import "C"

import (
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// Before JDK 25, HotSpot's sampler loses its place when an object is allocated outside the thread's
// buffer. Large objects then get a fifth too few samples and their neighbours a fifth too many,
// and on JDK 11 the rest of the buffer gets none. The distance between samples is exponential,
// so drawing it anew at each such allocation is all that it takes to be right.
const samplerKeepsPlaceSince, samplerMissesNoneSince = 25, 17

// samplerFix is the row that intercepts allocations outside the buffer. The zero value is no fix.
type samplerFix struct{ plan *hook.FeaturePlan }

var (
	pickNextSample = mem.Address(C.heaptap_pick_next_sample)
	fixPlan        = &C.heaptap_fix
	// tlab is the offsets in a Thread of its allocation buffer's fields.
	tlab struct{ top, end, bytesSinceSample mem.Address }
)

// onAllocationOutsideTLAB runs on a Java thread that is in the VM, so once the allocation has
// returned, no collection can take the thread's buffer.
//
//go:nosplit
func onAllocationOutsideTLAB(frame *asm.Frame) {
	frame.CallOriginal()
	if thread := mem.Call(pickNextSample, 0, 0, 0); thread != 0 {
		// The next allocation takes the slow path, where HotSpot marks the new distance in the buffer.
		*mem.At[mem.Address](thread + tlab.end) = (thread + tlab.top).Word()
		*mem.At[mem.Address](thread + tlab.bytesSinceSample) = 0
	}
}

func fixSampler(t *jvmti.Thread, debugFile string) (samplerFix, error) {
	if t.OffersVersion(samplerKeepsPlaceSince) {
		return samplerFix{}, nil
	}
	lib, err := hotspot.OpenLibJVM(debugFile)
	if err != nil {
		return samplerFix{}, err
	}
	defer lib.Close()
	plan, err := hook.OutsideTLAB.Plan(lib.VM)
	if err != nil {
		return samplerFix{}, err
	}
	if err := locateSampler(lib.VM.Query()); err != nil {
		return samplerFix{}, err
	}
	if err := plan.Apply(onAllocationOutsideTLAB); err != nil {
		return samplerFix{}, err
	}
	fixPlan.on = true
	return samplerFix{plan}, nil
}

func locateSampler(q *vmvars.Query) error {
	fixPlan.current_thread = C.uintptr_t(q.Symbol("ThreadLocalStorage::thread"))
	fixPlan.pick_next_sample = C.uintptr_t(q.Symbol("ThreadHeapSampler::pick_next_sample"))

	// VMStructs leaves out two of the fields, but has their neighbours.
	buffer, wasteLimit := q.Field("Thread::_tlab"), q.Field("ThreadLocalAllocBuffer::_refill_waste_limit")
	q.Check(q.Field("ThreadLocalAllocBuffer::_number_of_refills") == wasteLimit+3*mem.WordSize, "its allocation buffers have an unknown layout")
	fixPlan.countdown = C.uintptr_t(q.Field("Thread::_allocated_bytes") + mem.WordSize)
	tlab.bytesSinceSample = buffer + wasteLimit + 2*mem.WordSize
	tlab.top = buffer + q.Field("ThreadLocalAllocBuffer::_top")
	tlab.end = buffer + q.Field("ThreadLocalAllocBuffer::_end")
	return q.Err()
}

func (f samplerFix) stop() {
	if f.plan != nil {
		fixPlan.on = false
		// Should this fail, the trampoline only passes the call on.
		_ = f.plan.Restore()
	}
}
