package ownership

const (
	// few is how many objects may share a holder's memory. With more, the holder is whatever has them all.
	few = 10
	// leastShare is the part of the heap below which a field's memory is left with the holder above it.
	leastShare = 100
)

// chooseHolders decides which paths end in a holder, and charges every path to the last of those that it passes.
func (o *owners) chooseHolders() {
	isHolder, closed := make([]bool, len(o.paths)), make([]bool, len(o.paths))
	for id := top + 1; int(id) < len(o.paths); id++ {
		p := &o.paths[id]
		// Garbage needs no explaining, and all that a stale loader has is held by its pin.
		closed[id] = closed[p.parent] || p.phase > ofSoft || o.stale[p.parent] != nil
		isHolder[id] = o.isRoot(id) || !closed[id] && (p.step == softStep || p.named && o.holds(id))
	}
	for pin := range o.stale {
		if !o.compared {
			isHolder[o.lastOfFew(pin)] = true
		}
	}
	o.leaveContainers(isHolder)
	for _, start := range o.findChains() {
		if !closed[start] {
			isHolder[start] = true
		}
	}
	o.holderOf = make([]pathID, len(o.paths))
	for id := top + 1; int(id) < len(o.paths); id++ {
		if o.holderOf[id] = id; !isHolder[id] {
			o.holderOf[id] = o.holderOf[o.paths[id].parent]
		}
	}
}

func (o *owners) holds(id pathID) bool {
	p, least := &o.paths[id], o.paths[top].total.Bytes/leastShare
	perThread := o.stepOf(id).kind == ThreadLocal || o.stepOf(id).kind == VirtualLocal
	switch {
	case o.compared && perThread:
		return o.changedInPlace(o.lastNamed(p.parent)) || o.changedInPlace(id)
	case o.compared:
		return o.changedInPlace(id)
	case perThread:
		return p.total.Bytes >= least
	}
	return p.largest >= least && o.hangsFromFew(id)
}

func (o *owners) hangsFromFew(id pathID) bool {
	return o.paths[id].largest*few > o.paths[id].total.Bytes || o.paths[id].entries == 1 || o.stepOf(id).kind == ThreadLocal
}

// lastOfFew returns the holder that a path would have, were it large enough to matter.
func (o *owners) lastOfFew(p pathID) pathID {
	for p = o.lastNamed(p); !o.isRoot(p) && !o.hangsFromFew(p); {
		p = o.lastNamed(o.paths[p].parent)
	}
	return p
}

// leaveContainers moves a holder up out of a class that is used as a container: one whose instances are
// nearly all elsewhere, while these are a part of the object above them, and of nothing else.
func (o *owners) leaveContainers(isHolder []bool) {
	entries, shared := make([]uint64, len(o.all)), make([]bool, len(o.paths))
	for _, p := range o.paths {
		entries[p.step] += p.entries
	}
	for _, s := range o.sharing {
		shared[s.to] = shared[s.to] || !o.contains(s.to, s.from) && o.stepOf(s.from).kind != Local
	}
	for id := pathID(len(o.paths) - 1); id > top; id-- {
		p := &o.paths[id]
		above := &o.paths[p.parent]
		isPart := o.stepOf(p.parent).library != "" && above.own.Objects == above.entries && !shared[p.parent]
		if isHolder[id] && o.stepOf(id).kind == Field && isPart && 4*p.entries <= entries[p.step] {
			isHolder[id], isHolder[p.parent] = false, true
		}
	}
}
