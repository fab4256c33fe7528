package agent

import (
	"fmt"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// engine counts live objects. From goroutines that spawn started, it gives its results to the
// session's sink, which may block. Its methods are called concurrently.
type engine interface {
	// hasCycle reports whether collect can do without a pause or a side effect.
	hasCycle() bool
	// collect brings about a snapshot, which may reach the sink after it returns. It forces a
	// harmful collection only if mayForce is set, and then says so in the notice.
	collect(t *jvmti.Thread, mayForce bool) (notice string, err error)
	setRefs(mode snapshot.RefsMode)
	// flush returns once every finished collection has reached the sink.
	flush()
	// stop leaves the JVM as it was before the engine started.
	stop()
	// stats returns the engine's share of the agent's cost and losses.
	stats() snapshot.AgentStats
}

// engineStarter starts an engine in a JVM that is running, or leaves that JVM untouched.
type engineStarter func(t *jvmti.Thread) (engine, error)

// startEngine starts the engine that the options ask for. The notice tells of a fallback.
func (s *session) startEngine(t *jvmti.Thread) (notice string, err error) {
	if s.startHook != nil {
		s.engine, err = s.startHook(t)
		s.engineName, s.startHook = options.Hook, nil
		if err == nil || s.options().Engine == options.Hook {
			return "", err
		}
		notice = fmt.Sprintf("cannot hook this JVM: %v. Using the JVMTI walk, which stops the application, "+
			"so it runs only on `heaptap snapshot` or an `interval` that you set", err)
	}
	s.engineName = options.Walk
	s.engine, err = startWalk(t, s)
	return notice, err
}
