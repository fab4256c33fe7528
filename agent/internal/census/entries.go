package census

import (
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// This file counts and picks the entries of one container. The application may be changing it
// meanwhile, so a size is never trusted as a bound, and no loop relies on a link being null.

// sizeField reads the container's own count of its entries, if it keeps one.
//
//go:nosplit
func sizeField(o oop.Object, c *class) (uint32, bool) {
	var size int32
	var counters oop.Object // an array
	switch {
	case c.size == 0:
		return 0, false
	case c.sizeKind == sizeIsCounter:
		if o = follow(o, c.size); o != 0 {
			if c = classOf(o); c != nil && c.role == counter {
				size, counters = counterValueIndirect(o), follow(o, c.parts[0])
			}
		}
	case c.sizeKind == sizeIsSum:
		counters = follow(o, c.size)
	case c.role == hashed:
		size, counters = o.Int(oop.Offset(c.size)), follow(o, c.parts[1])
	default:
		size = o.Int(oop.Offset(c.size))
	}
	counters, span := objectArray(counters)
	for i := range min(span.Count, mostCounters) {
		size += counterValueIndirect(counters.Reference(span.At(i)))
	}
	return uint32(max(size, 0)), true
}

// mostCounters is the most segments that a Guava cache can have.
const mostCounters = 1 << 16

var counterValueIndirect = runtimefree.Indirect(counterValue)

//go:nosplit
func counterValue(o oop.Object) int32 {
	if o != 0 {
		if c := classOf(o); c != nil && (c.role == counter || c.isSegment) && c.size != 0 {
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
	if c.isSegment && o != 0 {
		o = atomicArrayIndirect(o)
	}
	return objectArray(o)
}

var atomicArrayIndirect = runtimefree.Indirect(atomicArray)

// atomicArray returns the array inside a segment's AtomicReferenceArray.
//
//go:nosplit
func atomicArray(o oop.Object) oop.Object {
	if c := classOf(o); c != nil && c.role == list {
		return follow(o, c.parts[0])
	}
	return 0
}

// extent is what can be told cheaply of a container's number of entries.
type extent struct {
	size      uint32
	isCounted bool // size is the container's own count
	isLarge   bool // it may have largeCollection entries
}

// measure looks through wrappers for a container's extent.
//
//go:nosplit
func measure(o oop.Object, c *class) extent {
	for range maxDepth {
		if size, ok := sizeField(o, c); ok {
			return extent{size, true, size >= largeCollection}
		}
		if c.role != wrapper {
			return extent{isLarge: looksLarge(o, c)}
		}
		if o = follow(o, c.parts[0]); o == 0 {
			break
		}
		if c = classOf(o); c == nil || c.role < wrapper {
			break
		}
	}
	return extent{}
}

//go:nosplit
func looksLarge(o oop.Object, c *class) bool {
	if c.role < linked {
		_, span := slots(o, c)
		return span.Count >= largeCollection
	}
	length := 0
	for o, c = firstNode(o, c); c != nil && o != 0 && length < largeCollection; length++ {
		if o = follow(o, c.links[0]); o != 0 && !c.canRead(o) {
			break
		}
	}
	return length == largeCollection
}

// size returns how many entries there are to gather: a container's own count, or else an estimate or a count of ours.
//
//go:nosplit
func (s *search) size(gc *hook.Worker, o oop.Object, c *class) uint32 {
	const thoroughSlots, briefSlots, briefLinks = 4096, 64, 256
	if size, ok := sizeField(o, c); ok && c.sizeKind != sizeIsPairs {
		return size
	}
	if c.role == linked || c.role == chain {
		budget := uint64(briefLinks)
		switch {
		case s.thorough:
			budget = linkBudget
		case s.key.detail&isSampled == 0:
			budget = ordinaryLinks
		}
		most := uint32(budget - min(s.links, budget-briefLinks))
		size, all := s.followLinks(gc, o, c, most, false)
		s.links += uint64(size)
		s.truncated = s.truncated || !all
		return size
	}
	table, span := slots(o, c)
	step, filled := span.Count/briefSlots|1, uint32(0)
	if s.thorough {
		step = span.Count/thoroughSlots | 1
	}
	for start := uint32(0); start < span.Count; start += step {
		if i := pick(start, step); i < span.Count && table.Reference(span.At(i)) != 0 {
			filled++
		}
	}
	return min(filled*step, span.Count)
}

// pick chooses one of the step slots from start, by a hash of start. So a container that does not
// change gives the same sample, and no pattern in its keys can bias it. With an odd step, odd
// and even slots take turns, as keys and values do in some tables.
//
//go:nosplit
func pick(start, step uint32) uint32 {
	return start + uint32(uint64(asm.Draw(uintptr(start)+1<<20))*uint64(step)>>32)&^1
}

// These bound the slots that are read in a large table that is nearly empty, since a pause may be waiting.
const slotsPerEntry, mostSlots = 1024, 1 << 15

// gather puts about so many of a container's entries into the scratch memory, and returns how many.
//
//go:nosplit
func (s *search) gather(o oop.Object, c *class, size, wanted uint32) (found uint32) {
	if c.role == linked || c.role == chain {
		found, _ = s.followLinks(nil, o, c, wanted, true)
		return found
	}
	_, span := slots(o, c)
	if wanted == 0 {
		return 0
	}
	// Poor hash codes crowd the entries into a few slots, which a first try can miss.
	finest := max(span.Count/slotsPerEntry/wanted, span.Count/mostSlots) | 1
	step, most := max(size/wanted|1, finest), min(2*wanted, maxEntries, size)
	if found, _ = s.gatherFrom(o, c, 0, step, most); found == 0 && step != finest {
		found, _ = s.gatherFrom(o, c, 0, finest, most)
	}
	return found
}

// gatherFrom gathers from one slot in every step, and returns where it stopped.
//
//go:nosplit
func (s *search) gatherFrom(o oop.Object, c *class, start, step, most uint32) (found, end uint32) {
	table, span := slots(o, c)
	last := min(uint64(start)+uint64(step)*mostSlots, uint64(span.Count))
	for turns := 0; uint64(start) < last && found < most; start += step {
		i := pick(start, step)
		if i >= span.Count {
			continue
		}
		for entry := table.Reference(span.At(i)); entry != 0 && found < most && turns < 4*maxEntries; turns++ {
			next := oop.Object(0)
			if c.role == hashed {
				e := classOf(entry)
				if e == nil {
					return 0, span.Count
				}
				if next = follow(entry, e.links[0]); !hasPayload(entry, e) {
					entry = next
					continue
				}
			}
			s.memory().entries[found%maxEntries], entry = entry, next
			found++
		}
	}
	return found, start
}

// hasPayload is false for a node that only heads a queue or a bin.
//
//go:nosplit
func hasPayload(o oop.Object, c *class) bool {
	return c.role == chain || follow(o, c.payload[0]) != 0 || follow(o, c.payload[1]) != 0
}

// canRead reports whether a node has references where the class has its links and payload. A
// field's type does not promise that, since Unsafe stores any object anywhere.
//
//go:nosplit
func (c *class) canRead(node oop.Object) bool {
	if node.Klass() == c.klass {
		return true
	}
	t := classOf(node)
	if t == nil {
		return false
	}
	for i := range c.links {
		if !t.isReference(c.links[i]) {
			return false
		}
	}
	return t.isReference(c.payload[0]) && t.isReference(c.payload[1])
}
