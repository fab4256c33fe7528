package leaks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

// The least growth that is reported. A healthy JVM gains some kilobytes as it warms up.
const (
	leastEntries      = 100       // count for as much as leastBytes
	leastUnheldBytes  = 128 << 10 // of the application's classes, without a holder
	leastLibraryBytes = 256 << 10 // unless the field or the class is the application's
	leastHeapPerYear  = 0.01
	// Among thousands of series, some gain a handful of objects by chance.
	handful, leastBytesOfHandful = 4, 1 << 20
)

// suspects turns the findings into what grows and what has stopped. A resource that grows takes over
// the finding that holds its objects.
func (a *analysis) suspects(v *verdict, resources []Suspect) (growing, stayed []Suspect) {
	resources = a.nameThreads(resources)
	a.mergeFollowers(slices.ContainsFunc(resources, func(s Suspect) bool { return s.Kind == Thread }))
	loaders := a.loaderSuspect(v.run)
	for _, s := range resources {
		if s.Kind == Metaspace && loaders != nil {
			loaders.Evidence = append(loaders.Evidence, s.Evidence[0])
			loaders.runsOutBy(s.Exhausts, s.Exhaustion)
		} else {
			growing = append(growing, a.withHolder(s))
		}
	}
	if loaders != nil && loaders.Cache != "" {
		stayed = append(stayed, *loaders)
	} else if loaders != nil {
		growing = append(growing, *loaders)
	}
	for _, f := range a.findings {
		if f.Shape == trend.Growing && f.root != nil && f.root.isBounded() {
			f.Shape = trend.Levelling
		} else if f.Shape == trend.Growing && a.hasStoppedSince(f, a.mainClass(f)) {
			f.Shape = trend.Stepped
		}
		if f.Shape != trend.Growing {
			f.keepNear()
			stayed = append(stayed, a.describe(f, a.mainClass(f)))
		} else if main := a.mainClass(f); a.matters(f, main, v.options.MinGrowth) && !a.fillsSpareRoom(f, main) && !f.isSampleNoise(main) {
			growing = append(growing, a.describe(f, main))
		}
	}
	return growing, stayed
}

func (a *analysis) matters(f *finding, main *class, minGrowth uint64) bool {
	const hoursPerYear = 365 * 24
	if minGrowth > 0 {
		return true // the verdict applies that limit
	}
	least := float64(leastLibraryBytes)
	switch {
	case f.Gain <= handful:
		least = leastBytesOfHandful
	case f.holder != nil && f.holder.isApplications():
		least = leastBytes
	case main.role == application:
		least = leastUnheldBytes
	}
	hasEntries := f.root != nil && !f.inBytes && f.Gain >= leastEntries*least/leastBytes
	return (f.size() >= least || hasEntries) && f.perHour(f.size())*hoursPerYear >= leastHeapPerYear*float64(a.newest().Header.MaxHeap)
}

// mergeFollowers folds in what only follows from another leak.
func (a *analysis) mergeFollowers(threadsGrow bool) {
	for _, f := range slices.Clone(a.findings) {
		if f.Shape != trend.Growing || f.seed != nil && ownsResource(f) {
			continue
		}
		i := slices.IndexFunc(a.findings, func(g *finding) bool {
			// Loaders bring much with them, also while they only wait to be unloaded.
			return g != f && (g.Shape == trend.Growing || f.root == nil && g.root == nil && g.seed.isLoader) && a.follows(f, g, threadsGrow)
		})
		if i < 0 {
			continue
		}
		if leader := a.findings[i]; f.root != nil {
			leader.notes = append(leader.notes, f.root.name()+" grows too, but its entries go with these")
			leader.absorb(f)
		} else if f.size() > leader.size()/4 {
			leader.notes = append(leader.notes, fmt.Sprintf("another %s/h of %s and what it holds has no measured holder, and may belong here", size(f.perHour(f.size())), f.seed.name))
		}
		a.remove(f)
	}
}

func ownsResource(f *finding) bool {
	return slices.ContainsFunc(f.order, func(c *class) bool {
		return (c.isLoader || c.isThread || isBuffer(c)) && f.claims[c].objects >= leastObjects
	})
}

