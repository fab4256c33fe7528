// Package heapwalk takes snapshots through JVMTI alone, so it works on any JVM, at the price of long pauses.
package heapwalk

// int heaptap_on_heap_object();
// int heaptap_on_heap_reference();
import "C"

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Engine walks the heap when it is asked to.
type Engine struct {
	gauge      *heapspace.Gauge
	output     func(*snapshot.Snapshot)
	references atomic.Bool
	walkTime   atomic.Int64
	walking    sync.Mutex
}

// Start returns an engine that gives its snapshots to output.
func Start(t *jvmti.Thread, gauge *heapspace.Gauge, output func(*snapshot.Snapshot)) (*Engine, error) {
	// Better to learn now than at the first snapshot that this JVM cannot tag objects.
	return &Engine{gauge: gauge, output: output}, withTags(t, func(*jvmti.Thread) error { return nil })
}

// withTags runs use in an environment of its own. Its tags go with it, so that collections
// between two walks do not pay for them.
func withTags(t *jvmti.Thread, use func(*jvmti.Thread) error) error {
	env, err := t.NewEnv()
	if err != nil {
		return err
	}
	t = t.In(env)
	defer func() { _ = t.DisposeEnvironment() }()
	if err := t.AddCapabilities(jvmti.CanTagObjects); err != nil {
		return err
	}
	return use(t)
}

// HasCycle is false: a walk always stops the application.
func (*Engine) HasCycle() bool { return false }

// Flush has nothing to wait for.
func (*Engine) Flush() {}

// Stop has nothing to undo.
func (*Engine) Stop() {}

// Configure turns references on or off. JVMTI visits every reference, so sampling them would save nothing.
func (e *Engine) Configure(settings options.Options) {
	e.references.Store(settings.Refs != snapshot.RefsOff)
}

// Stats returns the time that the walks took.
func (e *Engine) Stats() snapshot.AgentStats {
	return snapshot.AgentStats{WalkTime: time.Duration(e.walkTime.Load())}
}

// Collect walks the heap, and returns once the output has the snapshot.
func (e *Engine) Collect(t *jvmti.Thread, _ bool) (notice string, err error) {
	e.walking.Lock()
	defer e.walking.Unlock()
	s := &snapshot.Snapshot{Collection: snapshot.Collection{Kind: snapshot.Walk, Cause: "JVMTI heap walk"}}
	if e.references.Load() {
		s.Refs = snapshot.RefsExact
	}
	if err := withTags(t, func(t *jvmti.Thread) error { return e.walk(t, s) }); err != nil {
		return "", err
	}
	e.walkTime.Add(int64(s.Duration))
	s.Agent = e.Stats()
	e.output(s)
	return "the JVMTI walk forced a collection and stopped the application; it took " + s.Duration.Round(time.Millisecond).String(), nil
}

func (e *Engine) walk(t *jvmti.Thread, s *snapshot.Snapshot) error {
	classes, err := tagClasses(t)
	if err != nil {
		return err
	}
	found, err := newCounts(len(classes.byTag))
	if err != nil {
		return err
	}
	defer found.free()

	start := time.Now()
	// The iteration reports dead objects too, so it follows a collection as closely as it can.
	err = errors.Join(t.ForceGarbageCollection(), t.IterateThroughHeap(uintptr(C.heaptap_on_heap_object), unsafe.Pointer(found)))
	if err == nil && s.Refs != snapshot.RefsOff {
		err = t.FollowReferences(uintptr(C.heaptap_on_heap_reference), unsafe.Pointer(found))
	}
	if err == nil && found.outOfMemory {
		err = jvmti.ErrOutOfMemory
	}
	if err != nil {
		return err
	}
	s.Time = time.Now()
	s.Duration = s.Time.Sub(start)

	for tag, class := range classes.byTag {
		if total := found.class(uintptr(tag)); total.objects > 0 && !census.IsFiller(class.Name) {
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: class, Objects: total.objects, Bytes: total.bytes})
			s.UsedAfter += total.bytes
		}
	}
	e.gauge.Measure(s, found.arrays)
	return t.InFrame(func() error { return addReferences(s, classes, &found.edges) })
}

func addReferences(s *snapshot.Snapshot, classes *taggedClasses, edges *edgeTable) error {
	for edge := range edges.all() {
		field := arrayElement
		if edge.kind != arrayElementKind {
			var err error
			if field, err = classes.field(int64(edge.from), int(edge.field), edge.kind == staticFieldKind); err != nil {
				return err
			}
		}
		s.References = append(s.References, snapshot.Reference{
			From: classes.byTag[edge.from], Field: field, To: classes.byTag[edge.to], Count: edge.objects, Bytes: edge.bytes,
		})
	}
	return nil
}
