package census

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// sharedFields stands for the fields that no class's list has: by kind, array elements and
// referents, and the fields that HotSpot adds to some classes.
var sharedFields = map[snapshot.FieldKind]*snapshot.Field{
	snapshot.InstanceField:   {Name: "<injected>", JDK: true},
	snapshot.StaticField:     {Name: "<injected>", Kind: snapshot.StaticField, JDK: true},
	snapshot.ArrayElement:    {Kind: snapshot.ArrayElement},
	snapshot.SoftReferent:    {Owner: "java.lang.ref.Reference", Name: "referent", Kind: snapshot.SoftReferent, JDK: true},
	snapshot.WeakReferent:    {Owner: "java.lang.ref.Reference", Name: "referent", Kind: snapshot.WeakReferent, JDK: true},
	snapshot.PhantomReferent: {Owner: "java.lang.ref.Reference", Name: "referent", Kind: snapshot.PhantomReferent, JDK: true},
}

func (c *decodedClass) field(kind snapshot.FieldKind, offset uint32) *snapshot.Field {
	for _, f := range c.fields {
		if f.offset == offset && f.Kind == kind {
			return f.Field
		}
	}
	return sharedFields[kind]
}

// class returns a class by index. It has no Class if the pass did not show it to be alive, as when
// only a dying referent or an object newer than the cycle belongs to it.
func (d *Decoder) class(index uint32) *decodedClass {
	if int(index) < len(d.classes) {
		return &d.classes[index]
	}
	return &decodedClass{}
}

func (d *Decoder) decodeEdges(s *snapshot.Snapshot) {
	d.scaleSamples()
	d.joinThreadLocals()
	d.mergeEdges()
	// Growing by append would leave several times the final size as garbage, in the JVM's RSS.
	s.References = slices.Grow(s.References[:0], d.countEdges(func(flags detail) bool { return flags == 0 }))
	s.Holdings = slices.Grow(s.Holdings[:0], d.countEdges(func(flags detail) bool { return flags&isContent != 0 }))
	var size edge // the isEntries edge, which sorts before its container's content
	for i, e := range d.edges {
		fromIndex, toIndex, kind, offset := e.ends.unpack()
		from, to := d.class(fromIndex), d.class(toIndex).Class
		switch container := d.class(uint32(e.detail % MaxClasses)).Class; {
		case from.Class == nil:
		case e.detail&isEntries != 0:
			size = e
			// Without a row, a search that was cut before it found anything would read as an emptied container.
			hasContent := i+1 < len(d.edges) && compareSources(e, d.edges[i+1]) == 0 && d.edges[i+1].detail&isContent != 0
			if e.detail&isTruncated != 0 && !hasContent && container != nil {
				s.Holdings = append(s.Holdings, snapshot.Holding{
					From: from.Class, Field: from.field(kind, offset), Container: container, Content: container,
					Entries: rounded(e.count), Truncated: true,
				})
			}
		case to == nil:
		case e.detail == 0:
			s.References = append(s.References, snapshot.Reference{
				From: from.Class, Field: from.field(kind, offset), To: to,
				Count: rounded(e.count), Bytes: rounded(e.bytes), Samples: e.samples(from.isPartlyRead && kind != snapshot.StaticField),
			})
		case e.detail&isContent != 0 && container != nil:
			holding := snapshot.Holding{
				From: from.Class, Field: from.field(kind, offset), Container: container, Content: to,
				Count: rounded(e.count), Bytes: rounded(e.bytes),
			}
			if compareSources(size, e) == 0 {
				holding.Entries, holding.Truncated = rounded(size.count), size.detail&isTruncated != 0
			}
			s.Holdings = append(s.Holdings, holding)
		}
	}
}

func (d *Decoder) countEdges(match func(detail) bool) (n int) {
	for _, e := range d.edges {
		if match(e.detail) {
			n++
		}
	}
	return n
}

func rounded(x float64) uint64 { return uint64(math.Round(x)) }

// samples is the number of equal samples that would give the same error, or 0 if there is none.
// An edge that only the instances read for certain showed may also start at the unread ones.
func (e edge) samples(hasUnread bool) uint32 {
	samples := e.count
	switch {
	case e.variance > 0:
		samples = e.count * e.count / e.variance
	case !hasUnread:
		return 0
	}
	return uint32(min(max(samples, 1), math.MaxUint32))
}

func (d *Decoder) scaleSamples() {
	for i := range d.edges {
		if e := &d.edges[i]; e.detail&isSampled != 0 {
			from, _, _, _ := e.ends.unpack()
			scale := d.class(from).scale
			// A sample whose weights were all 1 has no variance of its own, yet a scale above 1 shows that it missed instances.
			e.variance = max(e.variance*scale*scale, e.count*scale*(scale-1))
			e.count, e.bytes, e.detail = e.count*scale, e.bytes*scale, e.detail&^isSampled
		}
	}
}

// joinThreadLocals moves the values of thread locals to the fields that refer to those.
func (d *Decoder) joinThreadLocals() {
	const flags = 1<<32 - 1
	holders := map[detail][]origin{}
	for _, e := range d.edges {
		if hash := e.detail &^ flags; e.detail&isThreadLocal != 0 && !slices.Contains(holders[hash], e.ends) {
			holders[hash] = append(holders[hash], e.ends)
		}
	}
	for _, e := range d.edges {
		if e.detail&isThreadLocalValue == 0 {
			continue
		}
		for _, holder := range holders[e.detail&^flags] {
			moved := e
			moved.ends = holder/MaxClasses*MaxClasses | e.ends%MaxClasses
			moved.detail = e.detail&flags&^isThreadLocalValue | detail(holder%MaxClasses)
			d.edges = append(d.edges, moved)
		}
	}
	d.edges = slices.DeleteFunc(d.edges, func(e edge) bool { return e.detail&(isThreadLocal|isThreadLocalValue) != 0 })
}

// compareSources orders edges by their field and container.
func compareSources(a, b edge) int {
	return cmp.Or(cmp.Compare(a.ends/MaxClasses, b.ends/MaxClasses), cmp.Compare(a.detail%MaxClasses, b.detail%MaxClasses))
}

// mergeEdges adds up what several threads, or several kinds of sample, found of one edge.
func (d *Decoder) mergeEdges() {
	compare := func(a, b edge) int {
		if order := compareSources(a, b); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.detail&^isTruncated, a.detail&^isTruncated), cmp.Compare(a.ends, b.ends))
	}
	slices.SortFunc(d.edges, compare)
	merged := d.edges[:0]
	for _, e := range d.edges {
		if len(merged) == 0 || compare(merged[len(merged)-1], e) != 0 {
			merged = append(merged, e)
			continue
		}
		sum := &merged[len(merged)-1]
		sum.count, sum.bytes, sum.variance, sum.detail = sum.count+e.count, sum.bytes+e.bytes, sum.variance+e.variance, sum.detail|e.detail
	}
	d.edges = merged
}
