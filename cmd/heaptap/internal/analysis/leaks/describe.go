package leaks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

const (
	maxCompanions  = 5
	companionShare = 0.02
	maxCandidates  = 8
	maxExhaustion  = 10 * 365 * 24 * time.Hour
)

// mainClass is the class that a programmer would call the leak by.
func (a *analysis) mainClass(l *leak) *class {
	if l.kind != Heap {
		return l.seed
	}
	// What a class refers to counts for it: of a key and a value, the heavier one is meant.
	weight := map[*class]float64{}
	for _, c := range slices.Backward(l.order) {
		held := l.claims[c]
		weight[c] += held.bytes
		if held.via != nil && held.via.slot.from != c && held.depth > 0 {
			weight[held.via.slot.from] += weight[c]
		}
	}
	classes, heaviest := slices.Clone(l.order), 0.0
	depth := func(c *class) int {
		if held := l.claims[c]; held != nil {
			return held.depth
		}
		return 0
	}
	if l.root != nil && !slices.ContainsFunc(classes, func(c *class) bool { return c.role != plumbing && depth(c) == 0 }) {
		for _, e := range l.root.edges { // ever more references to objects that exist anyway
			if bytes := a.rate(e.bytes, l.window); bytes > 0 && l.claims[e.to] == nil {
				classes, weight[e.to] = append(classes, e.to), bytes
			}
		}
	}
	if len(classes) == 0 && l.root != nil {
		return slices.MaxFunc(l.root.edges, func(e, f *edge) int { return cmp.Compare(e.bytes.last(), f.bytes.last()) }).to
	}
	for _, c := range classes {
		heaviest = max(heaviest, weight[c])
	}
	isStray := func(c *class) bool { // the root holds it by noise alone
		held := l.claims[c]
		return held != nil && held.depth == 0 && held.via != nil && l.unit == unitReferences && a.rate(held.via.count, l.window) < l.pace/10
	}
	rank := func(c *class) int {
		switch {
		case c.role == plumbing:
			return 5
		case depth(c) > 0 && weight[c] < heaviest/100, isStray(c):
			return 4
		case c.role != application:
			return 3
		case c.isArray():
			return 2
		case unnamedClass.MatchString(c.name):
			return 1
		}
		return 0
	}
	if len(classes) == 0 {
		return l.seed
	}
	return slices.MinFunc(classes, func(c, d *class) int {
		return cmp.Or(cmp.Compare(rank(c), rank(d)), cmp.Compare(depth(c), depth(d)), cmp.Compare(weight[d], weight[c]))
	})
}

func (a *analysis) describe(l *leak) Suspect {
	main := a.mainClass(l)
	if l.holder != nil && l.candidates == nil {
		l.candidates = a.rivalOwners(l.holder)
	}
	s := Suspect{
		Kind: l.kind, Class: "native memory", BytesPerHour: l.bytesPerHour(),
		Snapshots:   a.points[l.end-1].Index - a.points[l.start].Index + 1,
		AllocatedAt: a.allocationSite(l, main),
		Evidence:    a.evidence(l, main),
	}
	if l.kind == Thread {
		s.Class = "java.lang.Thread"
	}
	if main != nil {
		s.Class, s.Path = main.name, a.path(l, main)
	}
	if l.holder != nil {
		s.Holder = l.holder.name()
	}
	if held := l.claims[main]; held != nil && l.kind != Thread {
		s.ObjectsPerHour = held.objects
	} else if l.unit != unitBytes && (l.root == nil || !l.root.holdsPrimitives()) {
		s.ObjectsPerHour = l.pace
	}
	// The driver has the leak's shape; the rates give its scale.
	for i, e := range a.points {
		s.Series = append(s.Series, Point{e.Time, uint64(l.driver[i]*s.BytesPerHour/max(l.pace, 1e-9) + 0.5)})
	}
	s.Bytes, s.Objects = s.Series[len(s.Series)-1].Bytes, uint64(l.driver.last()*s.ObjectsPerHour/max(l.pace, 1e-9)+0.5)

	for _, c := range l.order {
		if bytes := l.claims[c].bytes; c != main && bytes >= companionShare*s.BytesPerHour {
			s.Companions = append(s.Companions, Companion{c.name, bytes})
		}
	}
	slices.SortStableFunc(s.Companions, func(c, d Companion) int { return cmp.Compare(d.BytesPerHour, c.BytesPerHour) })
	s.Companions = s.Companions[:min(len(s.Companions), maxCompanions)]

	if newest := a.newest(); (l.kind == Heap || l.kind == ClassLoader) && !a.exhausted && newest.Header.MaxHeap > newest.Bytes {
		if hours := float64(newest.Header.MaxHeap-newest.Bytes) / s.BytesPerHour; hours < maxExhaustion.Hours() {
			s.Exhausts, s.Exhaustion = snapshot.HeapResource, time.Duration(hours*float64(time.Hour))
		}
	}
	return s
}

// rivalOwners returns the fields among which the instances of a holder's class are divided, as those
// of a general wrapper are. A path through any one of them would be a guess.
func (a *analysis) rivalOwners(holder *slot) (owners []*slot) {
	if holder.isStatic() {
		return nil
	}
	for _, e := range holder.from.incoming {
		held := e.count.last()
		if held == 0 || e.kind == pinned || !e.slot.isApplications() || e.slot.isSynthetic() {
			continue
		}
		if held > holder.from.objects.last()/2 {
			return nil
		}
		owners = append(owners, e.slot)
	}
	if len(owners) < 2 {
		return nil
	}
	return owners
}

