package agent

/*
#include "queue.h"

extern heaptap_queue heaptap_monitors;
void heaptap_on_monitor_enter(void *, void *, void *, void *);
void heaptap_on_monitor_entered(void *, void *, void *, void *);
*/
import "C"

import (
	"fmt"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/process"
	"github.com/heaptap/heaptap/internal/options"
)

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
