// Package oom acts when the JVM runs out of memory: it records the error, has the graph and the
// archive written, raises the alert, and kills the JVM if option kill asks.
package oom

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/alert"
	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/recorder"
	"github.com/heaptap/heaptap/agent/internal/unattended"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// archiveTimeout is how long the application waits for the archive, besides option graph_pause.
const archiveTimeout = 10 * time.Second

// Parts is what a Responder works with.
type Parts struct {
	Header    snapshot.Header
	DebugFile string // has the symbols of a stripped libjvm, or is empty
	Flush     func() // returns once every finished collection has been recorded
	Recorder  *recorder.Recorder
	Gauge     *heapspace.Gauge
	Graphs    *unattended.Graphs
	Archives  *alert.Archives
	Alerts    *alert.Monitor
}

// Responder acts on a session's first OutOfMemoryError. If that found the heap with room to spare,
// as one huge array does, it acts once more on the first that finds it full. It allocates nothing in
// the Java heap.
type Responder struct {
	parts    Parts
	settings atomic.Pointer[options.Options]
	report   report

	sawError, sawFull atomic.Bool
	// unfinished is an archive that was written at a safepoint, and so lacks the threads.
	unfinished atomic.Pointer[alert.Evidence]

	// mu makes the threads that run out wait for the first of them, with their locals intact.
	// A safepoint does without it, since its holder may be waiting for the safepoint's end.
	mu      sync.Mutex
	stopped bool
}

// NewResponder returns a responder, which leaves the JVM untouched until Configure.
func NewResponder(parts Parts, settings options.Options) *Responder {
	r := &Responder{parts: parts}
	r.settings.Store(&settings)
	return r
}

// Configure applies the options, when the session starts and after each change.
func (r *Responder) Configure(settings options.Options) {
	r.settings.Store(&settings)
	bridge.SetExhaustedTimeout(r.timeout())
	r.watchReport(settings)
}

func (r *Responder) timeout() time.Duration {
	if settings := r.settings.Load(); settings.Graph != options.GraphOff {
		return archiveTimeout + settings.GraphPause
	}
	return archiveTimeout
}

// Exhausted handles JVMTI's ResourceExhausted, whose thread throws once it returns.
func (r *Responder) Exhausted(t *jvmti.Thread, e Error) {
	if e.isReported() && !r.report.await(archiveTimeout) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	kill := r.settings.Load().Kill
	if kill {
		// This call waits for the safepoint in which the user's OnOutOfMemoryError command runs.
		_ = t.Ignore(jvmti.ResourceExhausted)
		time.AfterFunc(r.timeout(), func() { killJVM(e) })
		defer killJVM(e)
	}
	if evidence := r.unfinished.Swap(nil); evidence != nil {
		evidence.Thread = t
		_, _ = r.parts.Archives.Write(*evidence) // if this fails, the one without threads stays
	}
	if !r.respond(e, occasion{thread: t, tracer: unattended.OnThread(t, r.parts.DebugFile), jvmEnds: kill, kill: kill}) && kill {
		log.Printf("killing the JVM, as option kill asks")
	}
	if r.sawFull.Load() {
		_ = t.Ignore(jvmti.ResourceExhausted)
	}
}

// Stop waits for an archive that is being written, since another thread's error may be ending the JVM.
func (r *Responder) Stop() {
	r.Disarm()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
}

// occasion is where an error is handled.
type occasion struct {
	thread  *jvmti.Thread // nil at a safepoint
	tracer  unattended.Tracer
	jvmEnds bool // so a pause costs nothing, and no later error will come
	kill    bool
}

// respond reports whether the error was one to act on.
func (r *Responder) respond(e Error, o occasion) bool {
	if r.sawFull.Load() {
		return false
	}
	defer r.parts.Graphs.Hold()()
	r.parts.Flush()
	full := r.isFull(e, o.thread) || o.jvmEnds && e.isReported()
	if seen := r.sawError.Swap(true); seen && !full {
		return false
	}
	r.sawFull.Store(full)
	r.parts.Recorder.OutOfMemory(snapshot.OutOfMemory{Time: time.Now(), Resource: e.resource(), Message: string(e)})

	graph := ""
	if full {
		graph = r.parts.Graphs.AtOutOfMemory(o.tracer, r.parts.Archives.Path() != "")
	}
	message := "OutOfMemoryError: " + string(e)
	archive, hasGraph, err := r.writeArchive(e, o.thread, graph)
	if err != nil {
		message += fmt.Sprintf("; %v", err)
	} else if archive != "" {
		message += "; the evidence is in " + archive
	}
	if graph != "" && !hasGraph {
		message += "; the object graph is in " + graph
	}
	if o.kill {
		message += "; killing the JVM, as option kill asks"
	}
	r.parts.Alerts.OutOfMemory(message, archive)
	return true
}

// writeArchive returns no path if archives are off. t and graph may be missing.
func (r *Responder) writeArchive(e Error, t *jvmti.Thread, graph string) (path string, hasGraph bool, err error) {
	archives := r.parts.Archives
	if archives.Path() == "" {
		return "", false, nil
	}
	evidence := alert.Evidence{Header: r.parts.Header, Description: string(e), Thread: t, History: r.parts.Recorder.CopyRecent}
	if hasGraph = graph != "" && archives.HasRoomFor(graph); hasGraph {
		evidence.Graph = graph
	}
	if path, err = archives.Write(evidence); err != nil {
		return "", false, err
	}
	if hasGraph {
		r.parts.Graphs.Archived(graph)
	}
	if t == nil {
		evidence.Amends = true
		r.unfinished.Store(&evidence)
	}
	return path, hasGraph, nil
}

// isFull tells an error that comes of what the JVM holds from one that comes of a single huge request.
func (r *Responder) isFull(e Error, t *jvmti.Thread) bool {
	switch e.resource() {
	case snapshot.HeapResource:
		return r.heapIsFull(t)
	case snapshot.MetaspaceResource, snapshot.ClassSpaceResource:
		return true
	}
	return false
}

// heapIsFull goes by the collection that came just before the error. The heap walk hears of none.
func (r *Responder) heapIsFull(t *jvmti.Thread) bool {
	if reading := r.parts.Gauge.Latest(); reading != nil && reading.Collection.Kind != snapshot.Walk {
		return reading.IsFull()
	}
	if t == nil {
		return false // ResourceExhausted follows, with a thread
	}
	used, err := hotspot.HeapUsed(t)
	return err == nil && r.parts.Gauge.ReadingOf(snapshot.Collection{UsedAfter: used}).IsFull()
}
