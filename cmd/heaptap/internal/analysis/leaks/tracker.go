package leaks

import (
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// Tracker judges one growing history again and again, and reads each snapshot from its file only
// once. It keeps a few dozen in memory, compressed. The zero value is ready for use.
type Tracker struct {
	header *snapshot.Header
	seen   int                     // the Index of the newest snapshot that has been a candidate
	kept   map[int]*snapshot.Entry // by Index
}

// Analyze is like the function [Analyze], but picks its snapshots among the new ones and those that
// it picked the last time.
func (t *Tracker) Analyze(run *snapshot.Run) Result { return analyzeWith(run, Options{}, t.pick) }

func (t *Tracker) pick(entries []*snapshot.Entry) []*snapshot.Entry {
	newest := entries[len(entries)-1]
	if newest.Header != t.header {
		*t = Tracker{header: newest.Header}
	}
	points := choose(entries, func(e *snapshot.Entry) bool { return e.Index > t.seen || t.kept[e.Index] != nil })
	if len(points) < maxPoints/3 { // rotation has thinned them out
		points = choose(entries, anyEntry)
	}
	points = slices.Clone(points)
	kept := map[int]*snapshot.Entry{}
	for i, e := range points {
		if points[i] = t.kept[e.Index]; points[i] == nil {
			points[i] = e.Retain()
		}
		kept[e.Index] = points[i]
	}
	t.seen, t.kept = newest.Index, kept
	return points
}