// path joins the way from a root to the holder, and from there to the main class.
func (a *analysis) path(l *leak, main *class) Path {
	if l.root == nil {
		return nil
	}
	var below Path
	for c, passed := main, map[*class]bool{}; ; {
		held := l.claims[c]
		if held == nil || held.via == nil || passed[c] {
			// It was not reached along an edge: name the root's likeliest one.
			e := slices.MaxFunc(l.root.edges, func(e, f *edge) int {
				return cmp.Or(compareBool(e.to == c, f.to == c), cmp.Compare(e.count.last(), f.count.last()))
			})
			step := e.step()
			if e.to != c || passed[c] {
				below, step.Target = nil, main.name
			}
			below = append(below, step)
			break
		}
		below = append(below, held.via.step())
		if held.via.slot == l.root {
			break
		}
		passed[c], c = true, held.via.slot.from
	}
	slices.Reverse(below)
	top := cmp.Or(l.holder, l.root)
	if top.isStatic() || l.holder == nil || len(l.candidates) > 0 {
		return slices.Concat(l.above, below)
	}
	return slices.Concat(a.pathTo(top.from), l.above, below)
}

func compareBool(p, q bool) int {
	switch {
	case p == q:
		return 0
	case p:
		return 1
	}
	return -1
}

func (a *analysis) evidence(l *leak, main *class) []string {
	what, format := l.unit, count
	switch {
	case l.unit == unitThreads:
		what = "live threads"
	case l.unit == unitObjects:
		what = "instances of " + l.counted.name
	case l.unit == unitBytes && l.kind == OffHeap && l.root == nil:
		what, format = "memory outside the heap", size
	case l.unit == unitBytes && l.counted != nil:
		what, format = "all "+l.counted.name, size
	case l.unit == unitBytes:
		what, format = "arrays in "+l.root.name(), size
	case l.unit == unitReferences:
		what, format = "references in "+l.root.name(), func(n float64) string { return "about " + count(n) }
	default:
		what += " in " + l.root.name()
	}
	evidence := []string{a.rise(what, l.driver, l.window, format)}
	if l.kind == Heap && l.unit != unitObjects && a.piles[main].inNumber {
		evidence = append(evidence, a.rise("instances of "+main.name, main.objects, l.window, count))
	} else if l.kind == Heap && l.unit != unitBytes && !main.isPrimitiveArray() && a.room(main, l.window).objects < l.pace/10 {
		evidence = append(evidence, "the number of "+main.name+" does not grow: the same objects are added again")
	}
	evidence = append(evidence, l.notes...)
	if len(l.alsoHeldBy) > 0 {
		evidence = append(evidence, "also held by "+names(l.alsoHeldBy))
	}
	switch {
	case len(l.candidates) > 0:
		evidence = append(evidence, "it hangs from one of "+names(l.candidates))
	case l.holder != nil || l.kind == Thread || main == nil:
	case len(a.slots) == 0:
		evidence = append(evidence, "these snapshots have no references; the agent's option refs=sampled finds the holder")
	case a.hasHoldings:
		evidence = append(evidence, "no field's content grows with it: look for a local variable of a running method, a field of type Object, or a JNI reference")
	}
	if isVague := l.holder == nil || len(l.candidates) > 0; isVague && l.kind == Heap && len(a.sites) == 0 {
		evidence = append(evidence, "`heaptap set PID alloc=on` adds the code that allocates it")
	}
	return evidence
}

func (a *analysis) rise(what string, y series, w window, format func(float64) string) string {
	return fmt.Sprintf("%s went from %s to %s", what, format(y[w.start]), format(y[w.end-1]))
}

func names(slots []*slot) string {
	var all []string
	for _, s := range slots {
		all = append(all, s.name())
	}
	slices.Sort(all)
	if all = slices.Compact(all); len(all) > maxCandidates {
		all = append(all[:maxCandidates], fmt.Sprintf("and %d more", len(all)-maxCandidates))
	}
	return strings.Join(all, ", ")
}

// allocationSite returns the stack whose live bytes grow fastest among the leak's classes. Small
// objects are seldom sampled, so the site may be that of a larger companion.
func (a *analysis) allocationSite(l *leak, main *class) []string {
	var best []string
	fastest := 0.0
	for _, key := range slices.SortedFunc(maps.Keys(a.sites), func(j, k siteKey) int { return cmp.Compare(j.stack, k.stack) }) {
		site := a.sites[key]
		rate := a.rate(site.live, l.window)
		if l.kind == OffHeap && l.offHeap > 0 {
			if key.kind != snapshot.OffHeapSite {
				continue
			}
		} else {
			held := l.claims[a.byName[key.class]]
			if held == nil || key.kind != snapshot.HeapSite || site.live.last() <= site.live[l.start] {
				continue
			}
			// A site that grows much faster than the leak belongs to another leak.
			rate = min(rate, held.bytes*held.bytes/max(rate, 1))
			if key.class == main.name {
				rate *= 100
			}
		}
		if rate > fastest {
			best, fastest = site.stack, rate
		}
	}
	return best
}
