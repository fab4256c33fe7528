package leaks

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// history is the snapshots under analysis, as one series for each measure.
type history struct {
	*census
	clock   trend.Clock
	points  []*snapshot.Entry
	threads map[string]series // by name pattern
	sites   map[siteKey]series
	// counts has the classes alone, but in all the snapshots and not only in those with references.
	counts func() *history
}

type siteKey struct {
	kind         snapshot.SiteKind
	class, stack string
}

// loadHistory decodes some of the entries. It returns nil if fewer than the fewest are whole.
func (t *Tracker) loadHistory(entries []*snapshot.Entry, fewest int) *history {
	h := t.main.load(entries, fewest, alike)
	if h != nil && h.points[0].Refs != snapshot.RefsOff && len(withReferences(entries)) < len(entries) {
		h.counts = sync.OnceValue(func() *history { return cmp.Or(t.counts.load(entries, fewest, classesOnly), h) })
	}
	return h
}

// load passes over damaged snapshots.
func (p *picker) load(entries []*snapshot.Entry, fewest int, choose selection) *history {
	for entries = slices.Clone(entries); len(entries) >= fewest; {
		points, parts := choose(entries, fewest)
		h, damaged := load(p.pick(points), entries, parts)
		if damaged == nil {
			return h
		}
		entries = slices.DeleteFunc(entries, func(e *snapshot.Entry) bool { return e.Index == damaged.Index })
	}
	return nil
}

// load decodes the points, which are some of all.
func load(points, all []*snapshot.Entry, parts snapshot.Parts) (_ *history, damaged *snapshot.Entry) {
	h := &history{census: &census{}, points: points, threads: map[string]series{}, sites: map[siteKey]series{}}
	h.counts = func() *history { return h }
	b := builder{census: h.census, columns: len(points)}
	var s snapshot.Snapshot
	for i, e := range points {
		if err := e.LoadInto(&s, parts); err != nil {
			return nil, e
		}
		h.clock.Add(e.Time, e.Process.Allocated, slices.IndexFunc(all, func(other *snapshot.Entry) bool { return other.Index == e.Index }))
		b.add(&s)
		for _, row := range s.Process.Threads {
			seriesIn(h.threads, row.Pattern, len(points))[i] += float64(row.Live)
		}
		for _, row := range s.Sites {
			key := siteKey{row.Kind, javaname.Stable(row.Class), strings.Join(row.Stack, "\n")}
			seriesIn(h.sites, key, len(points))[i] += float64(row.LiveBytes)
		}
	}
	h.clock.AllowForRounding(h.newest().Header.Collector)
	for _, s := range h.slots {
		s.bridgeGaps()
	}
	return h, nil
}

func seriesIn[K comparable](all map[K]series, key K, points int) series {
	if all[key] == nil {
		all[key] = make(series, points)
	}
	return all[key]
}

// bridgeGaps fills in the columns in which the search of a field gave way to a pause, or met a table
// that was being resized. That looks like an emptied container, but no objects are gone.
func (s *slot) bridgeGaps() {
	wasSearched := func(column int) bool { return s.searched>>column&1 != 0 }
	for i := 1; i < len(s.entries); i++ {
		if wasSearched(i) {
			continue
		}
		heldBefore, allBefore := s.content(i - 1)
		held, all := s.content(i)
		if held >= heldBefore || all-allBefore <= (held-heldBefore)/2 {
			continue
		}
		after, progress := i-1+2*oneIf(wasSearched(i+1)), 0.5
		if _, allAfter := s.content(after); allAfter > allBefore {
			progress = min(max((all-allBefore)/(allAfter-allBefore), 0), 1) // in step with the content's classes
		}
		fill := func(y series) { y[i] = y[i-1] + progress*(y[after]-y[i-1]) }
		fill(s.entries)
		for _, e := range s.edges {
			if e.kind == contained {
				fill(e.count)
				fill(e.bytes)
			}
		}
	}
}

func (h *history) newest() *snapshot.Entry { return h.points[len(h.points)-1] }
