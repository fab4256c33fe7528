package unattended

import (
	"slices"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// growth paces the graphs of graph=growth. One is due when the live heap has grown by a quarter, or
// when its floor, the least of a verdict's snapshots, has set a record by a hundredth.
//
// The first floor is always a record, so the first verdict has a graph, and a later leak has a
// baseline from after start-up. Spikes and sawtooths do not lift the floor, and the noise of a
// steady heap soon runs out of records.
type growth struct {
	recent    []uint64 // the live bytes of the newest snapshots, none older than the last graph
	baseline  uint64   // the live bytes at the last graph, or at the first snapshot
	record    uint64   // the highest floor at any graph
	restUntil time.Time
}

// observe takes a snapshot's live bytes, and reports whether a graph is due.
func (g *growth) observe(live uint64, now time.Time) bool {
	if g.baseline == 0 {
		g.baseline = live
	}
	g.recent = append(g.recent[max(len(g.recent)+1-snapshot.TrendSnapshots, 0):], live)
	hasLeapt, hasCrept := live >= g.baseline+g.baseline/4, g.floor() > g.record+g.record/100
	return (hasLeapt || hasCrept) && !now.Before(g.restUntil)
}

// floor is 0 until there are enough snapshots.
func (g *growth) floor() uint64 {
	if len(g.recent) < snapshot.TrendSnapshots {
		return 0
	}
	return slices.Min(g.recent)
}

// noteGraph starts a rest that keeps the graphs within 1% of one core.
func (g *growth) noteGraph(live uint64, cpu time.Duration, now time.Time) {
	g.baseline, g.record, g.restUntil = live, max(g.record, g.floor()), now.Add(100*cpu)
	g.recent = []uint64{live}
}