// follows reports whether f is a table whose weak keys are what g leaks, a column beside g's array,
// the thread locals of g's threads, or common objects within the error of g's estimate.
func (a *analysis) follows(f, g *finding, threadsGrow bool) bool {
	const widestColumn, estimateError = 32, 3
	if f.root == nil {
		main := a.mainClass(f)
		isCommon := main.role != application
		times := min(f.size()/g.size(), f.perHour(f.size())/g.perHour(g.size()))
		if isCommon && (g.root != nil || g.seed.isLoader) {
			return times < estimateError
		}
		return (g.claims[main] != nil || isCommon) && times < 1 && len(a.slots) > 0
	}
	if threadsGrow && f.isThreadLocalOf(g) {
		return true
	}
	if f.root.container == nil || f.inBytes {
		return g.root != nil && g.root.from == f.root.from && f.inBytes && !g.inBytes && g.root.container != nil && g.root.container.isArray() && f.Gain < widestColumn*g.Gain
	}
	return slices.ContainsFunc(g.order, func(c *class) bool {
		if held := g.claims[c]; !held.certain || held.objects < f.Gain/8 || f.claims[c] != nil {
			return false
		}
		return slices.ContainsFunc(c.incoming, func(e *edge) bool {
			return e.slot.isWeak() && f.claims[e.slot.from] != nil && f.claims[e.slot.from].objects > f.Gain/2 && f.along(e.count) > f.Gain/8
		})
	})
}

// isThreadLocalOf reports whether a ThreadLocal gains values as another finding gains threads, while each value keeps its size.
func (f *finding) isThreadLocalOf(g *finding) bool {
	threads := 0.0
	for _, c := range g.order {
		threads += float64(oneIf(c.isThread)) * f.along(c.objects)
	}
	return f.root.container != nil && strings.Contains(f.root.container.name, "ThreadLocal") && slices.ContainsFunc(f.root.edges, func(e *edge) bool {
		values := f.along(e.count)
		return e.kind == contained && values > threads/2 && values < 2*threads && f.Gain/values < 2*f.driver[f.Start]/max(e.count[f.Start], 1)
	})
}

func (a *analysis) remove(f *finding) {
	a.findings = slices.DeleteFunc(a.findings, func(g *finding) bool { return g == f })
}

// ownerOf returns the matching class that gains the most instances, and the growing finding that
// has most of that gain, or nil.
func (a *analysis) ownerOf(matches func(*class) bool) (fastest *class, _ *finding) {
	most := 0.0
	for _, c := range a.classes {
		if !matches(c) {
			continue
		}
		if fit := a.clock.Fit(c.objects, leastObjects); fit.Shape == trend.Growing && fit.Gain > most {
			fastest, most = c, fit.Gain
		}
	}
	for _, f := range a.findings {
		if held := f.claims[fastest]; held != nil && f.Shape == trend.Growing && held.objects >= most/3 && (held.certain || f.root == nil) {
			return fastest, f
		}
	}
	return fastest, nil
}

// loaderSuspect returns the leak of class loaders, if there is one. A field that holds their classes holds them.
func (a *analysis) loaderSuspect(run *snapshot.Run) *Suspect {
	// Reflection makes a loader for each method that gets hot, which is warm-up.
	loader, f := a.ownerOf(func(c *class) bool { return c.isLoader && !strings.HasSuffix(c.name, ".DelegatingClassLoader") })
	if f == nil {
		return nil
	}
	a.remove(f)
	if _, byClass := a.ownerOf(isMirror); f.root == nil && byClass != nil && byClass.root != nil && byClass.holder.isApplications() {
		a.remove(byClass)
		byClass.absorb(f)
		f = byClass
	}
	s := a.describe(f, loader)
	s.Kind, s.Cache, s.LevelsOff = ClassLoader, "", false
	// G1's young collections keep every class loader, so a dead one, with all that it has, survives until it is promoted.
	// It takes a few more cycles to see that their number has stopped rising.
	const maxTenuring = 15
	if newest := a.newest(); f.root == nil && newest.Kind == snapshot.Concurrent && newest.Header.Collector == "G1" &&
		(loader.objects.Last() < slices.Max(loader.objects) || collectionsBetween(run, a.points[a.clock.Fit(loader.objects, leastObjects).Start], newest) <= maxTenuring+snapshot.TrendSnapshots) {
		s.Cache = "G1 may not have unloaded them yet; a graph, or a snapshot at a full collection, would tell"
	}
	return &s
}

