package sites

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/snapshot"
)

// MaxFollowed bounds the samples whose life is followed. Past it a random part of them stands for all.
const MaxFollowed = 1 << 15

// sample is an allocation that may still be alive. Its id is a weak reference on the heap, and
// an address outside it.
type sample struct {
	site     *site
	estimate amount
	time     int64
	// survived means that a collection has seen it alive. A younger object may be garbage.
	survived bool
}

func (t *Table) follow(r *queue.Record, s *site, estimate amount) {
	if r.ID == 0 {
		s.thinned = true
		return
	}
	t.followed[r.ID] = sample{s, estimate, r.Time, t.kind == snapshot.OffHeapSite}
	if len(t.followed) > MaxFollowed {
		t.thin()
	}
}

// thin drops about half of the samples. Each stays with a chance that grows with its bytes, and
// its estimate is divided by that chance, so that the totals stay unbiased.
func (t *Table) thin() {
	var all amount
	for _, s := range t.followed {
		all.add(s.estimate)
	}
	certain := all.bytes / (MaxFollowed / 2)
	for id, s := range t.followed {
		chance := s.estimate.bytes / certain
		if chance >= 1 {
			continue
		}
		s.site.thinned = true
		if rand.Float64() >= chance {
			t.forget(id)
			continue
		}
		s.estimate = amount{s.estimate.objects / chance, certain}
		t.followed[id] = s
	}
}

func (t *Table) forget(id uint64) {
	delete(t.followed, id)
	if t.kind == snapshot.HeapSite {
		t.forgotten = append(t.forgotten, id)
	}
}

func (t *Table) sumLive(counts func(sample) bool) {
	for _, s := range t.sites {
		s.live = amount{}
	}
	for _, s := range t.followed {
		if counts(s) {
			s.site.live.add(s.estimate)
		}
	}
}

// Discard takes a Begin that is not to be counted.
func (t *Table) Discard(r *queue.Record) {
	if r.ID != 0 {
		t.forget(r.ID)
	}
}

// Followed returns the weak references of the samples that may be alive.
func (t *Table) Followed() []uint64 { return slices.Collect(maps.Keys(t.followed)) }

// NoteCleared forgets the samples whose references were cleared. The others have survived, if they were
// allocated before the newest collection began.
func (t *Table) NoteCleared(ids []uint64, dead []bool, began int64) {
	for i, id := range ids {
		s, ok := t.followed[id]
		if ok && dead[i] {
			t.forget(id)
		} else if ok && !s.survived && s.time < began {
			s.survived = true
			t.followed[id] = s
		}
	}
}

// ForgetAll stops following every sample.
func (t *Table) ForgetAll() {
	for id := range t.followed {
		t.forget(id)
	}
}

// TakeForgotten returns the weak references that the caller must now delete.
func (t *Table) TakeForgotten() []uint64 {
	ids := t.forgotten
	t.forgotten = nil
	return ids
}

// References returns how many weak references the table holds.
func (t *Table) References() int { return len(t.followed) + len(t.forgotten) }
