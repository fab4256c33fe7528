package tracer

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// mailbox hands a tracing to the VM thread.
type mailbox struct{ waiting atomic.Uintptr }

// serve runs the tracing that is waiting, if there is one.
//
//go:nosplit
func (m *mailbox) serve() {
	if t := mem.Address(m.waiting.Swap(0)); t != 0 {
		runIndirect(mem.At[tracing](t))
	}
}

// deliver offers a tracing for as long as wait runs. When it returns, the VM thread is done with it.
func (m *mailbox) deliver(t *tracing, wait func() error) error {
	m.waiting.Store(uintptr(mem.Of(t)))
	err := wait()
	if m.waiting.Swap(0) != 0 {
		return errors.Join(errors.New("the JVM did not stop for the tracer"), err)
	}
	for !t.left.Load() {
		time.Sleep(time.Millisecond)
	}
	return nil
}

var requested mailbox

//go:nosplit
func onSafepoint(*asm.Frame) { requested.serve() }

// atSafepoint runs a tracing at a safepoint of its own. Asking for stack traces of no frames gets one,
// needs no capability, and neither collects nor deoptimizes.
func (tr *Tracer) atSafepoint(thread *jvmti.Thread, t *tracing) error {
	if err := tr.safepoint.Apply(onSafepoint); err != nil {
		return err
	}
	// The hook does nothing without a tracing, so a failure to remove it does no harm.
	defer func() { _ = tr.safepoint.Restore() }()
	return requested.deliver(t, func() error {
		return thread.InFrame(func() error {
			_, err := thread.GetAllStackTraces(0)
			return err
		})
	})
}
