package ownership

import "math/bits"

// pathID is an index of pathTree.paths. A path comes after its parent.
type pathID uint32

const (
	noPath pathID = iota // of an object that nothing has claimed
	top                  // the parent of the roots
)

// Past these limits a path is not extended, and keeps what lies beyond it.
const (
	maxLength = 200
	maxPaths  = 2 << 20
)

// phase is the order in which paths claim objects. An application's static field says more about
// who owns an object than a thread that happens to work on it.
type phase uint8

const (
	ofAppStatics phase = iota
	ofThreads
	ofLocals
	ofJDKStatics
	ofJNI
	ofVM
	ofSoft
	ofFinalizers
	ofWeak
	phases
)

// path is its parent and one more step.
type path struct {
	parent  pathID
	step    stepID
	hash    uint64 // of its steps' names
	phase   phase
	length  uint8
	names   uint8 // how many of its steps are named
	named   bool
	recurs  bool   // objects were folded into it from beyond another named step
	link    pathID // if it starts a chain, the longer path whose field leads back to it
	queued  bool
	pending blockID

	own, total Weight // total includes the longer paths
	entries    uint64 // the objects that it claimed through its last step
	outermost  size   // the part of entries and total that no fold led to
	passes     uint64 // how often it was drained: once for each turn of a recursion through other paths
	largest    uint64 // the most bytes that hang from one of those
	example    headID // the largest, or for an unnamed step one that its objects hang from
	thread     int32  // 1 + the index of the thread that the example hangs from; 0 for none

	first, end uint32 // its descendants have a first in [first, end)
}

type pathTree struct {
	known *steps
	paths []path
	moves map[pathStep]move
}

type pathStep struct {
	path pathID
	step stepID
}

// move is where a step leads from a path.
type move struct {
	to    pathID
	climb uint8 // how many named steps folding cut off
	stays bool  // the path is at a limit
}

func newPathTree(s *steps) pathTree {
	return pathTree{known: s, paths: []path{{}, {}}, moves: map[pathStep]move{}}
}

func (t *pathTree) stepOf(p pathID) *step { return &t.known.all[t.paths[p].step] }

func (t *pathTree) isRoot(p pathID) bool { return t.paths[p].parent == top }

// root returns the path of one step.
func (t *pathTree) root(s stepID, when phase) pathID {
	p := t.child(top, s)
	t.paths[p].phase = when
	return p
}

func (t *pathTree) child(parent pathID, s stepID) pathID {
	if m, known := t.moves[pathStep{parent, s}]; known {
		return m.to
	}
	above := &t.paths[parent]
	p := path{
		parent: parent, step: s, phase: above.phase, length: above.length + 1, names: above.names,
		hash: (bits.RotateLeft64(above.hash, 23) + 1) * (t.known.all[s].hash | 1),
		// A class object has no other field above it that could be the holder.
		named: t.known.all[s].named || t.stepOf(parent).kind == Classes && t.known.all[s].kind == Field,
	}
	if p.named {
		p.names++
	}
	if s == softStep {
		p.phase = max(p.phase, ofSoft)
	} else if t.known.all[s].sideways && t.stepOf(t.lastNamed(parent)).library != "" {
		p.phase = max(p.phase, ofVM) // after the JDK's own way into the list
	}
	id := pathID(len(t.paths))
	t.paths = append(t.paths, p)
	t.moves[pathStep{parent, s}] = move{to: id}
	return id
}

// extend returns where a step leads from a path.
func (t *pathTree) extend(from pathID, s stepID) move {
	if m, known := t.moves[pathStep{from, s}]; known {
		return m
	}
	m := move{to: from, stays: true}
	if to := t.fold(from, s); to != noPath {
		m = move{to: to, climb: t.paths[from].names - t.paths[t.paths[to].parent].names}
		t.paths[to].recurs = t.paths[to].recurs || m.climb > 0
	} else if s == softStep || t.paths[from].length < maxLength && len(t.paths) < maxPaths {
		// A soft reference always gets its step, or its target would count as strongly held.
		m = move{to: t.child(from, s)}
	}
	t.moves[pathStep{from, s}] = m
	return m
}

// fold returns the shorter path that a step leads back to, if the step recurs, or another field of the same
// class did just before. So a list or a tree of any depth has a few paths. It never makes a path, which
// might be one that the heap does not have.
func (t *pathTree) fold(from pathID, s stepID) pathID {
	next := &t.known.all[s]
	onlyUnnamed, leftLibrary := true, false
	for at := from; !t.isRoot(at); at = t.paths[at].parent {
		earlier, before := t.stepOf(at), t.paths[at].parent
		switch {
		case t.paths[at].step == s:
			// Another library's container may be used twice on one path, for different things.
			if !leftLibrary || s == softStep || t.paths[t.lastNamed(before)].step == t.paths[t.lastNamed(from)].step {
				return at
			}
		case t.paths[at].step == softStep:
			return noPath
		case onlyUnnamed && earlier.kind == Field && next.kind == Field && earlier.class == next.class && t.paths[at].named == next.named:
			if sibling := t.moves[pathStep{before, s}]; t.paths[sibling.to].parent == before && !sibling.stays {
				return sibling.to
			}
		}
		if t.paths[at].named {
			onlyUnnamed = false
			leftLibrary = leftLibrary || earlier.library != next.library || !next.named
		}
	}
	return noPath
}

// lastNamed returns the longest prefix of a path that ends in a named step. Every root is named.
func (t *pathTree) lastNamed(p pathID) pathID {
	for !t.paths[p].named && p > top {
		p = t.paths[p].parent
	}
	return p
}

// sum works out the totals, and numbers the paths for contains.
func (t *pathTree) sum() {
	for id := pathID(len(t.paths) - 1); id >= top; id-- {
		p := &t.paths[id]
		p.total.add(p.own)
		p.end++
		t.paths[p.parent].total.add(p.total)
		t.paths[p.parent].outermost.objects += p.outermost.objects
		t.paths[p.parent].outermost.bytes += p.outermost.bytes
		t.paths[p.parent].end += p.end
	}
	next := make([]uint32, len(t.paths))
	for id := top; int(id) < len(t.paths); id++ {
		p := &t.paths[id]
		p.first = next[p.parent]
		next[p.parent] += p.end
		p.end += p.first
		next[id] = p.first + 1
	}
}

// contains reports whether inner is outer, or extends it.
func (t *pathTree) contains(outer, inner pathID) bool {
	return t.paths[outer].first <= t.paths[inner].first && t.paths[inner].first < t.paths[outer].end
}
