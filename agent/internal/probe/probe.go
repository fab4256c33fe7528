// Package probe defines the sources of data beside the engine. Each lives in a folder beneath it.
package probe

import (
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Probe adds data to each snapshot. The options switch it on and off.
type Probe interface {
	// Configure applies the options when the session starts, and after each change. On an error
	// the probe stays as it was and the rest of the agent goes on.
	Configure(t *jvmti.Thread, settings options.Options) error
	// Contribute adds to a snapshot that is about to be written. It may run beside the other methods.
	Contribute(s *snapshot.Snapshot)
	// Stop undoes Configure, if that has run. The recorder is still open.
	Stop(t *jvmti.Thread)
}

// Loader is a probe with work to do in Agent_OnLoad, where there is no JNI. A session that is
// attached later does not call Load.
type Loader interface {
	Load(t *jvmti.Thread, settings options.Options)
}

// Observer is a probe that needs to know of every collection, with a snapshot or without.
type Observer interface {
	Observe(snapshot.Collection)
}

// Set is a session's probes. Its methods call them in order.
type Set []Probe

// Load calls each Loader.
func (set Set) Load(t *jvmti.Thread, settings options.Options) {
	for _, p := range set {
		if loader, ok := p.(Loader); ok {
			loader.Load(t, settings)
		}
	}
}

// Configure applies the options, and returns why any probes refused theirs.
func (set Set) Configure(t *jvmti.Thread, settings options.Options) (refusals []string) {
	for _, p := range set {
		if err := p.Configure(t, settings); err != nil {
			refusals = append(refusals, err.Error())
		}
	}
	return refusals
}

// Contribute completes a snapshot.
func (set Set) Contribute(s *snapshot.Snapshot) {
	for _, p := range set {
		p.Contribute(s)
	}
}

// Observe calls each Observer.
func (set Set) Observe(c snapshot.Collection) {
	for _, p := range set {
		if observer, ok := p.(Observer); ok {
			observer.Observe(c)
		}
	}
}

// Stop stops every probe.
func (set Set) Stop(t *jvmti.Thread) {
	for _, p := range set {
		p.Stop(t)
	}
}
