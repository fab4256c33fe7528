package tracer

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// failure is why an attempt gave no graph.
type failure struct {
	cause   error // if it is not the outcome
	outcome outcome
	errno   unix.Errno
	signal  unix.Signal
	limit   time.Duration
	wrote   bool // the file has been begun, so there can be no other attempt
}

// explain completes the failure, and keeps the receiver from writing any more.
func (f *failure) explain(ctx context.Context, out *receiver) error {
	f.wrote = !out.claimed.CompareAndSwap(false, true)
	if f.outcome == writeFailed {
		return <-out.done
	}
	out.abandoned.Store(true)
	switch {
	case f.cause != nil:
		return f.cause
	case f.outcome == cancelled && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return f
}

func (f *failure) Error() string {
	switch f.outcome {
	case timedOut:
		return fmt.Sprintf("the tracer gave up at its deadline of %v", f.limit.Round(time.Millisecond))
	case stalled:
		return fmt.Sprintf("the tracer gave up, since the graph's file took nothing for %v; check the disk", maxStall)
	case noMemory:
		return "the system refused the tracer memory"
	case tooManyClasses:
		return fmt.Sprintf("the JVM has over %d classes, or too many fields", maxClasses)
	case badReference:
		return "the tracer met a reference that leads outside the heap; please report this"
	case collectorBusy:
		return "Shenandoah was moving objects; try again"
	case forkRefused:
		return fmt.Sprintf("the system refused a fork (%v)", f.errno)
	case childDeadlocked:
		return "the forked tracer needed a lock of the JVM's; try again"
	case childDied:
		return fmt.Sprintf("the forked tracer ended early (%v), which did not affect the JVM; try again", f.signal)
	case memoryLow:
		return "the forked tracer was ended, since memory ran low; try again without a fork"
	}
	return "the capture was cancelled"
}

// Is makes a pause that met its deadline a case of ErrTooLong.
func (f *failure) Is(target error) bool { return target == ErrTooLong && f.outcome == timedOut }
