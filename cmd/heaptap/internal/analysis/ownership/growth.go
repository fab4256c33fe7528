package ownership

// baseline is the paths of an earlier graph, by the hash of their names.
type baseline map[uint64]size

type size struct{ entries, bytes uint64 }

func (o *owners) baseline() baseline {
	b := make(baseline, len(o.paths))
	for _, p := range o.paths[top:] {
		b[p.hash] = size{p.entries, p.total.Bytes}
	}
	return b
}

func (o *owners) compareWith(earlier baseline) {
	if o.earlier, o.compared = earlier, earlier != nil; !o.compared {
		return
	}
	for id := range o.paths {
		p := &o.paths[id]
		p.total.Growth = int64(p.total.Bytes - earlier[p.hash].bytes)
	}
}

// changedInPlace reports whether a path's change is mostly in the size of its objects. If it is in their number,
// the change belongs to a step above, which holds more of them.
func (o *owners) changedInPlace(id pathID) bool {
	p := &o.paths[id]
	small, large := o.earlier[p.hash], size{p.entries, p.total.Bytes}
	if small.bytes > large.bytes {
		small, large = large, small
	}
	added := float64(large.entries) - float64(max(small.entries, 1))
	return added*float64(large.bytes)/float64(max(large.entries, 1)) <= float64(large.bytes-small.bytes)/2
}
