// Package threads counts live threads by name, and times their waits for monitors.
package threads

/*
#include "../queue/queue.h"

extern heaptap_queue heaptap_threads;
void heaptap_on_thread_start(void *, void *, void *);
*/
import "C"

import (
	"errors"
	"fmt"

	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/options"
)

// Probe counts the live threads. It names each as it starts, so a snapshot needs no JVM thread.
type Probe struct{ queue.Watcher }

// Configure starts to count. No option turns that off.
func (p *Probe) Configure(t *jvmti.Thread, _ options.Options) error {
	if p.On() {
		return nil
	}
	threads := newThreadTally()
	err := p.Start(t, unsafe.Pointer(&C.heaptap_threads), threads, []jvmti.Callback{
		{Event: jvmti.ThreadStart, Function: C.heaptap_on_thread_start},
	})
	if err == nil {
		err = t.InFrame(func() error {
			return eachThread(t, func(id int, name string) {
				p.With(func() { threads.Add(id, name) })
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
	vm, err := hotspot.VM()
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
