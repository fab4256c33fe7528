package hooked

import (
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// jvmSize is what the census's need for memory goes by.
type jvmSize struct {
	classCount mem.Address // of HotSpot's own; 0 if this libjvm has none
	gcThreads  uint32
}

// size is this process's. It is set along with hooks.
var size jvmSize

func readSize(vm *vmvars.VM) jvmSize {
	q := vm.Query()
	// The VM thread does some collections itself.
	threads := 1 + q.Int(q.Flag("ParallelGCThreads")) + q.Int(q.Flag("ConcGCThreads"))
	return jvmSize{hotspot.ClassCount(q), uint32(threads)}
}

// reserveMemory maps now what the census would otherwise map in the next pause.
func (s jvmSize) reserveMemory() {
	var classes uint32
	if s.classCount != 0 {
		classes = s.classCount.U32()
	}
	census.Reserve(classes, s.gcThreads)
}
