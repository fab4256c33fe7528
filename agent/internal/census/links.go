package census

import (
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// This file counts the nodes of a list or a tree. The JDK's own are known to have no other links.
// An application's nodes may also form a ring, or each point to the head, or be any graph at all,
// and no node may be counted twice. So the nearest few hundred are visited first, and remembered.
// That is enough for a list, ring or tree of any size. A tangle shows itself there, and gets a lower bound.

// branch is a node that has yet to be visited, and the one or two that lead to it.
type branch struct {
	node, from, alsoFrom oop.Object
}

const (
	rememberedBits  = 10
	mostRemembered  = 1 << rememberedBits / 2
	stampShift      = 48 // above any address
	mostCrossLinks  = 8
	branchesToCheck = 8
)

// nodeSet is a hash table of addresses. Each has the stamp of its traversal, so a new stamp empties it.
type nodeSet struct {
	slots [1 << rememberedBits]uintptr
	stamp uint16
	count uint32
}

//go:nosplit
func (s *nodeSet) empty() {
	s.count = 0
	if s.stamp++; s.stamp <= 1 {
		s.stamp = 1
		zero(mem.Of(&s.slots), mem.SizeOf[[len(s.slots)]uintptr]())
	}
}

// isNew reports whether a node is not in the set, and adds it if there is room.
//
//go:nosplit
func (s *nodeSet) isNew(node oop.Object) bool {
	stamped := uintptr(node) | uintptr(s.stamp)<<stampShift
	for i := asm.Hash(uintptr(node), 64-rememberedBits); ; i++ {
		slot := &s.slots[i%uintptr(len(s.slots))]
		if *slot == stamped {
			return false
		}
		if uint16(*slot>>stampShift) != s.stamp {
			if s.count < mostRemembered {
				*slot = stamped
				s.count++
			}
			return true
		}
	}
}

//go:nosplit
func (s *nodeSet) isFull() bool { return s.count == mostRemembered }

// traversal is the state of one followLinks.
type traversal struct {
	current branch
	// The branches that wait are those from first up to last, round the array.
	branches    [maxEntries]branch
	first, last uint32
	overflowed  bool

	seen nodeSet
	// crossLinks counts the links to nodes that were seen already, with a run to one node as one.
	crossLinks uint32
	lastSeen   oop.Object
	// landmark moves on at every power of two, so a loop of any length comes back to it.
	landmark oop.Object
}

var branchOutIndirect = runtimefree.Indirect((*traversal).branchOut)

// branchOut has the nodes that the current one leads on to wait for their turn.
//
//go:nosplit
func (t *traversal) branchOut(c *class) {
	at := &t.current
	for i := 0; i < maxLinks && c.links[i] != 0; i++ {
		next := follow(at.node, c.links[i])
		switch {
		case next == 0 || next == at.from || next == at.alsoFrom || next == at.node || next == t.landmark:
		case c.role == chain && (t.joinsWaiting(next) || !t.seen.isNew(next)):
			if next != t.lastSeen {
				t.lastSeen, t.crossLinks = next, t.crossLinks+1
			}
		case t.last-t.first >= maxEntries:
			t.overflowed = true
		case c.canRead(next):
			t.branches[t.last%maxEntries] = branch{node: next, from: at.node}
			t.last++
		}
	}
}

// joinsWaiting reports whether a ring has been followed round to a node that is waiting. That one
// then must not go back the same way.
//
//go:nosplit
func (t *traversal) joinsWaiting(node oop.Object) bool {
	for i := t.first; i < min(t.last, t.first+branchesToCheck); i++ {
		if b := &t.branches[i%maxEntries]; b.node == node {
			b.alsoFrom = t.current.node
			return true
		}
	}
	return false
}

// advance takes the nearest branch while nodes are being remembered, and else the newest, so that few wait.
//
//go:nosplit
func (t *traversal) advance(c *class) {
	if c.role == chain && !t.seen.isFull() {
		t.current = t.branches[t.first%maxEntries]
		t.first++
	} else {
		t.last--
		t.current = t.branches[t.last%maxEntries]
	}
}

// firstNode returns where a list or a tree begins: 0 if it is empty, and a nil class if the pass has failed.
//
//go:nosplit
func firstNode(o oop.Object, c *class) (oop.Object, *class) {
	const mostHops = 2 // a skip list's index comes first
	for hops := 0; hops < mostHops && c != nil && c.role == linked; hops++ {
		if o = follow(o, c.parts[0]); o == 0 {
			break
		}
		c = classOf(o)
	}
	return o, c
}

// followLinks counts up to most entries of a list or a tree, and with gather puts them into the
// scratch memory. It reports whether it reached them all.
//
//go:nosplit
func (s *search) followLinks(gc *hook.Worker, o oop.Object, c *class, most uint32, gather bool) (count uint32, all bool) {
	const pollEvery, emptyNodes = 1024, 64
	if o, c = firstNode(o, c); o == 0 || c == nil {
		return 0, o == 0
	}
	t := &s.memory().traversal
	t.first, t.last, t.overflowed = 0, 0, false
	t.crossLinks, t.lastSeen, t.landmark = 0, 0, 0
	if c.role == chain {
		t.seen.empty()
		t.seen.isNew(o)
	}
	at := &t.current
	*at = branch{node: o}
	for steps := uint32(1); count < most && steps < count+emptyNodes; steps++ {
		if hasPayload(at.node, c) {
			if gather {
				s.memory().entries[count%maxEntries] = at.node
			}
			count++
		}
		if steps&(steps-1) == 0 && (c.role != chain || steps > mostRemembered) {
			t.landmark = at.node
		}
		branchOutIndirect(t, c)
		if t.crossLinks > mostCrossLinks && t.seen.isFull() {
			return min(count, mostRemembered), false
		}
		if t.first == t.last {
			return count, !t.overflowed
		}
		if t.advance(c); gc != nil && steps%pollEvery == 0 && gc.Interrupted() {
			break
		}
	}
	return count, false
}
