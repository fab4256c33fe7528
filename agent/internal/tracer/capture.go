package tracer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

// Way says where a graph may be traced.
type Way uint8

// The ways.
const (
	Gentlest Way = iota // forked where that is safe, and otherwise in the pause
	InPause
	Forked
)

// Request describes one capture. A limit of 0 is none.
type Request struct {
	// Out gets the graph file. It is written from another goroutine, and after a failure one write may
	// still be under way. Closing it is safe.
	Out    io.Writer
	Header graph.Header // the tracer adds the time, the pause and the way
	Way    Way
	// OwnThread says that the agent attached the calling thread, which the graph then leaves out.
	OwnThread bool

	MaxPause time.Duration // a capture that is expected to pause for longer is not begun
	Deadline time.Duration // a pause that has lasted this long is given up
	MaxSize  uint64        // the same for the file's size, as expected and as written
	InMemory bool          // the file takes the JVM's memory, as on tmpfs

	Resumed  func()                          // if not nil, called once the pause is over, and the thread most likely not needed again
	Progress func(step string, done float64) // may be nil; called from another goroutine
}

// Result is what a capture measured.
type Result struct {
	Objects, Size uint64
	Pause         time.Duration
	Trace         time.Duration // the child's CPU time, or else the pause
	Forked        bool
	NoFork        string // why not, unless the request ruled it out
}

// These are part of the error for a capture that was not begun.
var (
	ErrTooLong  = errors.New("the pause would be too long")
	ErrTooLarge = errors.New("the graph would not fit")
	ErrNoFork   = errors.New("the JVM cannot be forked")
)

// HeaderOf starts a graph's header from that of the JVM's snapshots.
func HeaderOf(h snapshot.Header, trigger graph.Trigger) graph.Header {
	return graph.Header{
		PID: h.PID, Started: h.Started, Host: h.Host, Main: h.Main, Version: h.Version,
		Collector: h.Collector, MaxHeap: h.MaxHeap, Trigger: trigger,
	}
}

// Capture stops the JVM through thread, and writes its graph. Captures run one at a time. When ctx
// ends, the pause or the child does too, and Capture returns even if a write is stuck.
func (tr *Tracer) Capture(ctx context.Context, thread *jvmti.Thread, request Request) (Result, error) {
	select {
	case tr.turn <- struct{}{}:
		defer func() { <-tr.turn }()
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
	return tr.capture(ctx, request, true, func(t *tracing) error {
		if request.OwnThread {
			t.ownJNIEnv = mem.Address(thread.JNIEnv())
		}
		return tr.atSafepoint(thread, t)
	})
}

// capture tries again after a refused fork, a deadlocked child or a collector that is moving objects.
func (tr *Tracer) capture(ctx context.Context, request Request, canWait bool, stopJVM func(*tracing) error) (Result, error) {
	const maxDeadlocks, busyPatience = 3, time.Minute
	defer guard.Go(debug.FreeOSMemory) // the catalog is garbage by then
	a := attempt{Request: request, estimate: tr.Estimate(), pthreads: tr.pthreads, stopJVM: stopJVM}
	if request.InMemory {
		a.estimate.checkForkFits(a.estimate.FileSize)
	}
	for start, deadlocks := time.Now(), 0; ; {
		if err := a.choose(); err != nil {
			return Result{}, err
		}
		result, err := a.run(ctx)
		failed, _ := errors.AsType[*failure](err)
		switch {
		case failed == nil || failed.wrote || !canWait || ctx.Err() != nil:
			return result, err
		case failed.outcome == forkRefused:
			a.estimate.NoFork = failed.Error()
		case failed.outcome == childDeadlocked && deadlocks < maxDeadlocks:
			deadlocks, a.rootsFirst = deadlocks+1, true
		case failed.outcome == collectorBusy && time.Since(start) < busyPatience:
			a.report("waiting for Shenandoah to finish moving objects", 0)
			time.Sleep(10*time.Millisecond + time.Since(start)/20)
		default:
			return result, err
		}
	}
}

// choose picks the way, and checks that its pause, memory and file are within the limits.
func (a *attempt) choose() error {
	e := &a.estimate
	a.forked = a.Way != InPause && e.NoFork == "" && (a.Way == Forked || e.ForkedPause < e.Pause)
	pause, need, why := e.ForkedPause, e.forkMemory, "forking"
	if !a.forked {
		pause, need, why = e.Pause, leastMemory(e.HeapUsed, e.workers), "tracing"
		if a.Way == Gentlest {
			e.NoFork = cmp.Or(e.NoFork, "a fork would pause for longer")
			why = "as " + e.NoFork + ", tracing"
		}
	}
	if a.InMemory {
		need += e.FileSize
	}
	switch {
	case a.Way == Forked && !a.forked:
		return fmt.Errorf("%w: %s", ErrNoFork, e.NoFork)
	case need > e.room.Room():
		return fmt.Errorf("%w: tracing needs %s of memory, and %s is left (%s)", ErrTooLarge, inBytes(need), inBytes(e.room.Room()), e.room.Name)
	case e.FileSize > cmp.Or(a.MaxSize, math.MaxUint64):
		return fmt.Errorf("%w: its file would take about %s, and there is room for %s", ErrTooLarge, inBytes(e.FileSize), inBytes(a.MaxSize))
	case pause > cmp.Or(a.MaxPause, math.MaxInt64):
		return fmt.Errorf("%w: %s %s of heap would stop the application for about %v",
			ErrTooLong, why, inBytes(e.HeapUsed), pause.Round(min(pause/10, 100*time.Millisecond).Round(time.Millisecond)).Round(time.Millisecond))
	}
	a.ringSize = ringSize(e.streamSize*3/2, e.room.Room()-need)
	return nil
}
