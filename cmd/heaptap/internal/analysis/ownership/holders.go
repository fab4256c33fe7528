package ownership

import (
	"cmp"
	"maps"
	"slices"
)

// charge is what is charged to one holder, over all the paths that end in it.
type charge struct {
	Weight
	step     stepID
	soft     bool
	ends     []pathID
	heaviest pathID
	rank     int64 // of the heaviest
	cells    []cell
	loaders  []StaleLoaders
}

// addLoaders merges loaders whose pins differ only in steps that are not printed.
func (c *charge) addLoaders(stale StaleLoaders) {
	if i := slices.IndexFunc(c.loaders, func(l StaleLoaders) bool { return l.Class == stale.Class && l.Path == stale.Path }); i >= 0 {
		c.loaders[i].Count += stale.Count
		c.loaders[i].Replaced = c.loaders[i].Replaced || stale.Replaced
	} else {
		c.loaders = append(c.loaders, stale)
	}
}

func (o *owners) rank(w Weight) int64 { return w.rank(o.compared) }

// charges returns the charge of each path that ends in a holder.
func (o *owners) charges() map[pathID]*charge {
	weights := map[pathID]*Weight{}
	var ends []pathID
	for id := top + 1; int(id) < len(o.paths); id++ {
		if p := &o.paths[id]; o.holderOf[id] == id {
			weights[id], ends = new(p.total), append(ends, id)
			if !o.isRoot(id) {
				weights[o.holderOf[p.parent]].subtract(p.total)
			}
		}
	}
	type key struct {
		step stepID
		soft bool
	}
	byKey, byPath := map[key]*charge{}, map[pathID]*charge{}
	for _, id := range ends {
		named := id
		for o.paths[named].step == softStep {
			named = o.holderOf[o.paths[named].parent]
		}
		k := key{o.paths[cmp.Or(o.paths[named].link, named)].step, o.paths[id].phase == ofSoft}
		if o.all[k.step].kind == Classes {
			k.step = o.id(stepName{kind: Classes})
		}
		c := byKey[k]
		if c == nil {
			c = &charge{step: k.step, soft: k.soft}
			byKey[k] = c
		}
		if rank := o.rank(*weights[id]); c.ends == nil || rank > c.rank {
			c.heaviest, c.rank = id, rank
		}
		c.add(*weights[id])
		c.ends, byPath[id] = append(c.ends, id), c
	}
	for _, cell := range o.cells[1:] {
		c := byPath[o.holderOf[cell.path]]
		c.cells = append(c.cells, cell)
	}
	for _, pin := range slices.Sorted(maps.Keys(o.stale)) {
		c := byPath[o.holderOf[pin]]
		for _, stale := range o.stale[pin] {
			c.addLoaders(stale)
		}
	}
	return byPath
}

// holders returns the holders that matter, and the questions whose answers complete them.
func (o *owners) holders() ([]Holder, []question) {
	var charges []*charge
	for id, c := range o.charges() {
		if id == c.heaviest {
			charges = append(charges, c)
		}
	}
	lastIfWeak := func(c *charge) int64 {
		if o.all[c.step].kind == Weak {
			return min(o.rank(c.Weight), 0)
		}
		return o.rank(c.Weight)
	}
	slices.SortFunc(charges, func(a, b *charge) int {
		return cmp.Or(cmp.Compare(lastIfWeak(b), lastIfWeak(a)), cmp.Compare(o.paths[a.heaviest].hash, o.paths[b.heaviest].hash))
	})
	kept := 0
	charges = slices.DeleteFunc(charges, func(c *charge) bool {
		kept++
		return c.loaders == nil && (kept > MaxHolders || o.rank(c.Weight) <= 0)
	})

	holders, questions := make([]Holder, len(charges)), make([]question, len(charges))
	tails, keys := o.tails(), o.weakKeys()
	for i, c := range charges {
		s, h := &o.all[c.step], &holders[i]
		*h = Holder{Name: s.holderName(), Kind: s.kind, Soft: c.soft, Weight: c.Weight, Loaders: c.loaders}
		if h.Path = h.Name; s.kind != Classes {
			h.Path = o.describe(cmp.Or(o.paths[c.heaviest].link, tails[c.heaviest]))
		}
		h.Class, h.ClassObjects = o.mainClass(c)
		h.allContents = o.contents(c.cells, len(c.cells))
		h.Contents = h.allContents[:min(shownClasses, len(h.allContents))]
		if holder := keys[c.heaviest]; holder != noPath {
			h.KeysHeldBy = o.describe(holder)
		}
		questions[i] = question{c.step, c.ends, &h.Release}
	}
	return holders, questions
}

// weakKeys returns, for each holder of a WeakHashMap that has much of its memory, the holder of the map's keys.
func (o *owners) weakKeys() map[pathID]pathID {
	most, holders := map[pathID]uint64{}, map[pathID]pathID{}
	for _, s := range o.sharing {
		holder := o.holderOf[s.from]
		isMuch := 2*o.paths[o.paths[s.from].parent].total.Bytes >= o.paths[holder].total.Bytes
		if s.step == weakStep && isMuch && s.count > most[holder] && !o.contains(holder, s.to) && o.paths[s.to].phase <= ofSoft {
			most[holder], holders[holder] = s.count, o.lastOfFew(s.to)
		}
	}
	return holders
}
