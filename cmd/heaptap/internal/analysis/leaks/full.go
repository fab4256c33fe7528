package leaks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// What is full needs no trend: one snapshot or graph says who holds it.

// addLargest lists who holds a full heap. What grew to fill it comes first, and smaller leaks last.
func (v *verdict) addLargest(p *proof, live uint64) {
	largest := p.largest(live)
	if v.isProven = largest != nil; v.isProven {
		live = p.held.Live.Bytes
	} else if v.Snapshots > 0 {
		largest = v.largestHolders()
	}
	for _, holder := range largest {
		isSame := func(s Suspect) bool {
			// A graph may name the holder otherwise, but the heap has no room for both.
			overlaps := v.isProven && !s.Proven && s.Class == holder.Class && s.Bytes+holder.Bytes > live && 2*holder.Bytes > s.Bytes
			return overlaps || s.Holder == holder.Holder && (s.Holder != "" || s.Class == holder.Class)
		}
		switch i := slices.IndexFunc(v.Suspects, isSame); {
		case i >= 0 && v.isProven && v.Suspects[i].Kind == Heap:
			s := &v.Suspects[i]
			if s.Bytes = holder.Bytes; !s.Proven {
				s.Holder, s.Path, s.Proven, s.Evidence = holder.Holder, holder.Path, true, slices.Concat(s.Evidence, holder.Evidence)
			}
		case i < 0 && float64(holder.Bytes) >= leastShare*float64(live) && !v.options.ignores(holder):
			v.Suspects = append(v.Suspects, holder)
		}
	}
	place := func(s Suspect) int {
		if float64(s.Bytes) < 4*leastShare*float64(live) && s.BytesPerHour > 0 || s.Kind == Heap && s.Holder == "" && v.isProven {
			return 2
		}
		return oneIf(s.BytesPerHour == 0 || s.Holder == "" && v.isProven)
	}
	slices.SortStableFunc(v.Suspects, func(s, t Suspect) int { return cmp.Or(place(s)-place(t), cmp.Compare(t.Bytes, s.Bytes)) })
	v.Stayed = nil
}

// weighAlone weighs a snapshot against an empty heap, in which every holding is a single step. It returns nil for a damaged one.
func weighAlone(e *snapshot.Entry) *analysis {
	s, err := e.Load(snapshot.Classes | snapshot.References | snapshot.Holdings | snapshot.Threads)
	if err != nil {
		return nil
	}
	h := &history{census: censusOf(new(snapshot.Snapshot), s), threads: map[string]series{}}
	for _, row := range s.Process.Threads {
		seriesIn(h.threads, row.Pattern, 1)[0] += float64(row.Live)
	}
	h.clock.Add(e.Time, 0, 0)
	h.clock.Add(e.Time, 0, 1)
	return h.findHolders()
}

// weighFull weighs the newest snapshot that has references and nearly all that is now used of a resource.
// Failing that it takes one without references, and failing that it returns nil.
func weighFull(entries []*snapshot.Entry, now uint64, used func(*snapshot.Entry) uint64) *analysis {
	full := slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return used(e) < now-now/5 })
	if withRefs := withReferences(full); len(withRefs) > 0 {
		full = withRefs
	}
	if len(full) == 0 {
		return nil
	}
	return weighAlone(full[len(full)-1])
}

func (v *verdict) largestHolders() (holders []Suspect) {
	a := weighFull(v.entries, v.newest().Bytes, func(e *snapshot.Entry) uint64 { return e.Bytes })
	if a == nil {
		return nil
	}
	for _, f := range a.findings {
		holder := a.describe(f, a.mainClass(f))
		if f.holdsSoftly() {
			holder.Evidence = []string{"it has soft references, which the JVM clears when it needs room"}
		}
		holder.Growth, holders = 0, append(holders, holder)
	}
	slices.SortStableFunc(holders, func(s, t Suspect) int { return cmp.Compare(t.Bytes, s.Bytes) })
	return holders
}

