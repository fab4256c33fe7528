package leaks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

// verdict is a Result in the making.
type verdict struct {
	Result
	run     *snapshot.Run
	options Options
	ranOut  *snapshot.OutOfMemory
	ranOn   bool // the heap had room at that error, and the run is judged to its end

	// What is judged ends where memory ran out: the error unwinds the stack, which releases what filled the heap.
	from, to time.Time
	entries  []*snapshot.Entry
	compared []*snapshot.Entry // those of the entries that trends are read from
	readings []snapshot.Reading

	whole    Resource // the process or its container, whichever is nearer to its limit
	hasTrend bool     // there are enough snapshots
	heapRose bool
	isProven bool // a graph shows the full heap
}

func newVerdict(run *snapshot.Run, readings []snapshot.Reading, options Options) *verdict {
	v := &verdict{run: run, options: options, to: time.Unix(1<<40, 0)}
	for i, e := range run.Entries {
		if options.To > 0 && e.Index > options.To {
			v.to = e.Time.Add(-1)
			break
		}
		if e.Index >= options.From {
			if v.entries = append(v.entries, e); len(v.entries) == 1 && i > 0 {
				v.from = e.Time
			}
		}
	}
	isOutside := func(t time.Time) bool { return t.Before(v.from) || t.After(v.to) }
	for _, event := range run.OutOfMemory {
		if !isOutside(event.Time) && (v.ranOut == nil || v.ranOn) {
			after, _ := slices.BinarySearchFunc(v.entries, event.Time, func(e *snapshot.Entry, t time.Time) int { return e.Time.Compare(t) })
			wasFull := after > 0 && v.entries[after-1].Heap.Fullness() >= nearlyFull
			v.ranOut, v.ranOn = &event, !wasFull && len(v.entries)-after >= snapshot.TrendSnapshots && event.Resource == snapshot.HeapResource
		}
	}
	if v.ranOut == nil {
		v.ranOut = thrashing(v.entries)
	}
	v.compared = atRest(afterStartUp(v.entries))
	if v.ranOut != nil && !v.ranOn {
		v.to = v.ranOut.Time
		v.entries = slices.DeleteFunc(v.entries, func(e *snapshot.Entry) bool { return e.Time.After(v.to) })
		v.compared = v.entries
	}
	v.readings = slices.DeleteFunc(slices.Clone(readings), func(r snapshot.Reading) bool { return isOutside(r.Time) })
	if v.Snapshots = len(v.entries); v.Snapshots > 0 {
		first, last := v.entries[0], v.newest()
		v.From, v.To = first.Time, last.Time
		v.Allocated = last.Process.Allocated - min(first.Process.Allocated, last.Process.Allocated)
	}
	return v
}

// thrashing finds a run that ends in full collections that follow each other at once. That is all
// there is to see in a file of the first version, which has no errors, limits or real fullness.
func thrashing(entries []*snapshot.Entry) *snapshot.OutOfMemory {
	const aftermath = 3 // snapshots that may follow the error
	requests := []string{"System.gc", "Jvmti", "Heap Inspection", "Heap Dump", "Diagnostic"}
	for i := len(entries) - 1; i > 0 && i >= len(entries)-1-aftermath; i-- {
		e := entries[i]
		isFull := e.Process.Limits == snapshot.Limits{} && e.Heap.Fullness() >= 0.6 // survivor spaces stay empty
		isRequested := slices.ContainsFunc(requests, func(word string) bool { return strings.Contains(e.Cause, word) })
		if e.Kind == snapshot.Full && !isRequested && isFull && e.Time.Sub(entries[i-1].Time) < 3*e.Duration {
			for i > 0 && entries[i-1].Bytes >= e.Bytes-e.Bytes/100 {
				i-- // nothing can grow in a heap that is full
			}
			return &snapshot.OutOfMemory{Time: entries[i].Time, Resource: snapshot.HeapResource, Message: "its full collections free next to nothing"}
		}
	}
	return nil
}

// nearlyFull is the fullness of the heap from which a collector is short of room.
const nearlyFull = 0.85

func (v *verdict) newest() *snapshot.Entry { return v.entries[len(v.entries)-1] }

// fewestSnapshots is lower once memory has run out, since the growth then needs no proving.
func (v *verdict) fewestSnapshots() int {
	if v.ranOut != nil && !v.ranOn {
		return snapshot.TrendSnapshots / 2
	}
	return snapshot.TrendSnapshots
}

func (o Options) ignores(s Suspect) bool {
	if s.Snapshots > 0 && !s.Kind.Counted() && s.Growth < o.MinGrowth {
		return true
	}
	return slices.ContainsFunc(o.Ignore, func(name string) bool {
		return slices.ContainsFunc([]string{s.Holder, s.Class}, func(own string) bool {
			return name != "" && (own == name || strings.HasSuffix(own, "."+name) || strings.HasSuffix(own, "$"+name))
		})
	})
}

