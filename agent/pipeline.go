package agent

import (
	"errors"

	"github.com/heaptap/heaptap/agent/internal/alert"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/probe"
	"github.com/heaptap/heaptap/agent/internal/recorder"
	"github.com/heaptap/heaptap/agent/internal/unattended"
	"github.com/heaptap/heaptap/snapshot"
)

// pipeline carries what an engine finds past the probes, to the recorder, the alerts and the graphs.
// Its methods block until the session has started, and while the disk does.
type pipeline struct {
	started  chan struct{} // closed once the session's start has ended, well or not
	probes   probe.Set
	recorder *recorder.Recorder
	alerts   *alert.Monitor
	gauge    *heapspace.Gauge
	graphs   *unattended.Graphs
}

func (p *pipeline) Snapshot(s *snapshot.Snapshot) {
	<-p.started
	p.probes.Contribute(s)
	p.probes.Observe(s.Collection)
	if err := p.recorder.Snapshot(s); !errors.Is(err, recorder.ErrClosed) {
		p.alerts.Check(s)
		p.graphs.Observe(p.gauge.Latest())
	}
}

func (p *pipeline) Collection(c snapshot.Collection) {
	<-p.started
	p.probes.Observe(c)
	p.gauge.Observe(c)
	p.recorder.Collection(c)
}