// addFullResource lists buffers, threads or descriptors that are at their limit without having been seen to grow.
func (v *verdict) addFullResource(full snapshot.Usage) {
	rule := resourceRules[full.Resource]
	if rule.token == nil || slices.ContainsFunc(v.Suspects, func(s Suspect) bool { return s.Kind == rule.kind }) {
		return
	}
	s := Suspect{Kind: rule.kind, Class: rule.class}
	if rule.kind.Counted() {
		s.Objects = full.Used
	} else {
		s.Bytes = full.Used
	}
	a := weighFull(v.entries, full.Used, func(e *snapshot.Entry) uint64 {
		usages := e.Process.Usages()
		return usages[slices.IndexFunc(usages, func(u snapshot.Usage) bool { return u.Resource == full.Resource })].Used
	})
	switch {
	case a == nil:
	case rule.kind == Thread: // a live thread holds itself
		for _, pattern := range slices.Sorted(maps.Keys(a.threads)) {
			if live := a.threads[pattern].Last(); live >= float64(full.Used)/4 {
				s.Evidence = append(s.Evidence, fmt.Sprintf("%s threads are named %q", count(live), pattern))
			}
		}
	default:
		a.nameOwners(&s, rule.token)
	}
	if !v.options.ignores(s) {
		v.Suspects = slices.Insert(v.Suspects, 0, s)
	}
}

// addClassHolder lists the holder of most classes in the graph of a JVM whose metaspace is full, if no trend has named one.
func (v *verdict) addClassHolder(p *proof, full snapshot.Usage) {
	isNamed := func(s Suspect) bool { return s.Kind == Metaspace || s.Kind == ClassLoader }
	if p.held == nil || p.last.Trigger != graph.OutOfMemory || slices.ContainsFunc(v.Suspects, isNamed) {
		return
	}
	var most ownership.Holder
	all := uint64(0)
	for _, h := range p.alone().Holders {
		classes := h.Instances(graph.MirrorClass)
		if all += classes; classes > most.Instances(graph.MirrorClass) && h.Kind != ownership.Classes && h.Kind != ownership.VM {
			most = h
		}
	}
	s := Suspect{Kind: Metaspace, Class: full.Resource.String(), Objects: most.Instances(graph.MirrorClass), Bytes: full.Used}
	s.Evidence = []string{fmt.Sprintf("it keeps %s classes loaded", count(float64(s.Objects)))}
	if p.apply(&s, most); s.Objects > all/4 && !v.options.ignores(s) {
		v.Suspects = slices.Insert(v.Suspects, 0, s)
	}
}

// nameOwners says which fields hold the objects that own a resource. The census does not know
// a buffer's capacity, so a field is the holder only if it has nearly all of them, and no other has any.
func (a *analysis) nameOwners(s *Suspect, isToken func(*class) bool) {
	const mostNamed = 3
	type owner struct {
		*finding
		token *class
	}
	var owners []owner
	all := float64(s.Objects)
	for _, c := range a.classes {
		if !isToken(c) {
			continue
		}
		all += c.objects.Last() * float64(oneIf(s.Objects == 0))
		for _, f := range a.findings {
			if held := f.claims[c]; held != nil && held.certain && held.objects >= 1 && f.root != nil {
				owners = append(owners, owner{f, c})
			}
		}
	}
	held := func(o owner) float64 { return o.claims[o.token].objects }
	slices.SortStableFunc(owners, func(o, p owner) int { return cmp.Compare(held(p), held(o)) })
	for _, o := range owners[:min(len(owners), mostNamed)] {
		heap := a.describe(o.finding, o.token)
		s.Evidence = append(s.Evidence, fmt.Sprintf("%s holds %s%s of the %s %s", heap.Holder, heap.Mark(), count(held(o)), count(o.token.objects.Last()), o.token.name))
		if len(owners) == 1 && held(o) >= 0.9*all {
			s.Holder, s.Path = heap.Holder, heap.Path
		}
	}
}
