package agent

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
)

// spawn is the agent's go statement. A panic, or a read of a bad address, stops only the session.
func spawn(run func()) {
	go func() {
		debug.SetPanicOnFault(true)
		defer func() {
			if cause := recover(); cause != nil {
				giveUp(fmt.Sprintf("%v, in %s", cause, panicSite()))
			}
		}()
		run()
	}()
}

// gaveUp is guarded by life.
var gaveUp bool

// giveUp stops the session after a panic. Of several panics at once, only the first is told.
func giveUp(cause string) {
	// There is nothing left to try after a second panic.
	defer func() { _ = recover() }()
	life.Lock()
	defer life.Unlock()
	s := active.Swap(nil)
	if s == nil && gaveUp {
		return
	}
	gaveUp = true
	logf("stopped after an internal error, and the application goes on; please report it: %s", cause)
	if s == nil {
		return
	}
	defer s.sink.close()
	s.halt()
	_ = withThread(func(t *jvmti.Thread) error {
		s.stopFeatures(t)
		return nil
	})
}

// panicSite names the function that panicked, when a deferred function calls it.
func panicSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s (%s:%d)", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
}
