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
	first := make([]int, len(questions))
	for i, q := range questions {
		first[i] = len(scenarios)
		cut := append([]stepID{q.step}, sharers[i]...)
		for n := range cut {
			scenarios = append(scenarios, cut[:n+1])
		}
	}
	freed := o.freed(scenarios)
	for i, q := range questions {
		var held uint64
		for _, end := range q.ends {
			held += o.paths[end].total.Bytes
		}
		frees := freed[first[i]:][:1+len(sharers[i])]
		if kind := o.all[q.step].kind; kind == Finalizers || kind == Weak {
			frees = []uint64{held} // it is garbage already
		}
		// Sharers are named until nine tenths would go, or else as far as they make a difference.
		enough, named := min(held, frees[len(frees)-1])/10*9, 0
		for frees[named] < enough {
			named++
		}
		if named == 0 && len(frees) > 1 && frees[0] < held/2 {
			named = 1
		}
		*q.answer = Release{Frees: frees[0], FreesWith: frees[named]}
		for _, s := range sharers[i][:named] {
			q.answer.AlsoHeldBy = append(q.answer.AlsoHeldBy, o.all[s].holderName())
		}
	}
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
