package ownership

// baseline is what is kept of an earlier graph. Paths are known by the hash of their names.
type baseline struct {
	paths map[uint64]sizes
	cells map[cellName]uint64 // bytes
}

type size struct{ entries, objects, bytes uint64 }

type sizes struct{ all, outermost size }

func (p *path) sizes() sizes {
	return sizes{size{p.entries, p.total.Objects, p.total.Bytes}, p.outermost}
}

type cellName struct {
	path  uint64
	class string
}

func (o *owners) nameOf(c cell) cellName {
	return cellName{o.paths[c.path].hash, o.plans[c.class].stableName}
}

func (o *owners) baseline() *baseline {
	b := &baseline{make(map[uint64]sizes, len(o.paths)), make(map[cellName]uint64, len(o.cells))}
	for _, p := range o.paths[top:] {
		b.paths[p.hash] = p.sizes()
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
		p.total.Growth = int64(p.total.Bytes - earlier.paths[p.hash].all.bytes)
	}
	for i, c := range o.cells {
		o.cells[i].Growth = int64(c.Bytes - earlier.cells[o.nameOf(c)])
		delete(earlier.cells, o.nameOf(c)) // another loader's class may have the same name
	}
}

// changedInPlace reports whether a path's change is mostly in the size of its objects. If it is in their number,
// the change belongs to a step above, which holds more of them.
//
// Folding counts a nested container as one more of the path's objects. So where the outermost ones have
// gained enough members to have brought all the new nested ones, those alone are judged.
func (o *owners) changedInPlace(id pathID) bool {
	small, large := o.earlier.paths[o.paths[id].hash], o.paths[id].sizes()
	if small.all.bytes > large.all.bytes {
		small, large = large, small
	}
	nested := int64(large.all.entries-large.outermost.entries) - int64(small.all.entries-small.outermost.entries)
	if nested > 0 && int64(large.outermost.objects-small.outermost.objects) >= nested {
		return grewInPlace(small.outermost, large.outermost)
	}
	return grewInPlace(small.all, large.all)
}

func grewInPlace(small, large size) bool {
	added := float64(large.entries) - float64(max(small.entries, 1))
	return added*float64(large.bytes)/float64(max(large.entries, 1)) <= (float64(large.bytes)-float64(small.bytes))/2
}
