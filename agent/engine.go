package agent

import (
	"fmt"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/heapwalk"
	"github.com/heaptap/heaptap/agent/internal/hooked"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// engine counts live objects. It gives its results to the session's pipeline, which may block.
// Its methods are called concurrently.
type engine interface {
	// HasCycle reports whether Collect can do without a pause or a side effect.
	HasCycle() bool
	// Collect brings about a snapshot, which may reach the pipeline after it returns. It forces a
	// harmful collection only if mayForce is set, and then says so in the notice.
	Collect(t *jvmti.Thread, mayForce bool) (notice string, err error)
	Configure(options.Options)
	// Flush returns once every finished collection has reached the pipeline.
	Flush()
	// Stop leaves the JVM as it was before the engine started.
	Stop()
	// Stats returns the engine's share of the agent's cost and losses.
	Stats() snapshot.AgentStats
}

// startEngine starts the engine that the options ask for. The notice tells of a fallback.
func (s *session) startEngine(t *jvmti.Thread) (notice string, err error) {
	if s.prepared != nil {
		s.engine, err = s.prepared.Start(t, hooked.Config{
			Output: extendedPipeline{s.pipeline}, Gauge: s.gauge, Collector: s.header.Collector,
			Options: s.options(), Visitors: extensionVisitors(),
		})
		s.engineName, s.prepared = options.Hook, nil
		if err == nil || s.options().Engine == options.Hook {
			return "", err
		}
		notice = fmt.Sprintf("cannot hook this JVM: %v. Using the JVMTI walk, which stops the application, "+
			"so it runs only on `heaptap snapshot` or an `interval` that you set", err)
	}
	s.engineName = options.Walk
	s.engine, err = heapwalk.Start(t, s.gauge, s.Snapshot)
	return notice, err
}
