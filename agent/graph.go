package agent

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/tracer"
	"github.com/heaptap/heaptap/agent/internal/unattended"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/snapshot"
)

// Unless the user allows a long pause, none is begun that is expected to pass shortPause, and one
// that proves far longer is given up.
const shortPause, shortPauseDeadline = time.Second, 3 * time.Second

const listenerPatience = time.Minute

// lastDebugFile is the newest session's option debug_file, which a graph needs after a detach too.
var lastDebugFile atomic.Value

// graph answers `heaptap graph`.
func (j *job) graph() error {
	result, err := j.captureGraph()
	j.reply.Graph = control.GraphReply{
		File: j.reply.Graph.File, Objects: result.Objects, Size: result.Size, Pause: result.Pause, Trace: result.Trace,
		Forked: result.Forked, NoFork: result.NoFork,
		Unsupported: errors.Is(err, tracer.ErrUnsupported), TooLong: errors.Is(err, tracer.ErrTooLong),
	}
	return err
}

func (j *job) captureGraph() (tracer.Result, error) {
	asked, resumed := j.request.Graph, func() {}
	if j.request.OnListener {
		// With no other thread to ask for the safepoint, the listener waits out the collections before it.
		j.listener.Stay(listenerPatience)
		resumed = func() { j.listener.Release(true) }
	}
	header, debugFile, err := j.describeJVM()
	if err != nil {
		return tracer.Result{}, err
	}
	tr, err := tracer.Open(debugFile)
	if err != nil {
		return tracer.Result{}, err
	}
	request := tracer.Request{
		Resumed:   resumed,
		OwnThread: !j.request.OnListener,
		Header:    tracer.HeaderOf(header, graph.Requested),
		Progress:  func(step string, done float64) { j.progress(fmt.Sprintf("%s (%.0f%%)", step, 100*done)) },
	}
	if !asked.LongPause {
		request.MaxPause, request.Deadline = shortPause, shortPauseDeadline
	}
	if asked.NoFork {
		request.Way = tracer.InPause
	}
	capture := func(r tracer.Request) (tracer.Result, error) { return tr.Capture(j.ctx, j.thread, r) }
	if asked.Pipe == "" {
		if j.session == nil {
			return tracer.Result{}, errNotActive
		}
		j.reply.Graph.File = unattended.NextPath(j.session.recorder.File())
		return request.ToFile(j.reply.Graph.File, capture)
	}
	// A write to this pipe holds no thread, and ends when the pipe is closed.
	pipe, err := os.OpenFile(asked.Pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return tracer.Result{}, err
	}
	defer pipe.Close()
	_ = os.Remove(asked.Pipe) // in case the command is killed
	request.Out, request.MaxSize, request.InMemory = pipe, asked.Room, asked.InMemory
	return capture(request)
}

func (j *job) describeJVM() (header snapshot.Header, debugFile string, err error) {
	if j.session != nil {
		return j.session.header, j.session.path(j.session.options().DebugFile), nil
	}
	describe := hotspot.Describe
	if j.request.OnListener { // the heap is full
		describe = hotspot.DescribeWithoutJava
	}
	header, err = describe(j.thread)
	debugFile, _ = lastDebugFile.Load().(string)
	return header, debugFile, err
}
