package agent

// #include "queue.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/capture"
	"github.com/heaptap/heaptap/snapshot"
)

// tally sums up the records of some events.
type tally interface {
	Receive(*capture.Record)
	Fill(*snapshot.Process)
}

// watcher feeds a tally from events while it is on. It is a feature but for configure.
type watcher struct{ current atomic.Pointer[watch] }

type watch struct {
	env   *jvmti.Env
	queue *queue
	tally tally
}

func (w *watcher) start(t *jvmti.Thread, c *C.heaptap_queue, sums tally, callbacks []callback, capabilities ...jvmti.Capability) error {
	q := openQueue(c, sums.Receive)
	env, err := listenApart(t, callbacks, capabilities...)
	if err != nil {
		q.close()
		return err
	}
	w.current.Store(&watch{env, q, sums})
	return nil
}

func (w *watcher) contribute(s *snapshot.Snapshot) {
	if current := w.current.Load(); current != nil {
		current.queue.with(func() { current.tally.Fill(&s.Process) })
	}
}

func (w *watcher) stop(t *jvmti.Thread) {
	if current := w.current.Swap(nil); current != nil {
		_ = t.In(current.env).DisposeEnvironment()
		current.queue.close()
	}
}

// listenApart sends events to C callbacks, in a new environment. Disposing of that ends the
// events and gives the capabilities back.
func listenApart(t *jvmti.Thread, callbacks []callback, capabilities ...jvmti.Capability) (*jvmti.Env, error) {
	env, err := t.NewEnv()
	if err != nil {
		return nil, err
	}
	t = t.In(env)
	err = t.AddCapabilities(capabilities...)
	for _, c := range callbacks {
		if err == nil {
			err = t.Listen(c.event, uintptr(c.function))
		}
	}
	if err != nil {
		_ = t.DisposeEnvironment()
		return nil, err
	}
	return env, nil
}

type callback struct {
	event    jvmti.Event
	function unsafe.Pointer
}
