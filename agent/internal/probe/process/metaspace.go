package process

// #include <stdint.h>
// static uint64_t call_counter(uintptr_t function) { return ((uint64_t (*)(void))function)(); }
import "C"

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// metaspaceWords reads HotSpot's running count, once the hook engine has found it. The counter
// that jstat reads is updated only after a hooked collection has been handed over.
var metaspaceWords atomic.Pointer[func() uint64]

// FindMetaspace looks for HotSpot's count of metaspace. vm must have all of libjvm's symbols.
func FindMetaspace(vm *vmvars.VM) {
	// From JDK 16 on a function adds up a few counters, without a lock. Before, there is an array of two.
	var read func() uint64
	if q := vm.Query(); q.HasSymbol("MetaspaceUtils::used_words()") {
		function := C.uintptr_t(q.Symbol("MetaspaceUtils::used_words()"))
		read = func() uint64 { return uint64(C.call_counter(function)) }
	} else if counters := q.Symbol("MetaspaceUtils::_used_words", "MetaspaceAux::_used_words"); q.Err() == nil {
		read = func() uint64 { return uint64(counters.Acquire() + (counters + mem.WordSize).Acquire()) }
	} else {
		return
	}
	metaspaceWords.Store(&read)
}