// collectionsBetween counts the young collections. Each marking cycle starts with one, recorded or not.
func collectionsBetween(run *snapshot.Run, from, to *snapshot.Entry) int {
	young := 0
	for event := range run.Timeline() {
		young += oneIf(event.Kind == snapshot.Young && event.Time.After(from.Time) && event.Time.Before(to.Time))
	}
	return max(young, to.Index-from.Index)
}

// nameThreads says which threads pile up. Those of one name may do so while their total hides it.
func (a *analysis) nameThreads(resources []Suspect) []Suspect {
	var fastest gauge
	pattern := ""
	for _, name := range slices.Sorted(maps.Keys(a.threads)) {
		if fit := a.clock.Fit(a.threads[name], resourceRules[snapshot.ThreadsResource].least); fit.PerHour > fastest.PerHour {
			fastest, pattern = gauge{Fit: fit, values: a.threads[name], points: a.pointsOf(a.threads[name], 1)}, name
		}
	}
	if pattern == "" {
		return resources
	}
	i := slices.IndexFunc(resources, func(s Suspect) bool { return s.Kind == Thread })
	if i < 0 {
		i, resources = len(resources), append(resources, fastest.suspect(resourceRules[snapshot.ThreadsResource], "live threads"))
	}
	resources[i].Evidence = append(resources[i].Evidence, fmt.Sprintf("the threads are named %q", pattern))
	return resources
}

// withHolder gives a resource the holder of the objects that own it, and the stack that allocates it.
func (a *analysis) withHolder(s Suspect) Suspect {
	if s.Kind == OffHeap {
		s.AllocatedAt, _ = a.bestSite(func(key siteKey, live series) float64 {
			return float64(oneIf(key.kind == snapshot.OffHeapSite)) * (live.Last() - live[0])
		})
	}
	if s.token == nil {
		return s
	}
	token, f := a.ownerOf(s.token)
	if f == nil {
		return s
	}
	heap := a.describe(f, token)
	// A live thread holds itself, whatever list the JDK keeps of them.
	if s.Class = heap.Class; s.Kind != Thread || heap.isApplications {
		s.Holder, s.Path, s.Evidence = heap.Holder, heap.Path, append(s.Evidence, heap.Evidence...)
	} else {
		s.Evidence = append(s.Evidence, f.notes...)
	}
	if s.Kind.Counted() {
		s.Bytes, s.Growth, s.BytesPerHour, s.Estimate, s.Companions = heap.Bytes, heap.Growth, heap.BytesPerHour, heap.Estimate, heap.Companions
	}
	if s.Kind.Counted() || heap.BytesPerHour < s.BytesPerHour {
		a.remove(f) // otherwise it is a leak of heap first of all, and is listed as one too
	}
	return s
}

// rank puts the suspects in order of how soon they use up their resource, with caches last.
func rank(suspects []Suspect, freeHeap float64) {
	const stackBytes = 128 << 10
	urgency := func(s Suspect) float64 {
		bytes := s.BytesPerHour
		switch {
		case s.Kind == Thread:
			bytes += s.ObjectsPerHour * stackBytes
		case s.Kind == Heap && !s.isApplications:
			return bytes / 4 / freeHeap
		}
		if s.Exhaustion == 0 {
			return bytes / freeHeap
		}
		return max(bytes/freeHeap, 1/s.Exhaustion.Hours())
	}
	slices.SortStableFunc(suspects, func(s, t Suspect) int {
		return cmp.Or(oneIf(s.Cache != "")-oneIf(t.Cache != ""), cmp.Compare(urgency(t), urgency(s)))
	})
}
