// Package sites turns allocation samples into estimates by site, and follows each sample until it dies.
package sites

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// MaxSites bounds a table. Past it the smallest sites are folded into a row for their class, with
// no stack, and the smallest of those into a row for class Other.
const MaxSites = 2048

// Other is the class of the row that everything is folded into at last.
const Other = "(other)"

// Table is the sites of one kind. It is not safe for concurrent use.
type Table struct {
	kind      snapshot.SiteKind
	names     *names
	sites     map[uint64]*site
	made      uint64 // sites so far
	folded    bool
	estimated bool

	followed  map[uint64]sample
	forgotten []uint64
}

type site struct {
	class, thread string
	stack         []string
	key, order    uint64

	total, window, live amount
	partial             bool // an earlier part of it may have been folded away
	thinned             bool // its live figures come from some of its samples
	foldedInto          *site
}

type amount struct{ objects, bytes float64 }

func (a *amount) add(b amount) { a.objects, a.bytes = a.objects+b.objects, a.bytes+b.bytes }

func (a amount) rounded() (objects, bytes uint64) {
	return uint64(math.Round(a.objects)), uint64(math.Round(a.bytes))
}

// NewTable returns an empty table. It calls forgetMethods when it wants methods described anew.
func NewTable(kind snapshot.SiteKind, forgetMethods func()) *Table {
	return &Table{
		kind: kind, names: newNames(forgetMethods), estimated: kind == snapshot.OffHeapSite,
		sites: map[uint64]*site{}, followed: map[uint64]sample{},
	}
}

// chance returns the probability with which an allocation became a sample.
func (t *Table) chance(r *queue.Record) float64 {
	intervals := float64(r.Amount) / float64(r.Interval)
	switch {
	case r.Amount > options.LongestSampleDistance*r.Interval:
		return 1
	case t.kind == snapshot.OffHeapSite:
		return min(intervals, 1)
	}
	return -math.Expm1(-intervals)
}

// Receive takes a Method, a Begin or an End.
func (t *Table) Receive(r *queue.Record) {
	switch r.Kind {
	case queue.Method:
		t.names.define(r)
	case queue.Begin:
		weight := 1 / t.chance(r)
		estimate := amount{weight, weight * float64(r.Amount)}
		s := t.siteOf(r)
		s.total.add(estimate)
		s.window.add(estimate)
		t.follow(r, s, estimate)
	case queue.End:
		delete(t.followed, r.ID)
	case queue.Wait:
	}
}

// Estimate marks the totals as estimates from now on.
func (t *Table) Estimate() { t.estimated = true }

func (t *Table) siteOf(r *queue.Record) *site {
	key, class, thread, stack := t.names.resolve(r)
	if s, ok := t.sites[key]; ok {
		return s
	}
	if len(t.sites) >= MaxSites {
		t.fold()
	}
	return t.insert(&site{key: key, class: class, thread: thread, stack: slices.Clone(stack)})
}

func (t *Table) insert(s *site) *site {
	t.made++
	s.order, s.partial = t.made, t.folded
	t.sites[s.key] = s
	return s
}

// fold makes room. What is alive counts for more than what was allocated, so that a new leak
// finds a place among old and busy sites.
func (t *Table) fold() {
	t.folded = true
	t.sumLive(func(sample) bool { return true })
	var all amount
	var allLive amount
	for _, s := range t.sites {
		all.add(s.total)
		allLive.add(s.live)
	}
	share := func(s *site) float64 { return s.total.bytes/(all.bytes+1) + s.live.bytes/(allLive.bytes+1) }
	for len(t.sites) > MaxSites*3/4 {
		smallest := slices.SortedFunc(maps.Values(t.sites), func(a, b *site) int {
			return cmp.Or(cmp.Compare(share(a), share(b)), cmp.Compare(a.order, b.order))
		})
		for _, s := range smallest[:MaxSites/4] {
			t.foldSite(s)
		}
	}
	for id, followed := range t.followed {
		for followed.site.foldedInto != nil {
			followed.site = followed.site.foldedInto
			t.followed[id] = followed
		}
	}
}

func (t *Table) foldSite(s *site) {
	class := s.class
	if s.key == t.names.classKey(class) {
		class = Other
	}
	key := t.names.classKey(class)
	into, ok := t.sites[key]
	if !ok {
		into = t.insert(&site{key: key, class: class})
	}
	if into == s {
		return
	}
	into.total.add(s.total)
	into.window.add(s.window)
	into.live.add(s.live)
	s.foldedInto = into
	delete(t.sites, s.key)
}

// A steady order lets the file's rows compress.
func (t *Table) inOrder() []*site {
	return slices.SortedFunc(maps.Values(t.sites), func(a, b *site) int { return cmp.Compare(a.order, b.order) })
}

func (t *Table) row(s *site, allocated amount, exact bool) snapshot.Site {
	row := snapshot.Site{Kind: t.kind, Class: s.class, Thread: s.thread, Stack: s.stack, Exact: exact && !s.partial}
	row.Objects, row.Bytes = allocated.rounded()
	return row
}

// AppendSites appends what each site has allocated since the table was made, and what of it lives.
func (t *Table) AppendSites(rows []snapshot.Site) []snapshot.Site {
	t.sumLive(func(s sample) bool { return s.survived })
	for _, s := range t.inOrder() {
		row := t.row(s, s.total, !t.estimated && !s.thinned)
		row.LiveObjects, row.LiveBytes = s.live.rounded()
		// After thinning, the live estimate can exceed all that the site allocated.
		row.LiveObjects, row.LiveBytes = min(row.LiveObjects, row.Objects), min(row.LiveBytes, row.Bytes)
		rows = append(rows, row)
	}
	return rows
}

// CloseWindow returns what was allocated since it was last called. The rows have no live figures.
func (t *Table) CloseWindow(exact bool) *snapshot.Window {
	window := &snapshot.Window{Exact: exact}
	var all amount
	for _, s := range t.inOrder() {
		if s.window != (amount{}) {
			window.Sites = append(window.Sites, t.row(s, s.window, exact))
			all.add(s.window)
			s.window = amount{}
		}
	}
	window.Objects, window.Bytes = all.rounded()
	return window
}
