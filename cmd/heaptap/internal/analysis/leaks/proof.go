package leaks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
)

// proof is what the first and the last graph of a run say.
type proof struct {
	first, last graph.Header
	held        *ownership.Result        // of the last graph, against the first if there are two; nil if there is none
	alone       func() *ownership.Result // of the last graph by itself
	failure     error
}

// TreeNodes is how many of a graph's paths are searched for a field that is too light to be one of its holders.
const TreeNodes = 20_000

// loadProof analyses the graphs of the time that is judged.
func (v *verdict) loadProof() *proof {
	sources := slices.DeleteFunc(slices.Clone(v.options.Graphs), func(s *graphs.Source) bool {
		isAtError := v.ranOut != nil && s.Trigger == graph.OutOfMemory // it may be dated just after the error
		return s.Time.Before(v.from) || s.Time.After(v.to) && !isAtError
	})
	if len(sources) == 0 {
		return &proof{}
	}
	first, last := sources[0], sources[len(sources)-1]
	p := &proof{first: first.Header, last: last.Header}
	p.alone = sync.OnceValue(func() (result *ownership.Result) {
		result, p.failure = v.options.Holders(nil, last)
		return cmp.Or(result, &ownership.Result{Tree: &ownership.Node{}})
	})
	if first != last && len(v.Suspects)+len(v.Stayed) > 0 {
		p.held, p.failure = v.options.Holders(first, last)
	} else {
		p.held = p.alone()
	}
	return p
}

// prove gives suspects their paths and weights, and a holder where they lack one. Two that turn out to be one are merged.
func (p *proof) prove(suspects []Suspect) (proven []Suspect) {
	for _, s := range suspects {
		if p.held != nil && (s.Kind == Heap || s.Holder != "" && s.Kind != ClassLoader) {
			p.find(&s)
		}
		i := slices.IndexFunc(proven, func(t Suspect) bool { return s.Proven && t.Proven && s.Holder == t.Holder && s.Kind == t.Kind })
		if i < 0 {
			proven = append(proven, s)
		} else if s.Growth > proven[i].Growth {
			proven[i] = s
		}
	}
	return proven
}

// find looks in the graphs for the one place that can account for a suspect: between two graphs, the
// place that gained most; in one, the only place that is large enough.
func (p *proof) find(s *Suspect) {
	result, gained := p.held, s.at(p.last.Time)-s.at(p.first.Time)
	weight := func(w ownership.Weight) float64 { return float64(w.Growth) }
	if !result.Compared || gained <= 0 {
		result, gained = p.alone(), s.at(p.last.Time)-s.at(time.Time{})
		weight = func(w ownership.Weight) float64 { return float64(w.Bytes) }
	}
	var byName, byClass []ownership.Holder
	for node := range result.Tree.All {
		if s.Holder != "" && node.Holder == s.Holder && weight(node.Weight) > 0 {
			byName = append(byName, ownership.Holder{Name: node.Holder, Path: node.Path, Weight: node.Weight})
		}
	}
	for _, h := range result.Holders {
		hasClass := h.Class == s.Class || slices.ContainsFunc(h.Contents, func(c ownership.ClassWeight) bool { return c.Class == s.Class })
		if hasClass && gained > 0 && !h.Soft && h.Kind != ownership.Weak && (result.Compared || !s.isMeasured(h.Name)) {
			byClass = append(byClass, h)
		}
	}
	places := byName
	if len(places) == 0 && (s.Holder == "" || result.Compared) {
		places = byClass
	}
	if len(places) > 1 || len(byName) == 0 {
		places = slices.DeleteFunc(places, func(h ownership.Holder) bool { return weight(h.Weight) < gained/4 })
	}
	if len(places) == 0 || len(places) > 1 && !result.Compared {
		return
	}
	place := slices.MaxFunc(places, func(g, h ownership.Holder) int { return cmp.Compare(weight(g.Weight), weight(h.Weight)) })
	if i := slices.IndexFunc(result.Holders, func(h ownership.Holder) bool { return h.Name == place.Name && !h.Soft }); i >= 0 {
		holder := result.Holders[i]
		if !strings.HasPrefix(holder.Path, place.Path) {
			holder.Path = place.Path
		}
		place = holder
	}
	p.apply(s, place)
	if s.Kind == Heap && result.Compared && len(place.AlsoHeldBy) == 0 && s.Estimate && gained >= float64(s.Growth)/4 && place.Frees > 0 {
		s.scale(weight(place.Weight) / gained)
	}
}

