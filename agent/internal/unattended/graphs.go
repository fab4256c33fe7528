// Package unattended decides when to take an object graph that nobody asked for, and keeps such
// graphs within their limits of pause, CPU and disk.
package unattended

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Graphs takes a session's unattended graphs.
type Graphs struct {
	folder     Folder
	withTracer func(use func(Tracer) error) error
	settings   atomic.Pointer[options.Options]

	// A session's end cancels every graph. An OutOfMemoryError cancels those of growth.
	ctx, growthCtx   context.Context
	stop, stopGrowth context.CancelFunc

	written, skipped atomic.Uint64
	held             atomic.Int32 // OutOfMemoryErrors that are being handled
	alertDone        atomic.Bool

	// working is held while a snapshot is judged and its graph is taken. It guards the rest.
	working       sync.Mutex
	alertSkipped  bool
	growth        growth
	growthRefused bool
}

// New returns a session's Graphs. withTracer borrows a JVM thread for as long as use runs.
func New(folder Folder, withTracer func(use func(Tracer) error) error, settings options.Options) *Graphs {
	g := &Graphs{folder: folder, withTracer: withTracer}
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.growthCtx, g.stopGrowth = context.WithCancel(g.ctx)
	g.Configure(settings)
	return g
}

// Configure applies new options.
func (g *Graphs) Configure(settings options.Options) { g.settings.Store(&settings) }

// Stop cancels any graph that is being taken, and starts no more. It gives a forked child a moment to be reaped.
func (g *Graphs) Stop() {
	g.stop()
	for deadline := time.Now().Add(time.Second); !g.working.TryLock(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return
		}
	}
	g.working.Unlock()
}

// Counts returns how many graphs were written, and how many were refused or failed.
func (g *Graphs) Counts() (written, skipped uint64) { return g.written.Load(), g.skipped.Load() }

// Hold keeps snapshots from starting a graph, until release is called.
func (g *Graphs) Hold() (release func()) {
	g.held.Add(1)
	return func() { g.held.Add(-1) }
}

// Observe starts a graph in the background if a snapshot calls for one.
func (g *Graphs) Observe(r *heapspace.Reading) {
	if g.held.Load() > 0 || !g.working.TryLock() {
		return
	}
	settings := g.settings.Load()
	var take func(*heapspace.Reading)
	switch {
	case settings.Graph == options.GraphOff:
	case !g.alertDone.Load() && raisesHeapAlert(r, settings.AlertHeap):
		take = g.atHeapAlert
	case settings.Graph == options.GraphOnGrowth && g.growth.observe(r.Bytes, time.Now()):
		take = g.atGrowth
	}
	if take == nil {
		g.working.Unlock()
		return
	}
	guard.Go(func() {
		defer g.working.Unlock()
		take(r)
	})
}

// raisesHeapAlert reports whether a full collection left the heap at the alert's limit, even if a
// concurrent cycle raised that alert first.
func raisesHeapAlert(r *heapspace.Reading, percent int) bool {
	return r.Collection.Kind == snapshot.Full && r.Reaches(percent)
}

// atHeapAlert tries again at later collections, which grow longer, but reports only its first refusal.
func (g *Graphs) atHeapAlert(r *heapspace.Reading) {
	path, _, err := g.takeInBackground(g.ctx, occasion{trigger: graph.HeapAlert, collection: r.Collection.Duration})
	if errors.Is(err, errOvertaken) {
		return
	}
	if err == nil || !g.alertSkipped {
		g.report("at the heap alert", path, err)
	}
	g.alertSkipped = true
	if !errors.As(err, new(refusal)) {
		g.alertDone.Store(true)
	}
}

// atGrowth counts every refusal, but reports only the first of a row.
func (g *Graphs) atGrowth(r *heapspace.Reading) {
	path, cpu, err := g.takeInBackground(g.growthCtx, occasion{trigger: graph.Growth})
	if errors.Is(err, errOvertaken) {
		return
	}
	g.growth.noteGraph(r.Bytes, cpu, time.Now())
	isRefused := errors.As(err, new(refusal))
	if isRefused && g.growthRefused {
		g.skipped.Add(1)
		return
	}
	g.growthRefused = isRefused
	g.report(control.ForGrowth, path, err)
}

// AtOutOfMemory takes a graph in the pause, and returns its path, or "" if there is none. archived
// says that the caller will copy it into an archive.
func (g *Graphs) AtOutOfMemory(t Tracer, archived bool) string {
	settings := g.settings.Load()
	if settings.Graph == options.GraphOff {
		return ""
	}
	g.alertDone.Store(true)
	g.stopGrowth()
	// The threads that ran out are waiting, and the archive is still to come.
	const writeTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeoutCause(g.ctx, settings.GraphPause+writeTimeout, errSlow)
	defer cancel()
	path, _, err := g.take(ctx, t, occasion{trigger: graph.OutOfMemory, archived: archived})
	if err != nil { // otherwise the alert's line says where it is
		g.report("at the OutOfMemoryError", path, err)
	}
	return path
}

// Archived takes note that a graph now has a copy in an archive. If there is room for only one, that stays.
func (g *Graphs) Archived(path string) { g.folder.dropIfOver(path, int64(g.settings.Load().GraphSize)) }

func (g *Graphs) report(when, path string, err error) {
	if err != nil {
		g.skipped.Add(1)
		log.Printf("no object graph %s: %v", when, err)
		return
	}
	log.Printf(control.WroteGraph+"%s; see `heaptap holders %s`", when, path)
}
