package unattended

import "time"

// growth paces the graphs of graph=growth.
type growth struct {
	baseline  uint64 // the live bytes at the last of them, or at the first snapshot
	restUntil time.Time
}

func (g *growth) isDue(live uint64, now time.Time) bool {
	if g.baseline == 0 {
		g.baseline = live
	}
	return live >= g.baseline+g.baseline/4 && !now.Before(g.restUntil)
}

// note starts a rest that keeps the graphs within 1% of one core.
func (g *growth) note(live uint64, cpu time.Duration, now time.Time) {
	g.baseline, g.restUntil = live, now.Add(100*cpu)
}
