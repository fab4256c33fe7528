package agent

import (
	"sync"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/options"
)

var exhaustionLog sync.Once

// listen turns on the JVMTI events that a session acts on.
func listen(t *jvmti.Thread, settings options.Options) error {
	exhaustionLog.Do(func() { _ = hotspot.SilenceExhaustionLog(t) }) // at worst, the JVM logs a line
	err := t.AddCapabilities(jvmti.CanGenerateResourceExhaustionHeapEvents, jvmti.CanGenerateResourceExhaustionThreadsEvents)
	if err == nil {
		err = t.Listen(jvmti.ResourceExhausted, bridge.OnResourceExhausted)
	}
	if err != nil {
		return err
	}
	if settings.SIGQUIT {
		return t.Listen(jvmti.DataDumpRequest, bridge.OnDataDumpRequest)
	}
	return t.Ignore(jvmti.DataDumpRequest)
}

// stopListening ignores failures: an event that stays on finds no session, and does nothing.
func stopListening(t *jvmti.Thread) {
	_ = t.Ignore(jvmti.ResourceExhausted)
	_ = t.Ignore(jvmti.DataDumpRequest)
}
