package agent

/*
#include "queue.h"

extern heaptap_queue heaptap_threads;
void heaptap_on_thread_start(void *, void *, void *);
*/
import "C"

import (
	"errors"
	"fmt"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/process"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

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
