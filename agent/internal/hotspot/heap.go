package hotspot

import (
	"errors"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
)

// HeapUsed returns the bytes in use, garbage included, as java.lang.Runtime would. It allocates nothing.
func HeapUsed(t *jvmti.Thread) (uint64, error) {
	totalMemory, freeMemory := libjvmExports().find("JVM_TotalMemory"), libjvmExports().find("JVM_FreeMemory")
	if totalMemory == 0 || freeMemory == 0 {
		return 0, errors.New("this JVM does not export JVM_TotalMemory and JVM_FreeMemory")
	}
	total, totalErr := t.Call(totalMemory)
	free, freeErr := t.Call(freeMemory)
	return uint64(total - min(free, total)), errors.Join(totalErr, freeErr)
}