// leastShare is the part of the live heap from which a holder or a step is worth a line.
const leastShare = 0.05

// conclude adds the proof, orders the suspects, and words the verdict.
func (v *verdict) conclude(p *proof) Result {
	var heap snapshot.HeapSpace
	live := uint64(0)
	if v.Snapshots > 0 {
		heap, live = v.newest().Heap, v.newest().Bytes
	}
	v.judgeHeap()
	v.Stayed = slices.DeleteFunc(v.Stayed, func(s Suspect) bool { return float64(s.Growth) < max(leastShare*float64(live), 1<<20) })
	slices.SortStableFunc(v.Stayed, func(s, t Suspect) int { return cmp.Compare(t.Growth, s.Growth) })
	v.Suspects, v.Stayed = p.withStaleLoaders(p.prove(v.Suspects), v.loadersAreSteady()), p.prove(v.Stayed)
	v.Stayed = slices.DeleteFunc(v.Stayed, func(s Suspect) bool {
		return slices.ContainsFunc(v.Suspects, func(t Suspect) bool { return t.Kind == ClassLoader && t.Class == s.Class })
	})
	v.Suspects = slices.DeleteFunc(v.Suspects, v.options.ignores)
	v.forecast(heap)
	rank(v.Suspects, max(float64(heap.Capacity)-float64(heap.Taken), 1<<20))
	if heap.Fullness() >= nearlyFull || v.ranOut != nil && !v.ranOn && v.ranOut.Resource == snapshot.HeapResource {
		v.addLargest(p, live)
	}
	for _, r := range v.Resources {
		switch isFull := r.isNearlyFull() || v.ranOut != nil && v.ranOut.Resource == r.Resource; {
		case isFull && resourceRules[r.Resource].kind == Metaspace:
			v.addClassHolder(p, r.Usage)
		case isFull:
			v.addFullResource(r.Usage)
		}
	}
	v.State, v.Headline = v.state()
	v.Next, v.GraphFailure = v.next(p), p.failure
	return v.Result
}

// loadersAreSteady reports whether class loaders would have been seen to pile up, and were not.
func (v *verdict) loadersAreSteady() bool {
	pilesUp := slices.ContainsFunc(v.Suspects, func(s Suspect) bool { return s.Kind == ClassLoader || s.Kind == Metaspace })
	return v.hasTrend && v.ranOut == nil && v.fullest() == nil && !pilesUp
}

// judgeHeap puts the heap first among the resources.
func (v *verdict) judgeHeap() {
	if v.Snapshots == 0 {
		return
	}
	heap := v.newest().Heap
	g := measure(readingsOf(v.compared), max(2*leastShare*float64(heap.Taken), 2<<20), func(i int) uint64 { return v.compared[i].Heap.Taken })
	usage := snapshot.Usage{Resource: snapshot.HeapResource, Used: heap.Taken, Limit: heap.Capacity}
	v.Resources = slices.Insert(v.Resources, 0, Resource{Usage: usage, PerHour: g.PerHour, Series: g.points})
	v.heapRose = g.Shape != trend.Flat
}

// forecast counts down for each leak of heap, unless something else runs out first.
func (v *verdict) forecast(heap snapshot.HeapSpace) {
	waste := 1.0 // large arrays take more room than their size
	if v.Snapshots > 0 {
		waste = max(float64(heap.Taken)/float64(max(v.newest().Bytes, 1)), 1)
	}
	var soonest Suspect
	for _, s := range v.Suspects {
		soonest.runsOutBy(s.Exhausts, s.Exhaustion)
	}
	for i := range v.Suspects {
		s := &v.Suspects[i]
		left, takesHeap := countdown(heap.Taken, heap.Capacity, s.BytesPerHour*waste), s.Kind == Heap || s.Kind == ClassLoader || s.Kind == Thread
		if takesHeap && left > 0 && (soonest.Exhaustion == 0 || left < soonest.Exhaustion) {
			s.runsOutBy(snapshot.HeapResource, left)
			s.runsOutBy(v.whole.Resource, v.whole.Exhaustion)
		}
		if s.Cache != "" || v.ranOut != nil || v.options.NoForecast {
			s.Exhaustion = 0
		}
		if s.Exhausts == snapshot.HeapResource && s.Exhaustion > 0 {
			v.Resources[0].Exhaustion = min(cmp.Or(v.Resources[0].Exhaustion, s.Exhaustion), s.Exhaustion)
		}
	}
	for i := range v.Resources {
		if v.ranOut != nil || v.options.NoForecast {
			v.Resources[i].Exhaustion = 0
		}
	}
}
