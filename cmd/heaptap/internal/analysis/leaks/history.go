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

// A selection chooses the snapshots that can be compared, and the parts of them.
type selection func(entries []*snapshot.Entry, fewest int) ([]*snapshot.Entry, snapshot.Parts)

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

func classesOnly(entries []*snapshot.Entry, _ int) ([]*snapshot.Entry, snapshot.Parts) {
	return entries, snapshot.Classes
}

// growsByCount reports whether the exact counts of a class grow, at about the pace of an estimate or faster. Estimates,
// and what they leave of a class, can rise by chance, the more easily as few snapshots have references once nothing grows.
func (h *history) growsByCount(c *class, bytesPerHour float64) bool {
	const estimateError = 4
	all := h.counts()
	counted := all.byName[c.name]
	if counted == nil {
		return false
	}
	least, size := 1.0, max(counted.bytes.Last()/max(counted.objects.Last(), 1), 1)
	if c.role != application && !c.isLoader && !c.isThread {
		least = leastBytes / 2 // strings and the like creep up in any JVM
	}
	pace := max(all.clock.FitCapacity(counted.bytes, least).PerHour, size*all.clock.Fit(counted.objects, max(least/size, 1)).PerHour)
	return pace > bytesPerHour/estimateError
}

// hasStoppedSince reports whether a class grew up to the newest snapshot with references, and the later ones show the end of that.
func (h *history) hasStoppedSince(c *class) bool {
	if c == nil || h.clock.Fit(c.objects, leastObjects).Shape != trend.Growing {
		return false
	}
	all := h.counts()
	counted := all.byName[c.name]
	return all != h && all.newest().Index > h.newest().Index && counted != nil && all.clock.Fit(counted.objects, leastObjects).Shape != trend.Growing
}

// fewestWithReferences is one short of a verdict's snapshots. The agent reads references in six snapshots
// in a row, and one of those may be left out for having been in mid-work.
const fewestWithReferences = snapshot.TrendSnapshots - 1

// afterStartUp leaves out the first snapshots, for as long as each finds a tenth fewer kinds of object than the next
// and enough remain. While classes are loaded everything rises, and any later step would seem to continue that.
func afterStartUp(entries []*snapshot.Entry) []*snapshot.Entry {
	spare := len(withReferences(entries)) - fewestWithReferences
	for len(entries) > snapshot.TrendSnapshots && spare != 0 && 10*entries[0].ClassCount < 9*entries[1].ClassCount {
		spare, entries = spare-oneIf(entries[0].Refs != snapshot.RefsOff), entries[1:]
	}
	return entries
}

// atRest returns the snapshots that the application asked for, if they are enough and cover the run, and otherwise all.
// It asks between pieces of work, so the others, which have half-done work in them too, do not compare with those.
func atRest(entries []*snapshot.Entry) []*snapshot.Entry {
	asked := slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return !strings.HasPrefix(e.Cause, "System.gc") })
	if len(asked) < snapshot.TrendSnapshots || len(withReferences(asked)) < min(len(withReferences(entries)), fewestWithReferences) {
		return entries
	}
	first, last := slices.Index(entries, asked[0]), slices.Index(entries, asked[len(asked)-1])
	if last-first < len(entries)/2 || len(entries)-1-last > (last-first)/(len(asked)-1) {
		return entries
	}
	return asked
}

// alike leaves out what would look like growth: references that only some of the snapshots have.
func alike(entries []*snapshot.Entry, fewest int) ([]*snapshot.Entry, snapshot.Parts) {
	withRefs := withReferences(entries)
	if len(withRefs) >= min(fewest, fewestWithReferences) && withRefs[len(withRefs)-1].Index >= entries[max(len(entries)-snapshot.ReferencePeriod, 0)].Index {
		return withRefs, snapshot.AllParts
	}
	return entries, snapshot.AllParts &^ (snapshot.References | snapshot.Holdings)
}

func withReferences(entries []*snapshot.Entry) []*snapshot.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return e.Refs == snapshot.RefsOff })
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
