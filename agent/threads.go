package agent

/*
#include "queue.h"

extern heaptap_queue heaptap_threads, heaptap_monitors;
void heaptap_on_thread_start(void *, void *, void *);
void heaptap_on_thread_end(void *, void *, void *);
void heaptap_on_monitor_enter(void *, void *, void *, void *);
void heaptap_on_monitor_entered(void *, void *, void *, void *);
*/
import "C"

import (
	"fmt"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/capture"
	"github.com/heaptap/heaptap/internal/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/internal/process"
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

// processFigures is what each snapshot tells of the JVM outside its heap. It needs no JVM thread
// at a snapshot: the counters are read from memory, and threads are named as they start.
type processFigures struct {
	watcher
	counters process.Counters
}

func (p *processFigures) configure(t *jvmti.Thread, _ options.Options) error {
	if p.current.Load() != nil {
		return nil
	}
	err := p.start(t, &C.heaptap_threads, process.NewThreads(), []callback{
		{jvmti.ThreadEnd, C.heaptap_on_thread_end},
		{jvmti.ThreadStart, C.heaptap_on_thread_start},
	})
	if err == nil {
		t = t.In(p.current.Load().env)
		err = t.InFrame(func() error { return nameRunningThreads(t) })
	}
	if err != nil {
		return fmt.Errorf("threads are not counted: %w", err)
	}
	return nil
}

func nameRunningThreads(t *jvmti.Thread) error {
	threads, err := t.GetAllThreads()
	for _, thread := range threads {
		if err == nil {
			_, err = t.Call(uintptr(C.heaptap_on_thread_start), uintptr(t.Env().Pointer()), uintptr(t.JNIEnv()), thread)
		}
	}
	return err
}

func (p *processFigures) contribute(s *snapshot.Snapshot) {
	p.watcher.contribute(s)
	vm, _ := hotSpot()
	p.counters.Fill(&s.Process, vm)
}

// monitors is option monitors.
type monitors struct{ watcher }

func (m *monitors) configure(t *jvmti.Thread, settings options.Options) error {
	if !settings.Monitors {
		m.stop(t)
		return nil
	}
	if m.current.Load() != nil {
		return nil
	}
	err := m.start(t, &C.heaptap_monitors, process.Monitors{}, []callback{
		{jvmti.MonitorContendedEntered, C.heaptap_on_monitor_entered},
		{jvmti.MonitorContendedEnter, C.heaptap_on_monitor_enter},
	}, jvmti.CanGenerateMonitorEvents)
	if err != nil {
		return fmt.Errorf("option monitors is off: %w", err)
	}
	return nil
}
