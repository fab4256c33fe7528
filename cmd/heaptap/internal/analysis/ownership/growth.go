package ownership

// baseline is what is kept of an earlier graph. Paths are known by the hash of their names.
type baseline struct {
	paths map[uint64]size
	cells map[cellName]uint64 // bytes
}

type size struct{ entries, bytes uint64 }

type cellName struct {
	path  uint64
	class string
}

func (o *owners) nameOf(c cell) cellName {
	return cellName{o.paths[c.path].hash, o.plans[c.class].stableName}
}

func (o *owners) baseline() *baseline {
	b := &baseline{make(map[uint64]size, len(o.paths)), make(map[cellName]uint64, len(o.cells))}
	for _, p := range o.paths[top:] {
		b.paths[p.hash] = size{p.entries, p.total.Bytes}
	}
	for _, c := range o.cells {
		b.cells[o.nameOf(c)] += c.Bytes
	}
	return b
}

func (o *owners) compareWith(earlier *baseline) {
	if o.earlier, o.compared = earlier, earlier != nil; !o.compared {
		return
	}
	for id := range o.paths {
		p := &o.paths[id]
		p.total.Growth = int64(p.total.Bytes - earlier.paths[p.hash].bytes)
	}
	for i, c := range o.cells {
		o.cells[i].Growth = int64(c.Bytes - earlier.cells[o.nameOf(c)])
		delete(earlier.cells, o.nameOf(c)) // another loader's class may have the same name
	}
}

// changedInPlace reports whether a path's change is mostly in the size of its objects. If it is in their number,
// the change belongs to a step above, which holds more of them.
func (o *owners) changedInPlace(id pathID) bool {
	p := &o.paths[id]
	small, large := o.earlier.paths[p.hash], size{p.entries, p.total.Bytes}
	if small.bytes > large.bytes {
		small, large = large, small
	}
	added := float64(large.entries) - float64(max(small.entries, 1))
	return added*float64(large.bytes)/float64(max(large.entries, 1)) <= float64(large.bytes-small.bytes)/2
}
