package tracer

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// referenceFormat is how a reference leads to its object at a safepoint. That differs from what oop
// assumes: ZGC may be in any phase here, so a reference with a bad color goes through its barrier.
type referenceFormat struct {
	size        mem.Address // in the heap
	base, scale mem.Address // an object is at base + value*scale
	narrow      bool

	colored         bool
	badMask, shift  mem.Address // where ZGC keeps these; the shift only with generations
	barrier         mem.Address // keeps nothing alive
	referentBarrier mem.Address // also gives null for an object that has died, but is not cleared yet
	chunkBarrier    mem.Address // with generations, for a slot of a stack chunk
}

func locateReferences(q *vmvars.Query, layout *oop.Layout) referenceFormat {
	if base, shift, narrow := layout.Compression(); narrow {
		return referenceFormat{size: 4, base: base, scale: 1 << shift, narrow: true}
	}
	f := referenceFormat{size: mem.WordSize, scale: 1, colored: q.Enabled("UseZGC")}
	if !f.colored {
		return f
	}
	prefix, generational := zKind(q)
	barrier := func(name string) mem.Address {
		return q.Symbol(prefix + "BarrierSetRuntime::" + name + "_oop_field_preloaded")
	}
	if !generational {
		f.badMask = q.Symbol(prefix + "AddressBadMask")
		f.barrier, f.referentBarrier = barrier("weak_load_barrier_on"), barrier("weak_load_barrier_on_phantom")
		return f
	}
	globals := q.Word(q.Field("ZGlobalsForVMStructs::_instance_p"))
	f.badMask = q.Word(globals + q.Field("ZGlobalsForVMStructs::_ZPointerLoadBadMask"))
	f.shift = q.Word(globals + q.Field("ZGlobalsForVMStructs::_ZPointerLoadShift"))
	f.barrier, f.referentBarrier = barrier("load_barrier_on"), barrier("no_keepalive_load_barrier_on_phantom")
	f.chunkBarrier = q.Symbol("ZContinuation::load_oop")
	return f
}

// zKind tells the two kinds of ZGC apart. The older one's names start with X while both exist.
func zKind(q *vmvars.Query) (prefix string, generational bool) {
	if q.Has("ZGenerational") && !q.Enabled("ZGenerational") {
		return "X", false
	}
	return "Z", q.HasSymbol("ZAddressHeapBase")
}

// plain loads a reference in the heap, where it has no color.
//
//go:nosplit
func (f *referenceFormat) plain(slot mem.Address) mem.Address {
	if !f.narrow {
		return slot.Word()
	}
	return f.expand(slot.U32())
}

//go:nosplit
func (f *referenceFormat) expand(value uint32) mem.Address {
	object := f.base + mem.Address(value)*f.scale
	if value == 0 {
		object = 0
	}
	return object
}

// field loads any reference in the heap but a referent.
//
//go:nosplit
func (f *referenceFormat) field(slot mem.Address) mem.Address {
	if f.narrow {
		return f.expand(slot.U32())
	}
	return f.handle(slot)
}

// handle loads a reference that the JVM keeps outside the heap and the stacks. The slot may be 0.
//
//go:nosplit
func (f *referenceFormat) handle(slot mem.Address) mem.Address {
	const colorBits = 16
	if slot == 0 {
		return 0
	}
	value := slot.Word()
	switch {
	case !f.colored:
		return value
	case value>>colorBits == 0:
		return 0
	case value&f.badMask.Word() != 0:
		return mem.Call(f.barrier, value, 0, 0) // with no slot to heal
	case f.shift != 0:
		return value >> (f.shift.Word() & 63)
	}
	return value
}

// referent loads Reference.referent.
//
//go:nosplit
func (f *referenceFormat) referent(slot mem.Address) mem.Address {
	if f.colored {
		return mem.Call(f.referentBarrier, slot.Word(), 0, 0)
	}
	return f.plain(slot)
}
