package unattended

import (
	"context"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/tracer"
)

// Tracer takes graphs, through one JVM thread or at one safepoint.
type Tracer interface {
	// Estimate fails if this JVM cannot be traced.
	Estimate() (tracer.Estimate, error)
	Capture(ctx context.Context, request tracer.Request) (tracer.Result, error)
}

// OnThread returns a Tracer that stops the JVM through a thread. It reads libjvm's symbols only
// when it is used. debugFile may be empty.
func OnThread(t *jvmti.Thread, debugFile string) Tracer { return onThread{t, debugFile} }

// OnNewThread returns a function that attaches a thread to the JVM for as long as use runs.
func OnNewThread(debugFile string) func(use func(Tracer) error) error {
	return func(use func(Tracer) error) error {
		return bridge.WithThread(func(t *jvmti.Thread) error { return use(OnThread(t, debugFile)) })
	}
}

type onThread struct {
	thread    *jvmti.Thread
	debugFile string
}

func (o onThread) Estimate() (tracer.Estimate, error) {
	tr, err := tracer.Open(o.debugFile)
	if err != nil {
		return tracer.Estimate{}, err
	}
	return tr.Estimate(), nil
}

func (o onThread) Capture(ctx context.Context, request tracer.Request) (tracer.Result, error) {
	tr, err := tracer.Open(o.debugFile)
	if err != nil {
		return tracer.Result{}, err
	}
	return tr.Capture(ctx, o.thread, request)
}

// AtSafepoint returns a Tracer for a JVM that is stopped at its first OutOfMemoryError.
func AtSafepoint(tr *tracer.Tracer, stopped *tracer.OutOfMemory) Tracer {
	return atSafepoint{tr, stopped}
}

type atSafepoint struct {
	tracer *tracer.Tracer
	*tracer.OutOfMemory
}

func (a atSafepoint) Estimate() (tracer.Estimate, error) { return a.tracer.Estimate(), nil }
