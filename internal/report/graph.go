package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// maxEdges keeps the graph near 1 MB. The growing and the heaviest edges are kept.
const maxEdges = 60_000

// edgeSum is an edge with the variance of its count.
type edgeSum struct {
	edge
	variance float64
}

// sumEdges merges a snapshot's references and holdings by stable class name.
func sumEdges(s *snapshot.Snapshot, classes *classTable) map[edgeKey]edgeSum {
	sums := make(map[edgeKey]edgeSum, len(s.References)+len(s.Holdings))
	for _, ref := range s.References {
		key := edgeKey{From: classes.id(ref.From), To: classes.id(ref.To), Field: fieldLabel(ref.Field)}
		sum := sums[key]
		sum.Count += ref.Count
		sum.Bytes += ref.Bytes
		if ref.Samples > 0 {
			sum.Estimate = true
			sum.variance += float64(ref.Count) * float64(ref.Count) / float64(ref.Samples)
		}
		sums[key] = sum
	}
	for _, held := range s.Holdings {
		key := edgeKey{From: classes.id(held.From), To: classes.id(held.Content), Field: fieldLabel(held.Field), Through: held.Container.Stable}
		sum := sums[key]
		sum.Count += held.Count
		sum.Bytes += held.Bytes
		sum.Estimate = true
		sum.AtLeast = sum.AtLeast || held.Truncated
		sums[key] = sum
	}
	return sums
}

func fieldLabel(field *snapshot.Field) string {
	switch field.Kind {
	case snapshot.StaticField:
		return "static " + field.Name
	case snapshot.ArrayElement:
		return "[element]"
	case snapshot.SoftReferent:
		return "soft referent"
	case snapshot.WeakReferent:
		return "weak referent"
	case snapshot.PhantomReferent:
		return "phantom referent"
	case snapshot.UnknownField:
		return "unknown field"
	}
	return field.Name
}

// compareEdges lists the edges of one snapshot with their growth since another: the growing ones
// first, and the heaviest first among those.
func compareEdges(baseline, newest *snapshot.Snapshot, classes *classTable) []edge {
	before := sumEdges(baseline, classes)
	edges := []edge{}
	for key, now := range sumEdges(newest, classes) {
		old := before[key]
		now.edgeKey = key
		now.Growth = int64(now.Count) - int64(old.Count)
		now.Growing = float64(now.Growth) > max(1, float64(now.Count)/10, 3*math.Sqrt(old.variance+now.variance))
		edges = append(edges, now.edge)
	}
	slices.SortFunc(edges, func(a, b edge) int {
		switch {
		case a.Growing && !b.Growing:
			return -1
		case b.Growing && !a.Growing:
			return 1
		case a.Bytes != b.Bytes:
			return cmp.Compare(b.Bytes, a.Bytes)
		}
		return cmp.Or(a.From-b.From, a.To-b.To, cmp.Compare(a.Field, b.Field), cmp.Compare(a.Through, b.Through))
	})
	return edges
}
