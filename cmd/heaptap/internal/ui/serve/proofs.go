package serve

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
)

const (
	// proofPatience is how long the index waits for verdicts with graphs. It asks again by itself.
	proofPatience = time.Second
	// proofLife is how long such a verdict stands in for the next one, so that the index does not flicker.
	proofLife = 2 * time.Minute
)

// proofs are the verdicts that use the JVMs' graphs, as their reports do. A graph takes much time and
// memory, so they are made only while somebody reads the index, and beside the polling.
type proofs struct {
	working sync.Mutex
	mu      sync.Mutex
	byName  map[string]proof
}

type proof struct {
	progress progress
	version  string
	made     time.Time
	verdict  *leaks.Result // nil if the JVM has no graphs
}

// withProofs returns the views with the verdicts that graphs give, as far as those are ready.
func (f *Fleet) withProofs(views []*view) []*view {
	if f.proofs.working.TryLock() {
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer f.proofs.working.Unlock()
			f.renewProofs(views)
		}()
		select {
		case <-done:
		case <-time.After(proofPatience):
		}
	}
	known, proven := f.knownProofs(), slices.Clone(views)
	for i, v := range views {
		p := known[v.Name]
		if p.verdict == nil || p.progress.run != v.progress.run || p.progress.running != v.progress.running {
			continue
		}
		if p.progress == v.progress || time.Since(p.made) < proofLife {
			proven[i] = new(*v)
			proven[i].Leaks = *p.verdict
		}
	}
	return proven
}

func (f *Fleet) knownProofs() map[string]proof {
	f.proofs.mu.Lock()
	defer f.proofs.mu.Unlock()
	return maps.Clone(f.proofs.byName)
}

// renewProofs judges the JVMs that have news, and forgets those that are gone.
func (f *Fleet) renewProofs(views []*view) {
	known, kept := f.knownProofs(), map[string]proof{}
	for _, v := range views {
		kept[v.Name] = known[v.Name]
	}
	f.proofs.mu.Lock()
	f.proofs.byName = kept
	f.proofs.mu.Unlock()
	for _, v := range views {
		if version := v.version(); version != known[v.Name].version {
			verdict := f.judgeWithGraphs(v)
			f.proofs.mu.Lock()
			kept[v.Name] = proof{v.progress, version, time.Now(), verdict}
			f.proofs.mu.Unlock()
		}
	}
}

// judgeWithGraphs returns nil if there are none, or if the file cannot be read, which the poll reports.
func (f *Fleet) judgeWithGraphs(v *view) *leaks.Result {
	if v.Run == nil || len(graphs.OfRun(v.path, v.Run.Header)) == 0 {
		return nil
	}
	f.reporting.Lock()
	defer f.reporting.Unlock()
	h, err := history.Open(v.path)
	if err != nil {
		return nil
	}
	defer h.Close()
	run, err := h.Run(0)
	if err != nil || report.RunKey(run.Header) != v.progress.run {
		return nil
	}
	return new(leaks.Analyze(run, leaks.Options{Graphs: graphs.OfRun(v.path, run.Header), Holders: f.Analyst.Holders, NoForecast: !run.Running}))
}
