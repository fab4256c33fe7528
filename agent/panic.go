package agent

import (
	"runtime/debug"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/log"
)

// stopAtPanics stops the session whenever one of the agent's goroutines has panicked.
func stopAtPanics() {
	debug.SetPanicOnFault(true)
	for cause := range guard.Panics() {
		giveUp(cause)
	}
}

// gaveUp is set once a panic has been logged. life guards it.
var gaveUp bool

// giveUp stops the session after a panic. Of several panics at once, only the first is logged.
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
	log.Printf("stopped after an internal error, and the application goes on; please report it: %s", cause)
	if s == nil {
		return
	}
	defer s.recorder.Close()
	s.halt()
	_ = bridge.WithThread(func(t *jvmti.Thread) error {
		s.stopProbes(t)
		return nil
	})
}
