package queue

import (
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/snapshot"
)

// Tally sums up the records of some events.
type Tally interface {
	Receive(*Record)
	Fill(*snapshot.Process)
}

// Watcher feeds a Tally from JVMTI events while it is on. A probe embeds it, and adds Configure.
type Watcher struct{ current atomic.Pointer[watch] }

type watch struct {
	env   *jvmti.Env
	queue *Queue
	tally Tally
}

// Start turns the events on. Their callbacks push to cQueue, a heaptap_queue.
func (w *Watcher) Start(t *jvmti.Thread, cQueue unsafe.Pointer, sums Tally, callbacks []jvmti.Callback, capabilities ...jvmti.Capability) error {
	q := Open(cQueue, sums.Receive)
	env, err := t.ListenInNewEnv(callbacks, capabilities...)
	if err != nil {
		q.Close()
		return err
	}
	w.current.Store(&watch{env, q, sums})
	return nil
}

// Contribute adds the tally to a snapshot.
func (w *Watcher) Contribute(s *snapshot.Snapshot) {
	if current := w.current.Load(); current != nil {
		current.queue.With(func() { current.tally.Fill(&s.Process) })
	}
}

// Stop turns the events off, if they are on.
func (w *Watcher) Stop(t *jvmti.Thread) {
	if current := w.current.Swap(nil); current != nil {
		_ = t.In(current.env).DisposeEnvironment()
		current.queue.Close()
	}
}

// On reports whether the events are on.
func (w *Watcher) On() bool { return w.current.Load() != nil }

// Env returns the environment of the events, or nil if they are off.
func (w *Watcher) Env() *jvmti.Env {
	if current := w.current.Load(); current != nil {
		return current.env
	}
	return nil
}

// With runs use while the tally receives nothing. The events must be on.
func (w *Watcher) With(use func()) { w.current.Load().queue.With(use) }
