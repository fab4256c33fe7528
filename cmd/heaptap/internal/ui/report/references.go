package report

import (
	"cmp"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/refs"
	"github.com/heaptap/heaptap/snapshot"
)

// addReferences takes the newest references, and keeps the growing and the heaviest.
// Growth counts from the middle of the run, past its warm-up.
func (r *runPage) addReferences(entries []*snapshot.Entry, classes *classTable, maxEdges int) {
	var withReferences []*snapshot.Entry
	for position, entry := range entries {
		if entry.Refs != snapshot.RefsOff {
			withReferences, r.Data.References.Snapshot = append(withReferences, entry), position
		}
	}
	if len(withReferences) == 0 {
		return
	}
	r.ReferencesSince, r.ReferencesAt = withReferences[(len(withReferences)-1)/2], withReferences[len(withReferences)-1]
	after, err := r.ReferencesAt.Load(refs.Parts)
	before := after
	if err == nil && r.ReferencesSince != r.ReferencesAt {
		before, err = r.ReferencesSince.Load(refs.Parts)
	}
	if err != nil {
		return // the page lists the damage
	}

	edges := refs.Compare(before, after).Edges
	r.OmittedEdges = max(0, len(edges)-maxEdges)
	for _, e := range edges[:len(edges)-r.OmittedEdges] {
		r.Data.References.Edges = append(r.Data.References.Edges, edge{
			From: classes.id(e.From), To: classes.id(e.To), Field: cmp.Or(fieldLabels[e.Field.Kind], e.Field.Name),
			Static: e.Field.Kind == snapshot.StaticField, Through: e.Container,
			Count: e.Count, Weight: e.Weight, HoldsMore: e.Weight > e.Bytes, Growth: e.CountChange,
			Growing: e.Growing, Estimate: e.Estimate, AtLeast: e.LowerBound,
		})
	}
}

var fieldLabels = map[snapshot.FieldKind]string{
	snapshot.ArrayElement:    "[element]",
	snapshot.SoftReferent:    "soft referent",
	snapshot.WeakReferent:    "weak referent",
	snapshot.PhantomReferent: "phantom referent",
	snapshot.UnknownField:    "unknown field",
}
