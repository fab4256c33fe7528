package agent

/*
#include "queue.h"

extern heaptap_queue heaptap_threads, heaptap_monitors;
void heaptap_on_thread_start(void *, void *, void *);
void heaptap_on_monitor_enter(void *, void *, void *, void *);
void heaptap_on_monitor_entered(void *, void *, void *, void *);
*/
import "C"

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/capture"
	"github.com/heaptap/heaptap/internal/jvmti"
	"github.com/heaptap/heaptap/internal/mem"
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
	threads := process.NewThreads()
	err := p.start(t, &C.heaptap_threads, threads, []callback{{jvmti.ThreadStart, C.heaptap_on_thread_start}})
	if err == nil {
		err = t.InFrame(func() error {
			return eachThread(t, func(id int, name string) {
				p.current.Load().queue.with(func() { threads.Add(id, name) })
			})
		})
	}
	if err != nil {
		return fmt.Errorf("threads are not counted: %w", err)
	}
	return nil
}

// eachThread gives the kernel's id and the name of each running thread.
func eachThread(t *jvmti.Thread, visit func(id int, name string)) error {
	vm, err := hotSpot()
	if err != nil {
		return err
	}
	threads, err := t.GetAllThreads()
	if err != nil || len(threads) == 0 {
		return err
	}
	class, err := t.FindClass("java/lang/Thread")
	if err != nil {
		return err
	}
	hotSpotThread, err := t.GetFieldID(class, "eetop", "J")
	if err != nil {
		return err
	}
	for _, thread := range threads {
		name, nameErr := t.ThreadName(thread)
		address, err := t.GetLongField(thread, hotSpotThread)
		if err := errors.Join(nameErr, err); err != nil {
			return err
		}
		// A thread that has just ended has no address, or one that leads nowhere.
		if q := vm.Query(); address != 0 {
			native := q.Word(mem.Address(address) + q.Field("JavaThread::_osthread", "Thread::_osthread"))
			if id := q.Int(native + q.Field("OSThread::_thread_id")); q.Err() == nil {
				visit(int(id), name)
			}
		}
	}
	return nil
}

func (p *processFigures) contribute(s *snapshot.Snapshot) {
	p.watcher.contribute(s)
	vm, _ := hotSpot()
	p.counters.Fill(&s.Process, vm)
	if used := metaspaceWords.Load(); used != nil {
		s.Process.Metaspace = (*used)() * mem.WordSize
	}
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
