package ownership

import (
	"cmp"
	"maps"
	"slices"
)

// question asks what happens if a step lets go, of the memory under the paths that end in it.
type question struct {
	step   stepID
	ends   []pathID
	answer *Release
}

const maxSharers = 3

// answer fills in each question's Release. It uses up o.owner.
func (o *owners) answer(questions []question) {
	sharers := o.sharers(questions)
	var scenarios [][]stepID
	for i, q := range questions {
		for n := range len(sharers[i]) + 1 {
			scenarios = append(scenarios, append([]stepID{q.step}, sharers[i][:n]...), sharers[i][:n])
		}
	}
	freed := o.freed(scenarios)
	for i, q := range questions {
		outcomes := make([]outcome, len(sharers[i])+1)
		for n := range outcomes {
			outcomes[n], freed = outcome{together: freed[0], throughHolder: freed[0] - freed[1]}, freed[2:]
		}
		*q.answer = o.release(q, sharers[i], outcomes)
	}
}

// outcome is the bytes that go if a holder and its first few sharers let go.
type outcome struct {
	together      uint64
	throughHolder uint64 // those that the sharers alone would not free
}

// release names as many sharers as it takes to free nine tenths of the holder's memory, or as make a difference.
func (o *owners) release(q question, sharers []stepID, outcomes []outcome) Release {
	var held, most uint64
	for _, end := range q.ends {
		held += o.paths[end].total.Bytes
	}
	if kind := o.all[q.step].kind; kind == Finalizers || kind == Weak {
		return Release{Frees: held, FreesWith: held} // it is garbage already
	}
	for _, outcome := range outcomes {
		most = max(most, outcome.throughHolder)
	}
	named := slices.IndexFunc(outcomes, func(c outcome) bool { return 10*c.throughHolder >= 9*min(held, most) })
	r := Release{Frees: outcomes[0].together, FreesWith: outcomes[named].together}
	if named == 0 && r.Frees < held/2 {
		named = len(sharers)
	}
	for _, s := range sharers[:named] {
		if r.AlsoHeldBy = append(r.AlsoHeldBy, o.all[s].holderName()); !o.all[s].canLetGo() {
			r.FreesWith = r.Frees
		}
	}
	return r
}

// sharers returns for each question the other holders that refer to the most of its memory.
func (o *owners) sharers(questions []question) [][]stepID {
	asked := make([][]int, len(o.paths))
	weights := make([]map[stepID]float64, len(questions))
	for i, q := range questions {
		weights[i] = map[stepID]float64{}
		for _, end := range q.ends {
			asked[end] = append(asked[end], i)
		}
	}
	for _, s := range o.sharing {
		if s.step == weakStep {
			continue
		}
		sharer, bytes := o.sharer(s), o.sharedBytes(s)
		for at := s.to; !o.contains(at, s.from); at = o.paths[at].parent {
			for _, i := range asked[at] {
				if cut := questions[i].step; s.step != cut && sharer != cut {
					weights[i][sharer] += bytes
				}
			}
		}
	}
	sharers := make([][]stepID, len(questions))
	for i, weight := range weights {
		sharers[i] = slices.SortedFunc(maps.Keys(weight), func(a, b stepID) int {
			return cmp.Or(cmp.Compare(int64(weight[b]), int64(weight[a])), cmp.Compare(o.all[a].hash, o.all[b].hash))
		})[:min(maxSharers, len(weight))]
	}
	return sharers
}
