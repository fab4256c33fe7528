package process

// #include <stdint.h>
// static uint64_t call_counter(uintptr_t function) { return ((uint64_t (*)(void))function)(); }
import "C"

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// wordCounter returns one of HotSpot's running counts, for class space and for the rest of metaspace.
type wordCounter func() (class, other uint64)

// metaspace has the running counts, once the hook engine has found them. The counters that jstat
// reads are updated only after a hooked collection has been handed over, and not between collections.
var metaspace atomic.Pointer[struct{ used, taken wordCounter }]

// FindMetaspace looks for HotSpot's counts of metaspace. vm must have all of libjvm's symbols.
func FindMetaspace(vm *vmvars.VM) {
	q := vm.Query()
	var found struct{ used, taken wordCounter }
	if q.HasSymbol("metaspace::RunningCounters::used_words_class()") { // from JDK 16
		found.used, found.taken = counterFunctions(q, "used_words"), counterFunctions(q, "committed_words")
	} else {
		// These JDKs do not uncommit free chunks, so what is committed says less than the chunks in use.
		found.used, found.taken = counterArray(q, "_used_words"), counterArray(q, "_capacity_words")
	}
	if q.Err() == nil {
		metaspace.Store(&found)
	}
}

// counterFunctions calls two functions that read a counter and take no lock.
func counterFunctions(q *vmvars.Query, name string) wordCounter {
	class := C.uintptr_t(q.Symbol("metaspace::RunningCounters::" + name + "_class()"))
	other := C.uintptr_t(q.Symbol("metaspace::RunningCounters::" + name + "_nonclass()"))
	return func() (uint64, uint64) { return uint64(C.call_counter(class)), uint64(C.call_counter(other)) }
}

// counterArray reads an array that is indexed by Metaspace::MetadataType.
func counterArray(q *vmvars.Query, name string) wordCounter {
	array := q.Symbol("MetaspaceUtils::"+name, "MetaspaceAux::"+name)
	return func() (uint64, uint64) { return uint64(array.Acquire()), uint64((array + mem.WordSize).Acquire()) }
}

func readMetaspace(p *snapshot.Process) {
	counters := metaspace.Load()
	if counters == nil {
		return
	}
	class, other := counters.used()
	p.ClassSpace, p.Metaspace = class*mem.WordSize, (class+other)*mem.WordSize
	class, other = counters.taken()
	p.ClassSpaceTaken, p.MetaspaceTaken = class*mem.WordSize, (class+other)*mem.WordSize
}

func readFlagLimits(limits *snapshot.Limits, vm *vmvars.VM) {
	size := func(flag string) uint64 {
		q := vm.Query()
		return finite(uint64(q.Word(q.Flag(flag))))
	}
	limits.Metaspace, limits.CompiledCode = size("MaxMetaspaceSize"), size("ReservedCodeCacheSize")
	if vm.Query().Enabled("UseCompressedClassPointers") {
		limits.ClassSpace = size("CompressedClassSpaceSize")
	}
}