// apply puts a graph's holder and path in the place of the census's.
func (p *proof) apply(s *Suspect, h ownership.Holder) {
	if s.Holder == "" && s.Kind == Heap {
		s.Class = cmp.Or(h.Class, s.Class)
	}
	s.Holder, s.Path, s.Proven, s.isApplications = h.Name, provenPath(h.Path), true, true
	fact := fmt.Sprintf("it holds %s in the graph of %s", size(float64(h.Bytes)), p.last.Time.Local().Format(time.DateTime))
	if h.Frees > 0 {
		fact += fmt.Sprintf(", and letting go frees %s", size(float64(h.Frees)))
	}
	if h.FreesWith > h.Frees {
		fact += fmt.Sprintf("; with %s, which hold it too, %s would be freed", strings.Join(h.AlsoHeldBy, ", "), size(float64(h.FreesWith)))
	}
	if s.Evidence = append(slices.Clone(s.Evidence), fact); h.KeysHeldBy != "" {
		s.Evidence = append(s.Evidence, "its weak keys are held by "+h.KeysHeldBy)
	}
}

// withStaleLoaders names what pins class loaders. One graph proves that leak, with or without a trend.
func (p *proof) withStaleLoaders(suspects []Suspect) []Suspect {
	if p.held == nil || !slices.ContainsFunc(p.held.Holders, func(h ownership.Holder) bool { return len(h.Loaders) > 0 }) {
		return suspects
	}
	for _, h := range p.alone().Holders {
		if len(h.Loaders) == 0 || h.Soft {
			continue
		}
		most, stale := slices.MaxFunc(h.Loaders, func(k, l ownership.StaleLoaders) int { return k.Count - l.Count }), 0
		for _, loaders := range h.Loaders {
			stale += loaders.Count
		}
		i := slices.IndexFunc(suspects, func(s Suspect) bool {
			return s.Kind == ClassLoader && s.Class == most.Class && !s.Proven && s.Objects <= 4*uint64(stale)
		})
		if i < 0 {
			i, suspects = len(suspects), append(suspects, Suspect{Kind: ClassLoader, Class: most.Class, Bytes: h.Bytes})
		}
		h.Path, suspects[i].Objects = most.Path, uint64(stale)
		suspects[i].Evidence = append(suspects[i].Evidence, "it pins "+english.Plural(stale, "stale class loader", ""))
		p.apply(&suspects[i], h)
	}
	return suspects
}

// largest returns the last graph's holders, or nil if it is too old to show a heap of so many live bytes.
func (p *proof) largest(live uint64) (holders []Suspect) {
	if p.held == nil || p.last.Trigger != graph.OutOfMemory && p.held.Live.Bytes < live-live/5 {
		return nil
	}
	for _, h := range p.alone().Holders {
		if !h.Soft && h.Kind != ownership.Weak {
			s := Suspect{Kind: Heap, Class: h.Class, Objects: h.ClassObjects, Bytes: h.Bytes}
			p.apply(&s, h)
			holders = append(holders, s)
		}
	}
	return holders
}

// at is a suspect's size at the last snapshot up to a time, or else at its first.
func (s *Suspect) at(t time.Time) float64 {
	bytes := 0.0
	for i, point := range s.Series {
		if i == 0 || !point.Time.After(t) {
			bytes = float64(point.Bytes)
		}
	}
	return bytes
}

// scale corrects a suspect's estimated sizes by what graphs have measured.
func (s *Suspect) scale(factor float64) {
	s.Bytes, s.Growth, s.BytesPerHour = uint64(float64(s.Bytes)*factor), uint64(float64(s.Growth)*factor), s.BytesPerHour*factor
	for i := range s.Series {
		s.Series[i].Bytes = uint64(float64(s.Series[i].Bytes) * factor)
	}
	for i := range s.Companions {
		s.Companions[i].BytesPerHour *= min(factor, 1)
	}
	s.Estimate = false
}
