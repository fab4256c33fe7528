package tracer

import (
	"cmp"
	"context"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
)

// attempt is one try at a capture, in one way.
type attempt struct {
	Request
	estimate Estimate
	pthreads pthreads
	stopJVM  func(*tracing) error // runs a tracing on the VM thread

	forked, rootsFirst bool
	ringSize           uint64
}

func (a *attempt) report(step string, done float64) {
	if a.Progress != nil {
		a.Progress(step, min(done, 1))
	}
}

func (a *attempt) run(ctx context.Context) (Result, error) {
	memory, err := newRing(a.ringSize, a.forked)
	if err != nil {
		return Result{}, err
	}
	out := newReceiver(memory, a.Out, a.MaxSize)
	defer out.release()
	defer a.watch(ctx, out.ring)()
	guard.Go(out.run)

	header, result, failed := a.trace(ctx, out.ring)
	if failed != nil {
		out.ring.stop(cancelled)
		close(out.header)
		return Result{}, failed.explain(ctx, out)
	}
	out.header <- header
	select {
	case err = <-out.done:
		result.Size = out.size
	case <-ctx.Done():
		out.abandoned.Store(true)
		err = context.Cause(ctx)
	}
	return result, err
}

// trace returns when the ring has been given the whole graph, or the trace has failed.
func (a *attempt) trace(ctx context.Context, r *ring) (graph.Header, Result, *failure) {
	header, result, workers := a.Header, Result{Forked: a.forked}, a.estimate.workers
	if a.forked {
		workers = 1
	} else if a.Way == Gentlest {
		result.NoFork = a.estimate.NoFork
	}
	workspace, err := newWorkspace(a.estimate.HeapUsed, workers)
	if err != nil {
		return header, result, &failure{cause: err}
	}
	defer workspace.free()
	t := mem.At[tracing](workspace.address())
	t.shared, t.pthreads, t.limit = mem.Of(r), a.pthreads, cmp.Or(a.Deadline, math.MaxInt64/2)
	if a.forked {
		t.child.prepare(time.Minute+20*a.estimate.CPU, a.rootsFirst)
		awaitCollection(ctx, max(time.Second, a.estimate.CPU))
	}
	if ctx.Err() != nil {
		return header, result, &failure{outcome: cancelled}
	}
	header.Time = time.Now()
	if err := a.stopJVM(t); err != nil {
		return header, result, &failure{cause: err}
	}
	failed := &failure{errno: unix.Errno(-t.pid), limit: t.limit}
	result.Pause, result.Trace = t.pause, t.pause
	if a.Resumed != nil && !r.hasFailed() {
		a.Resumed()
	}
	if t.pid > 0 {
		end := awaitChild(t.pid, r, t.child.limit)
		result.Trace, failed.signal, failed.limit = end.cpu, end.signal, t.child.limit
	}
	if failed.outcome = r.result(); failed.outcome != finished {
		return header, result, failed
	}
	header.Pause, header.Forked, result.Objects = t.pause, a.forked, r.written.Load()
	return header, result, nil
}

// watch reports progress, and stops the trace when ctx ends. It returns what ends it.
func (a *attempt) watch(ctx context.Context, r *ring) (stop func()) {
	stopped, ended := make(chan struct{}), make(chan struct{})
	guard.Go(func() {
		defer close(ended)
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stopped:
				return
			case <-ctx.Done():
				r.stop(cancelled)
				return
			case <-tick:
			}
			marked, written := float64(r.marked.Load()), float64(r.written.Load())
			switch {
			case r.result() == finished:
				a.report("compressing the graph", float64(r.received.Load())/float64(max(r.sent.Load(), 1)))
			case written > 0:
				a.report("writing the graph", written/max(marked, 1))
			case marked > 0:
				a.report("marking objects", marked/float64(max(a.estimate.Objects, 1)))
			}
		}
	})
	return func() {
		close(stopped)
		<-ended
	}
}
