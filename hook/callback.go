package hook

import (
	"errors"
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
)

// maxCallbacks is how many trampolines, the last of all, NewCallback can give out.
const maxCallbacks = 5

var callbackCount atomic.Int32

// NewCallback returns a C function, of up to six integer arguments, that runs action on the calling
// thread. It patches nothing, and lasts as long as the process. The action is a top-level
// //go:nosplit function that must call Return on its frame.
func NewCallback(action func(*asm.Frame)) (uintptr, error) {
	if err := checkRuntimeFree(action); err != nil {
		return 0, err
	}
	count := int(callbackCount.Add(1))
	if count > maxCallbacks {
		return 0, errors.New("every trampoline for callbacks is taken")
	}
	i := asm.MaxSlots - count
	install(i, 0, action).Arm(true)
	return asm.Trampoline(i), nil
}
