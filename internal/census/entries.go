package census

import (
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// This file counts and picks the entries of one container. The application may be changing it
// meanwhile, so a size is never trusted as a bound, and no loop relies on a link being null.

// sizeField reads the container's own count of its entries, if it keeps one.
//
//go:nosplit
func sizeField(o oop.Object, c *class) (uint32, bool) {
	const mostCells = 256
	if c.size == 0 {
		return 0, false
	}
	if c.sizeIsCounter {
		return uint32(max(counterValueIndirect(follow(o, c.size)), 0)), true
	}
	size := o.Int(oop.Offset(c.size))
	if c.role == hashed {
		cells, span := objectArray(follow(o, c.parts[1]))
		for i := range min(span.Count, mostCells) {
			size += counterValueIndirect(cells.Reference(span.At(i)))
		}
	}
	return uint32(max(size, 0)), true
}

var counterValueIndirect = counterValue

//go:nosplit
func counterValue(o oop.Object) int32 {
	if o != 0 {
		if c := classOf(o); c != nil && c.role == counter && c.size != 0 {
			return o.Int(oop.Offset(c.size))
		}
	}
	return 0
}

// objectArray returns o's elements, or none unless it is an object array.
//
//go:nosplit
func objectArray(o oop.Object) (oop.Object, oop.Span) {
	if o != 0 {
		if shape := o.Klass().Shape(); shape.IsObjectArray() {
			return o, o.Elements(shape)
		}
	}
	return 0, oop.Span{}
}

// slots returns the array in which a container keeps its entries.
//
//go:nosplit
func slots(o oop.Object, c *class) (oop.Object, oop.Span) {
	if c.role != array {
		o = follow(o, c.parts[0])
	}
	return objectArray(o)
}

// quickSize reads the size of a container that keeps one, or of a wrapper around such a one.
//
//go:nosplit
func quickSize(o oop.Object, c *class) (uint32, bool) {
	if c.role == wrapper && c.size == 0 {
		if o = follow(o, c.parts[0]); o == 0 {
			return 0, false
		}
		if c = classOf(o); c == nil || c.role < wrapper {
			return 0, false
		}
	}
	return sizeField(o, c)
}

// isLarge tells cheaply whether a container may have largeCollection entries.
//
//go:nosplit
func isLarge(o oop.Object, c *class) bool {
	for range maxDepth {
		if size, ok := sizeField(o, c); ok {
			return size >= largeCollection
		}
		if c.role != wrapper {
			break
		}
		if o = follow(o, c.parts[0]); o == 0 {
			return false
		}
		if c = classOf(o); c == nil {
			return false
		}
	}
	if c.role < linked {
		_, span := slots(o, c)
		return c.role >= array && span.Count >= largeCollection
	}
	node, length := o, 0
	if c.role == linked {
		node = follow(o, c.parts[0])
	}
	if node != 0 {
		for c = classOf(node); c != nil && node != 0 && length < largeCollection; length++ {
			node = follow(node, c.links[0])
		}
	}
	return length == largeCollection
}

// size returns a container's number of entries: its own count, or else an estimate or a count of ours.
//
//go:nosplit
func (s *search) size(gc *hook.Worker, o oop.Object, c *class) uint32 {
	const thoroughSlots, briefSlots, briefLinks = 4096, 64, 256
	if size, ok := sizeField(o, c); ok {
		return size
	}
	if c.role == linked || c.role == chain {
		most := uint32(linkBudget - min(s.links, linkBudget-briefLinks))
		if !s.thorough {
			most = briefLinks
		}
		size, all := s.trace(gc, o, c, most, false)
		s.links += uint64(size)
		s.truncated = s.truncated || !all
		return size
	}
	table, span := slots(o, c)
	step, filled := span.Count/briefSlots|1, uint32(0)
	if s.thorough {
		step = span.Count/thoroughSlots | 1
	}
	for i := step / 2; i < span.Count; i += step {
		if table.Reference(span.At(i)) != 0 {
			filled++
		}
	}
	return min(filled*step, span.Count)
}

// gather puts about so many of a container's entries into the scratch memory, and returns how many.
// It picks the same ones each time, so that a container that does not change reads the same.
//
//go:nosplit
func (s *search) gather(o oop.Object, c *class, size, wanted uint32) (found uint32) {
	// The most to look through in a table that has been emptied. A pause may be waiting meanwhile.
	const slotsPerEntry, mostSlots = 1024, 1 << 15
	if c.role == linked || c.role == chain {
		found, _ = s.trace(nil, o, c, wanted, true)
		return found
	}
	table, span := slots(o, c)
	if wanted == 0 {
		return 0
	}
	step := max(size/wanted, span.Count/slotsPerEntry/wanted, span.Count/mostSlots) | 1
	entries, most := &mem.At[scratch](s.scratch.Base).entries, min(2*wanted, maxEntries)
	for i, turns := step/2, 0; i < span.Count && found < most; i += step {
		for entry := table.Reference(span.At(i)); entry != 0 && found < most && turns < 4*maxEntries; turns++ {
			next := oop.Object(0)
			if c.role == hashed {
				e := classOf(entry)
				if e == nil {
					return 0
				}
				if next = follow(entry, e.links[0]); !hasPayload(entry, e) {
					entry = next
					continue
				}
			}
			entries[found%maxEntries], entry = entry, next
			found++
		}
		// A list's entries come first, and the rest of its array is empty.
		if found >= size {
			break
		}
	}
	return found
}

// hasPayload is false for a node that only heads a queue or a bin.
//
//go:nosplit
func hasPayload(o oop.Object, c *class) bool {
	return c.role == chain || follow(o, c.payload[0]) != 0 || follow(o, c.payload[1]) != 0
}

// branch is a node that a trace has yet to reach, and the one that leads to it.
type branch struct {
	node, from oop.Object
}

// trace follows the links of a list or a tree, never straight back, and counts up to most entries.
// With keep it gathers them. It reports whether it reached them all.
//
//go:nosplit
func (s *search) trace(gc *hook.Worker, o oop.Object, c *class, most uint32, keep bool) (count uint32, all bool) {
	const pollEvery, emptyNodes = 1024, 64
	if c.role == linked {
		if o = follow(o, c.parts[0]); o == 0 {
			return 0, true
		}
		if c = classOf(o); c == nil {
			return 0, false
		}
	}
	memory := mem.At[scratch](s.scratch.Base)
	at, waiting := branch{node: o}, uint32(0)
	landmark := o // it moves on at every power of two, so a loop of any length comes back to it
	for steps := uint32(1); count < most && steps < count+emptyNodes; steps++ {
		if hasPayload(at.node, c) {
			if keep {
				memory.entries[count%maxEntries] = at.node
			}
			count++
		}
		if waiting == 1 && memory.branches[0].node == at.node {
			waiting = 0 // a ring has closed: the other way round is the same nodes
		}
		if steps&(steps-1) == 0 {
			landmark = at.node
		}
		for i := 0; i < maxLinks && c.links[i] != 0; i++ {
			next := follow(at.node, c.links[i])
			if next != 0 && next != at.from && next != at.node && next != o && next != landmark && waiting < maxEntries {
				memory.branches[waiting%maxEntries] = branch{next, at.node}
				waiting++
			}
		}
		if waiting == 0 {
			return count, true
		}
		waiting--
		at = memory.branches[waiting%maxEntries]
		if gc != nil && steps%pollEvery == 0 && gc.Interrupted() {
			break
		}
	}
	return count, false
}
