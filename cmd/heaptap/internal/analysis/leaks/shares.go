package leaks

import (
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// Share is the part of a class that one field was measured to hold.
type Share struct {
	Path           Path // from as near a root as is certain; nil for the part without a known holder
	Objects, Bytes uint64
}

// Shares divides each class of a snapshot, by stable name, among the fields that hold it. The
// shares of a class add up to its exact count. Where there are more references than objects, some
// lead to the same ones, and then only the containers are listed, or else no field at all.
func Shares(s *snapshot.Snapshot) map[string][]Share {
	const samplingError = 1.1
	c, above := censusOf(s), map[*slot]Path{}
	shares := make(map[string][]Share, len(c.classes))
	for _, to := range c.classes {
		rest := Share{Objects: uint64(to.objects.Last()), Bytes: uint64(to.bytes.Last())}
		edges := slices.DeleteFunc(slices.Clone(to.incoming), func(e *edge) bool {
			return e.kind == pinned || e.slot.field == staticsOfLoader || e.slot.isWeak() || c.isBypassed(e.slot) || e.isCountedTwice(nil)
		})
		if total(edges).objects > samplingError*to.objects.Last() {
			edges = slices.DeleteFunc(edges, func(e *edge) bool { return e.kind == direct })
		}
		sum := total(edges)
		if sum.objects > samplingError*to.objects.Last() {
			edges = nil
		}
		for _, e := range edges {
			if _, known := above[e.slot]; !known {
				above[e.slot] = c.pathAbove(e.slot)
			}
			objects := min(uint64(e.count.Last()*min(to.objects.Last()/sum.objects, 1)), rest.Objects)
			bytes := min(uint64(e.bytes.Last()*min(to.bytes.Last()/max(sum.bytes, 1), 1)), rest.Bytes)
			shares[to.name] = append(shares[to.name], Share{append(slices.Clone(above[e.slot]), e.step()), objects, bytes})
			rest.Objects, rest.Bytes = rest.Objects-objects, rest.Bytes-bytes
		}
		if rest.Objects > 0 || rest.Bytes > 0 {
			shares[to.name] = append(shares[to.name], rest)
		}
	}
	return shares
}

func total(edges []*edge) (sum amount) {
	for _, e := range edges {
		sum = amount{sum.objects + e.count.Last(), sum.bytes + e.bytes.Last()}
	}
	return sum
}
