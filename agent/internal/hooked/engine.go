// Package hooked takes snapshots by listening in on the collector: it runs the census in package
// hook's engine, and decodes the results.
package hooked

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Output takes what an engine finds. Its methods may block.
type Output interface {
	// Snapshot keeps none of the snapshot's slices.
	Snapshot(*snapshot.Snapshot)
	// Collection takes a collection that gave no snapshot.
	Collection(snapshot.Collection)
}

// Config is what an Engine starts with.
type Config struct {
	Output    Output
	Gauge     *heapspace.Gauge
	Collector string // as in snapshot.Header
	Options   options.Options
	Visitors  []hook.Visitor
}

// Engine is the hooks for the length of one session.
type Engine struct {
	hooks  *hook.Engine
	config Config
	before snapshot.AgentStats // the process's totals when the session started

	dropped, abandoned atomic.Uint64
	collections        atomic.Uint64
	fullGCs            atomic.Uint64 // that gave a snapshot
	stopped            atomic.Bool

	decoder            census.Decoder
	snapshot           snapshot.Snapshot
	loggedTooManyEdges bool
}

// draining is held while collections go to an Output. The queue outlives a session, so this does too.
var draining sync.Mutex

func start(hooks *hook.Engine, config Config) (*Engine, error) {
	e := &Engine{hooks: hooks, config: config}
	e.before = e.Stats()
	draining.Lock()
	hooks.Drain(func(*hook.Collection) {}) // they belong to an earlier session
	draining.Unlock()
	e.Configure(config.Options)
	size.reserveMemory()
	if err := hooks.Apply(); err != nil {
		return nil, err
	}
	guard.Go(func() {
		for !e.stopped.Load() {
			size.reserveMemory()
			hooks.Wait()
			e.Flush()
		}
	})
	return e, nil
}

var kinds = map[hook.Kind]snapshot.Kind{hook.Young: snapshot.Young, hook.Full: snapshot.Full, hook.Concurrent: snapshot.Concurrent}

// Flush returns once every finished collection has reached the output.
func (e *Engine) Flush() {
	draining.Lock()
	defer draining.Unlock()
	if !e.stopped.Load() {
		e.hooks.Drain(e.deliver)
	}
}

func (e *Engine) deliver(c *hook.Collection) {
	record := snapshot.Collection{
		Time: c.Time(), Kind: kinds[c.Kind], Cause: c.Cause(), Duration: c.Duration(),
		UsedBefore: c.UsedBefore, UsedAfter: c.UsedAfter, Committed: c.Committed, Abandoned: c.Abandoned,
	}
	e.collections.Add(1)
	s := &e.snapshot
	*s = snapshot.Snapshot{Collection: record, Classes: s.Classes, References: s.References, Holdings: s.Holdings}
	switch {
	case c.Abandoned:
		e.abandoned.Add(1)
	case c.Pass == 0:
	case e.decoder.Decode(c.Pass, s):
		if e.decoder.GaveUpReferences && !e.loggedTooManyEdges {
			e.loggedTooManyEdges = true
			log.Printf("a snapshot has no references, since over %d pairs of a field and a class were found; use refs=sampled or refs=off", census.MaxEdges)
		}
		e.config.Gauge.Measure(s, e.decoder.Arrays)
		if c.Kind == hook.Full {
			e.fullGCs.Add(1)
		}
		s.Agent = e.Stats()
		e.config.Output.Snapshot(s)
		return
	default:
		e.dropped.Add(1)
	}
	e.config.Output.Collection(record)
}

// HasCycle reports whether the collector has a concurrent cycle to ask for.
func (e *Engine) HasCycle() bool { return e.hooks.HasCycle() }

// Collect asks for a collection that gives a snapshot. It forces a harmful one only if mayForce is set.
func (e *Engine) Collect(t *jvmti.Thread, mayForce bool) (notice string, err error) {
	defer census.RequestReferences()()
	switch {
	case e.hooks.HasCycle():
		return "", e.hooks.RequestCycle(t.ForceGarbageCollection)
	case !mayForce:
		return "", errors.New("this collector has no concurrent cycle to ask for; option force allows a collection")
	case e.config.Collector != "Shenandoah":
		return "forced a full GC, since " + e.config.Collector + " has no concurrent cycle to ask for", e.forceFullGC(t)
	}
	if vm, err := hotspot.VM(); err == nil && vm.Query().Enabled("DisableExplicitGC") {
		return "", errors.New("under -XX:+DisableExplicitGC Shenandoah cannot be asked to collect; wait for its next cycle")
	}
	return "forced a Shenandoah cycle, which clears soft references", t.ForceGarbageCollection()
}

// SkippedError means that the JVM did not do the full GC that it was asked for.
type SkippedError struct {
	Collections uint64 // of any kind so far; a further one means that the critical sections ended meanwhile
}

func (SkippedError) Error() string {
	return "the JVM puts off a full GC while a thread is in a JNI critical section (GCLocker)"
}

// forceFullGC fails if the collection gave no snapshot, so that nobody waits for one.
func (e *Engine) forceFullGC(t *jvmti.Thread) error {
	e.Flush()
	fullGCs, before := e.fullGCs.Load(), e.Stats()
	if err := t.ForceGarbageCollection(); err != nil {
		return err
	}
	e.Flush()
	switch after := e.Stats(); {
	case e.fullGCs.Load() != fullGCs:
		return nil
	case after.Dropped != before.Dropped || after.Abandoned != before.Abandoned:
		return errors.New("the full GC's snapshot was dropped, as the agent is short of memory or the disk is slow; try again")
	}
	return SkippedError{e.collections.Load()}
}

// Configure applies the options to the next passes.
func (e *Engine) Configure(settings options.Options) {
	census.SetRefs(settings.Refs)
	e.hooks.SetInterval(settings.Interval)
}

// Stop removes the hooks.
func (e *Engine) Stop() {
	e.stopped.Store(true)
	idle, err := e.hooks.Restore()
	if err != nil {
		log.Printf("some hooks stay in place, where they now do nothing: %v", err)
	}
	if idle {
		census.Release()
	}
	e.hooks.Wake()
}

// Stats returns the engine's cost and losses since it started.
func (e *Engine) Stats() snapshot.AgentStats {
	cpu, lost := e.hooks.Cost()
	return snapshot.AgentStats{
		WalkTime: cpu - e.before.WalkTime, Dropped: lost + e.dropped.Load() - e.before.Dropped, Abandoned: e.abandoned.Load(),
	}
}
