package agent

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/snapshot"
)

// hooked is the engine that listens in on the collector, for one session.
type hooked struct {
	*hook.Engine
	session *session
	before  snapshot.AgentStats // the process's totals when the session started

	dropped, abandoned atomic.Uint64
	stopped            atomic.Bool

	decoder     census.Decoder
	snapshot    snapshot.Snapshot
	toldOfEdges bool
}

// draining is held while collections go to a sink. The queue outlives a session, so this does too.
var draining sync.Mutex

func startHooked(s *session, e *hook.Engine) (engine, error) {
	h := &hooked{Engine: e, session: s}
	h.before = h.stats()
	draining.Lock()
	e.Drain(func(*hook.Collection) {}) // they belong to an earlier session
	draining.Unlock()
	h.setRefs(s.options().Refs)
	if err := e.Apply(); err != nil {
		return nil, err
	}
	spawn(func() {
		for !h.stopped.Load() {
			e.Wait()
			h.flush()
		}
	})
	return h, nil
}

var kinds = map[hook.Kind]snapshot.Kind{hook.Young: snapshot.Young, hook.Full: snapshot.Full, hook.Concurrent: snapshot.Concurrent}

func (h *hooked) flush() {
	draining.Lock()
	defer draining.Unlock()
	if !h.stopped.Load() {
		h.Drain(h.deliver)
	}
}

func (h *hooked) deliver(c *hook.Collection) {
	record := snapshot.Collection{
		Time: c.Time(), Kind: kinds[c.Kind], Cause: c.Cause(), Duration: c.Duration(),
		UsedBefore: c.UsedBefore, UsedAfter: c.UsedAfter, Committed: c.Committed, Abandoned: c.Abandoned,
	}
	s := &h.snapshot
	*s = snapshot.Snapshot{Collection: record, Classes: s.Classes, References: s.References, Holdings: s.Holdings}
	switch {
	case c.Abandoned:
		h.abandoned.Add(1)
	case c.Pass == 0:
	case h.decoder.Decode(c.Pass, s):
		if h.decoder.GaveUpReferences && !h.toldOfEdges {
			h.toldOfEdges = true
			logf("a snapshot has no references, since over %d pairs of a field and a class were found; use refs=sampled or refs=off", census.MaxEdges)
		}
		h.session.sink.snapshot(s)
		for _, extension := range extensions {
			if extension.After != nil {
				extension.After(s)
			}
		}
		return
	default:
		h.dropped.Add(1)
	}
	h.session.sink.collection(record)
}

func (h *hooked) hasCycle() bool { return h.HasCycle() }

func (h *hooked) collect(t *jvmti.Thread, mayForce bool) (notice string, err error) {
	switch {
	case h.HasCycle():
		return "", h.RequestCycle(t.ForceGarbageCollection)
	case !mayForce:
		return "", errors.New("this collector has no concurrent cycle to ask for; option force allows a collection")
	case h.session.header.Collector != "Shenandoah":
		return "forced a full GC, since " + h.session.header.Collector + " has no concurrent cycle to ask for", t.ForceGarbageCollection()
	}
	if vm, err := hotSpot(); err == nil && vm.Query().Enabled("DisableExplicitGC") {
		return "", errors.New("under -XX:+DisableExplicitGC Shenandoah cannot be asked to collect; wait for its next cycle")
	}
	return "forced a Shenandoah cycle, which clears soft references", t.ForceGarbageCollection()
}

func (h *hooked) setRefs(mode snapshot.RefsMode) { census.SetRefs(mode) }

func (h *hooked) stop() {
	h.stopped.Store(true)
	idle, err := h.Restore()
	if err != nil {
		logf("some hooks stay in place, where they now do nothing: %v", err)
	}
	if idle {
		census.Reset()
	}
	h.Wake()
}

func (h *hooked) stats() snapshot.AgentStats {
	cpu, lost := h.Cost()
	return snapshot.AgentStats{
		WalkTime: cpu - h.before.WalkTime, Dropped: lost + h.dropped.Load() - h.before.Dropped, Abandoned: h.abandoned.Load(),
	}
}
