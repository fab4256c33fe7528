package threads

/*
#include "../queue/queue.h"

extern heaptap_queue heaptap_monitors;
void heaptap_on_monitor_enter(void *, void *, void *, void *);
void heaptap_on_monitor_entered(void *, void *, void *, void *);
*/
import "C"

import (
	"fmt"

	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/internal/options"
)

// Monitors is option monitors.
type Monitors struct{ queue.Watcher }

// Configure turns the timing of waits on or off.
func (m *Monitors) Configure(t *jvmti.Thread, settings options.Options) error {
	if !settings.Monitors {
		m.Stop(t)
		return nil
	}
	if m.On() {
		return nil
	}
	err := m.Start(t, unsafe.Pointer(&C.heaptap_monitors), monitorTally{}, []jvmti.Callback{
		{Event: jvmti.MonitorContendedEntered, Function: C.heaptap_on_monitor_entered},
		{Event: jvmti.MonitorContendedEnter, Function: C.heaptap_on_monitor_enter},
	}, jvmti.CanGenerateMonitorEvents)
	if err != nil {
		return fmt.Errorf("option monitors is off: %w", err)
	}
	return nil
}
