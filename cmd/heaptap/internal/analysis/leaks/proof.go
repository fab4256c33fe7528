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
	"github.com/heaptap/heaptap/internal/javaname"
)

// proof is what the last graph of a run says, beside an earlier one.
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
	first, last := baseline(sources, v.Suspects), sources[len(sources)-1]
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

// baseline chooses the graph to compare the last with: the first from the time when all the suspects were
// growing, since a warm-up before would pass for their growth. Failing that, it is the nearest before.
func baseline(sources []*graphs.Source, suspects []Suspect) *graphs.Source {
	chosen, last := sources[0], sources[len(sources)-1]
	for _, next := range sources[1:] {
		isEarly := slices.ContainsFunc(suspects, func(s Suspect) bool { return chosen.Time.Before(s.since) })
		if !isEarly || slices.ContainsFunc(suspects, func(s Suspect) bool { return s.at(last.Time) <= s.at(next.Time) }) {
			break
		}
		chosen = next
	}
	return chosen
}

// prove gives suspects their paths and weights, and a holder where they lack one. It merges those that
// turn out to be one, and drops those that turn out to be garbage.
func (p *proof) prove(suspects []Suspect) (proven []Suspect) {
	for _, s := range suspects {
		if p.held != nil && (s.Kind == ClassLoader && p.showsDead(s) || s.Kind != ClassLoader && !p.find(&s) && p.refutes(s)) {
			continue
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

// refutes reports whether two graphs span most of a suspect's growth, and all their holders together have not gained half of that.
func (p *proof) refutes(s Suspect) bool {
	gained, grown := s.at(p.last.Time)-s.at(p.first.Time), 0.0
	for _, h := range p.held.Holders {
		grown += float64(h.Growth)
	}
	return p.held.Compared && s.Kind == Heap && s.Holder == "" && gained > float64(s.Growth)/2 && grown < gained/2
}

// showsDead reports whether most of a suspect's class loaders had come by the last graph, in which
// next to none has a holder. They then only wait to be unloaded.
func (p *proof) showsDead(s Suspect) bool {
	if s.Holder != "" || len(s.Series) == 0 {
		return false
	}
	gained, holders := s.at(p.last.Time)-s.at(s.since), p.alone().Holders
	loaders, held := float64(s.Objects)*gained/float64(max(s.Series[len(s.Series)-1].Bytes, 1)), 0.0
	for _, h := range holders {
		held += float64(h.Instances(s.Class)) * float64(oneIf(h.Kind != ownership.Weak))
	}
	mayBeUnlisted := len(holders) == 0 || len(holders) >= ownership.MaxHolders && float64(holders[ownership.MaxHolders-1].Bytes) > gained/4
	return gained > float64(s.Growth)/2 && held < loaders/10 && !mayBeUnlisted
}

// find looks in the graphs for the one place that can account for a suspect: between two graphs, the
// place that gained most; in one, the only place that is large enough.
func (p *proof) find(s *Suspect) bool {
	const estimateError = 4
	if s.at(p.last.Time) <= s.at(s.since) {
		return false // the graph is older than the leak, and has only healthy instances of its field
	}
	result, gained := p.held, s.at(p.last.Time)-s.at(p.first.Time)
	weight := func(h ownership.Holder) float64 { return float64(h.Growth) }
	if !result.Compared || gained <= 0 {
		result, gained = p.alone(), s.at(p.last.Time)-s.at(time.Time{})
		weight = func(h ownership.Holder) float64 { return float64(h.Bytes) }
	}
	var places []ownership.Holder
	for node := range result.Tree.All {
		if h := (ownership.Holder{Name: node.Holder, Path: node.Path, Weight: node.Weight}); s.Holder != "" && h.Name == s.Holder && weight(h) > 0 {
			places = append(places, h)
		}
	}
	isNamed := places != nil
	for _, h := range result.Holders {
		hasClass := h.Class == s.Class || (s.Holder == "" || !s.isApplications && weight(h) < estimateError*gained) &&
			slices.ContainsFunc(h.Contents, func(c ownership.ClassWeight) bool { return c.Class == s.Class })
		// The top of a tree or a chain can be light, so that only its number shows where it is.
		hasClass = hasClass || s.Holder == "" && estimateError*h.Instances(s.Class) > s.Objects
		// One graph does not say what grew. It can still leave out the containers that were measured not to.
		if !isNamed && s.Kind == Heap && hasClass && gained > 0 && !h.Soft && h.Kind != ownership.Weak &&
			(result.Compared || !s.isApplications && !s.isMeasured(h.Name)) {
			places = append(places, h)
		}
	}
	if len(places) > 1 || !isNamed {
		places = slices.DeleteFunc(places, func(h ownership.Holder) bool { return weight(h) < gained/estimateError })
	}
	if len(places) == 0 || len(places) > 1 && !result.Compared {
		return false
	}
	place := slices.MaxFunc(places, func(g, h ownership.Holder) int { return cmp.Compare(weight(g), weight(h)) })
	if i := slices.IndexFunc(result.Holders, func(h ownership.Holder) bool { return h.Name == place.Name && strings.HasPrefix(h.Path, place.Path) }); i >= 0 {
		place = result.Holders[i]
	}
	p.apply(s, place)
	// A graph gives what two holders share to one of them, so the other's weight is no measure of its leak.
	i := slices.IndexFunc(result.Holders, func(h ownership.Holder) bool {
		return weight(h) > weight(place) && slices.Contains(h.AlsoHeldBy, place.Name)
	})
	if i >= 0 {
		owner := result.Holders[i]
		s.Evidence = append(s.Evidence, fmt.Sprintf("that leaves out what it shares with %s, which holds %s", owner.Name, size(float64(owner.Bytes))))
	}
	if s.Kind == Heap && result.Compared && i < 0 && len(place.AlsoHeldBy) == 0 && s.Estimate && gained >= float64(s.Growth)/4 {
		s.scale(weight(place) / gained)
	}
	return true
}

// apply puts a graph's holder and path in the place of the census's.
func (p *proof) apply(s *Suspect, h ownership.Holder) {
	if s.Holder == "" && s.Kind == Heap {
		s.Class = cmp.Or(h.Class, s.Class)
		s.Companions = slices.DeleteFunc(slices.Clone(s.Companions), func(c Companion) bool { return c.Class == s.Class })
	}
	s.Holder, s.Path, s.Proven = h.Name, provenPath(h.Path), true
	fact := fmt.Sprintf("it holds %s in the graph of %s", size(float64(h.Bytes)), p.last.Time.Local().Format(time.DateTime))
	if h.Frees > 0 {
		fact += fmt.Sprintf(", and letting go frees %s", size(float64(h.Frees)))
	}
	if h.FreesWith > h.Frees {
		fact += fmt.Sprintf("; clearing %s too frees %s", english.WordSeries(h.AlsoHeldBy, "and"), size(float64(h.FreesWith)))
	}
	if s.Evidence = append(slices.Clone(s.Evidence), fact); h.KeysHeldBy != "" {
		s.Evidence = append(s.Evidence, "its weak keys are held by "+h.KeysHeldBy)
	}
}

// withStaleLoaders names what pins class loaders. One graph proves that leak, unless the loaders
// are steady and may be kept on purpose.
func (p *proof) withStaleLoaders(suspects []Suspect, areSteady bool) []Suspect {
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
		if i < 0 && areSteady && mayKeepOnPurpose(h) {
			continue
		}
		if i < 0 {
			i, suspects = len(suspects), append(suspects, Suspect{Kind: ClassLoader, Class: most.Class, Bytes: h.Bytes})
		}
		h.Path, suspects[i].Objects = most.Path, uint64(stale)
		suspects[i].Evidence = append(suspects[i].Evidence, "it pins "+english.Plural(stale, "stale class loader", ""))
		p.apply(&suspects[i], h)
	}
	return suspects
}

// mayKeepOnPurpose reports whether a field outside the JDK has loaders that no other has replaced, as a table of compiled scripts has.
func mayKeepOnPurpose(h ownership.Holder) bool {
	isReplaced := func(loaders ownership.StaleLoaders) bool { return loaders.Replaced }
	return (h.Kind == ownership.Field || h.Kind == ownership.Static) && !javaname.IsJDK(h.Name) && !slices.ContainsFunc(h.Loaders, isReplaced)
}

// largest returns the last graph's holders, or nil if it is too old to show a heap of so many live bytes.
func (p *proof) largest(live uint64) (holders []Suspect) {
	if p.held == nil || p.last.Trigger != graph.OutOfMemory && p.held.Live.Bytes < live-live/5 {
		return nil
	}
	for _, h := range p.alone().Holders {
		// A ThreadLocal's values and the field that has it share a name. The heavier comes first.
		isListed := slices.ContainsFunc(holders, func(s Suspect) bool { return s.Holder == h.Name })
		if !h.Soft && h.Kind != ownership.Weak && !isListed {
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
