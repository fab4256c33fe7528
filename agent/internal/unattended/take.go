package unattended

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/agent/internal/tracer"
	"github.com/heaptap/heaptap/graph"
)

// occasion is why a graph is wanted.
type occasion struct {
	trigger    graph.Trigger
	collection time.Duration // of the collection that raised the heap alert
	archived   bool
}

// refusal is why a graph was not begun.
type refusal struct{ error }

func refusef(format string, arguments ...any) error { return refusal{fmt.Errorf(format, arguments...)} }

var (
	errOvertaken = errors.New("an OutOfMemoryError, or the agent's end, came first")
	errSlow      = errors.New("it took too long to write; check the disk")
)

func (g *Graphs) takeInBackground(ctx context.Context, o occasion) (path string, cpu time.Duration, err error) {
	const timeout = 10 * time.Minute
	overtaken := func() bool {
		return ctx.Err() != nil || g.held.Load() > 0 || o.trigger == graph.HeapAlert && g.alertDone.Load()
	}
	if overtaken() {
		return "", 0, errOvertaken
	}
	err = g.withTracer(func(t Tracer) (err error) {
		if overtaken() {
			return errOvertaken
		}
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, errSlow)
		defer cancel()
		path, cpu, err = g.take(ctx, t, o)
		return err
	})
	if err != nil && overtaken() {
		err = errOvertaken
	}
	return path, cpu, err
}

// take returns the CPU time that the graph may have used, even if it failed.
func (g *Graphs) take(ctx context.Context, t Tracer, o occasion) (path string, cpu time.Duration, err error) {
	expected, err := t.Estimate()
	if err != nil {
		return "", 0, err
	}
	request, err := g.permit(o, expected)
	if err != nil {
		return "", 0, err
	}
	path = NextPath(g.folder.File())
	result, err := request.ToFile(path, func(request tracer.Request) (tracer.Result, error) { return t.Capture(ctx, request) })
	cpu = max(expected.CPU, result.Trace)
	if err != nil {
		return "", cpu, err
	}
	g.written.Add(1)
	if o.trigger == graph.Growth {
		g.folder.thinGrowth()
	}
	return path, cpu, nil
}

// permit checks an estimate against the options, and makes room on the disk.
func (g *Graphs) permit(o occasion, expected tracer.Estimate) (tracer.Request, error) {
	settings := g.settings.Load()
	request := tracer.Request{Header: tracer.HeaderOf(g.folder.Header, o.trigger), Way: tracer.InPause, Deadline: settings.GraphPause}
	pause := expected.Pause
	if o.trigger == graph.Growth && (expected.NoFork == "" || !settings.Force) {
		request.Way, pause = tracer.Forked, expected.ForkedPause
	}
	switch {
	case request.Way == tracer.Forked && expected.NoFork != "":
		return request, refusef("it needs a fork, and %s; option force=on allows a pause instead", expected.NoFork)
	case pause > settings.GraphPause:
		return request, refusef("it would pause for about %v; raise option graph_pause from %v", rounded(pause), settings.GraphPause)
	case o.trigger == graph.HeapAlert && pause >= o.collection:
		return request, refusef("it would pause for about %v, and the collection took %v; `heaptap graph` takes one all the same",
			rounded(pause), rounded(o.collection))
	}
	request.MaxSize = uint64(g.folder.makeRoom(o, int64(expected.FileSize), int64(settings.GraphSize)))
	if request.MaxSize < expected.FileSize {
		return request, refusef("it would take about %s, and option graph_size leaves %s; raise it, or remove older graphs and archives",
			humanize.IBytes(expected.FileSize), humanize.IBytes(request.MaxSize))
	}
	return request, nil
}

func rounded(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
