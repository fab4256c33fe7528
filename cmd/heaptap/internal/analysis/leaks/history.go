package leaks

import (
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// maxPoints is how many snapshots are decoded, however long the history is. Each has a bit in slot.searched.
const maxPoints = 32

// history is the snapshots under analysis, as one series for each measure.
type history struct {
	clock
	*Graph
	points  []*snapshot.Entry
	threads map[string]series // by name pattern
	sites   map[siteKey]*site
}

type siteKey struct {
	kind         snapshot.SiteKind
	class, stack string
}

type site struct {
	stack []string
	live  series
}

// alike leaves out what would look like growth: references switched on half way.
func alike(entries []*snapshot.Entry) ([]*snapshot.Entry, snapshot.Parts) {
	withRefs := slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return e.Refs == snapshot.RefsOff })
	if len(withRefs) == len(entries) || len(withRefs) >= MinSnapshots && withRefs[len(withRefs)-1].Index > entries[len(entries)-MinSnapshots].Index {
		return withRefs, snapshot.AllParts
	}
	return entries, snapshot.AllParts &^ (snapshot.References | snapshot.Holdings)
}

// choose picks snapshots spread over the whole time, more densely towards its end. Of each stretch
// it takes the smallest, so that a sawtooth shows its troughs and not a beat with the spacing.
func choose(entries []*snapshot.Entry, eligible func(*snapshot.Entry) bool) []*snapshot.Entry {
	if len(entries) <= maxPoints {
		return entries
	}
	first, last := entries[0], entries[len(entries)-1]
	span := max(last.Time.Sub(first.Time).Seconds(), 1e-3)
	chosen, stretch := []*snapshot.Entry{first}, -1
	for i, e := range entries[1 : len(entries)-1] {
		// The count weighs in so that a long silence cannot squeeze all snapshots into one stretch.
		place := 0.7*min(max(e.Time.Sub(first.Time).Seconds()/span, 0), 1) + 0.3*float64(i+1)/float64(len(entries))
		switch at := int((maxPoints - 2) * (place + place*place) / 2); {
		case !eligible(e):
		case at > stretch:
			chosen, stretch = append(chosen, e), at
		case e.Bytes < chosen[len(chosen)-1].Bytes:
			chosen[len(chosen)-1] = e
		}
	}
	return append(chosen, last)
}

// load decodes the points. If one is damaged, it is returned instead.
func load(points []*snapshot.Entry, parts snapshot.Parts) (_ *history, damaged *snapshot.Entry) {
	h := &history{Graph: &Graph{}, points: points, threads: map[string]series{}, sites: map[siteKey]*site{}}
	graph := builder{Graph: h.Graph, columns: len(points)}
	var s snapshot.Snapshot
	var elapsed time.Duration
	for i, e := range points {
		if err := e.LoadInto(&s, parts); err != nil {
			return nil, e
		}
		if i > 0 {
			elapsed += max(e.Time.Sub(points[i-1].Time), time.Millisecond) // the clock may be set back
		}
		h.hours, h.ordinal = append(h.hours, elapsed.Hours()), append(h.ordinal, float64(e.Index))
		graph.add(&s)
		for _, row := range s.Process.Threads {
			if h.threads[row.Pattern] == nil {
				h.threads[row.Pattern] = h.newSeries()
			}
			h.threads[row.Pattern][i] += float64(row.Live)
		}
		for _, row := range s.Sites {
			key := siteKey{row.Kind, javaname.Stable(row.Class), strings.Join(row.Stack, "\n")}
			if h.sites[key] == nil {
				h.sites[key] = &site{slices.Clone(row.Stack), h.newSeries()}
			}
			h.sites[key].live[i] += float64(row.LiveBytes)
		}
	}
	h.bridgeGaps()
	return h, nil
}

func (h *history) newSeries() series { return make(series, len(h.points)) }

func (h *history) newest() *snapshot.Entry { return h.points[len(h.points)-1] }

func (h *history) measure(of func(*snapshot.Entry) uint64) series {
	y := h.newSeries()
	for i, e := range h.points {
		y[i] = float64(of(e))
	}
	return y
}
