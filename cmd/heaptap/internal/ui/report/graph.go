package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// maxEdges keeps the graph near 1 MB. The growing and the heaviest edges are kept.
const maxEdges = 60_000

// eachEdge visits a snapshot's references and holdings, with the variance of each count.
func eachEdge(s *snapshot.Snapshot, visit func(e edge, variance float64)) {
	for _, r := range s.References {
		variance := 0.0
		if r.Samples > 0 {
			variance = float64(r.Count) * float64(r.Count) / float64(r.Samples)
		}
		key := edgeKey{From: r.From.Index, To: r.To.Index, Field: fieldLabel(r.Field)}
		visit(edge{edgeKey: key, Count: r.Count, Bytes: r.Bytes, Estimate: r.Samples > 0}, variance)
	}
	for _, h := range s.Holdings {
		key := edgeKey{From: h.From.Index, To: h.Content.Index, Field: fieldLabel(h.Field), Through: h.Container.Stable}
		visit(edge{edgeKey: key, Count: h.Count, Bytes: h.Bytes, Estimate: true, AtLeast: h.Truncated}, 0)
	}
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

// compareEdges lists the edges of one snapshot, merged by stable class name, with their growth since
// another: the growing ones first, and the heaviest first among those.
func compareEdges(baseline, newest *snapshot.Snapshot) []edge {
	rows := len(newest.References) + len(newest.Holdings)
	edges, variances, position := make([]edge, 0, rows), make([]float64, rows), make(map[edgeKey]int, rows)
	eachEdge(newest, func(e edge, variance float64) {
		i, known := position[e.edgeKey]
		if !known {
			i, edges = len(edges), append(edges, edge{edgeKey: e.edgeKey})
			position[e.edgeKey] = i
		}
		sum := &edges[i]
		sum.Count, sum.Bytes, sum.Growth = sum.Count+e.Count, sum.Bytes+e.Bytes, sum.Growth+int64(e.Count)
		sum.Estimate, sum.AtLeast = sum.Estimate || e.Estimate, sum.AtLeast || e.AtLeast
		variances[i] += variance
	})
	eachEdge(baseline, func(e edge, variance float64) {
		if i, known := position[e.edgeKey]; known {
			edges[i].Growth -= int64(e.Count)
			variances[i] += variance
		}
	})
	for i, e := range edges {
		edges[i].Growing = float64(e.Growth) > max(1, float64(e.Count)/10, 3*math.Sqrt(variances[i]))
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
