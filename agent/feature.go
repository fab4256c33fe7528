package agent

import (
	"sync"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// feature is a source of data beside the engine. The options switch it on and off.
type feature interface {
	// configure applies the options when the session starts, and after each change. On an error
	// the feature stays as it was and the rest of the agent goes on.
	configure(t *jvmti.Thread, settings options.Options) error
	// contribute adds to a snapshot that is about to be written. It may run beside the other methods.
	contribute(s *snapshot.Snapshot)
	// stop undoes configure, if that has run. The sink is still open.
	stop(t *jvmti.Thread)
}

// earlyFeature is a feature with work to do in Agent_OnLoad, where there is no JNI. A session
// that is attached later does not call load.
type earlyFeature interface {
	load(t *jvmti.Thread, settings options.Options)
}

// newFeatures lists a session's features.
func newFeatures(s *session) []feature {
	return []feature{
		lifeEvents{},
		&processFigures{},
		&monitors{},
		&allocations{session: s},
		&offHeap{},
	}
}

// lifeEvents turns on the JVMTI events that only some options need.
type lifeEvents struct{}

var exhaustionLog sync.Once

func (lifeEvents) configure(t *jvmti.Thread, settings options.Options) error {
	exhaustionLog.Do(func() { _ = hushExhaustionLog(t) }) // at worst, the JVM logs a line
	err := t.AddCapabilities(jvmti.CanGenerateResourceExhaustionHeapEvents, jvmti.CanGenerateResourceExhaustionThreadsEvents)
	if err == nil {
		err = t.Listen(jvmti.ResourceExhausted, onExhausted)
	}
	if err != nil {
		return err
	}
	if settings.SIGQUIT {
		return t.Listen(jvmti.DataDumpRequest, onDumpRequest)
	}
	return t.Ignore(jvmti.DataDumpRequest)
}

func (lifeEvents) contribute(*snapshot.Snapshot) {}

// An event that stays on finds no session, and does nothing.
func (lifeEvents) stop(t *jvmti.Thread) {
	_ = t.Ignore(jvmti.ResourceExhausted)
	_ = t.Ignore(jvmti.DataDumpRequest)
}
