package census

import (
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// A graph of classes cannot tell one HashMap from another. So from a field that refers to
// a container, a search goes down to the objects in it: it reads the container's size, looks at a
// few evenly spread entries, and lets each stand for its share.

const (
	maxDepth   = 10
	maxPending = 4096 // containers waiting to be opened
	maxEntries = 1024 // looked at in one container
	// A search may look at about this many entries: one that is thorough, and any other.
	thoroughQuota, briefQuota = 2 * maxEntries, 64
	// What a thread's searches may do in one pass: look at entries, and follow links to count them.
	// Those from ordinary instances stop early, to leave the rest to static fields and large collections.
	stepBudget, ordinarySteps = 1 << 18, 1 << 14
	linkBudget, ordinaryLinks = 1 << 20, 1 << 17
	// shortChain is the length below which linked objects are not taken for a collection.
	shortChain = 8
)

// cost is what a thread's searches have done in this pass.
type cost struct {
	steps, links  uint64
	outlierChecks uint64 // entries looked at for a large container
}

// search is a thread's search.
type search struct {
	scratch buffer
	cost

	key       edgeKey
	pending   uint32
	thorough  bool
	truncated bool
	isCounted bool // searchLarge has added the root's entries
}

// scratch is a search's working memory.
type scratch struct {
	pending   [maxPending]visit
	entries   [maxEntries]oop.Object
	traversal traversal
	outliers  [maxOutliers]oop.Object
}

//go:nosplit
func (s *search) memory() *scratch { return mem.At[scratch](s.scratch.base) }

// visit is a container to open, which stands for weight of its kind.
type visit struct {
	object       oop.Object
	weight       float64
	quota, depth uint32
}

var searchIndirect = runtimefree.Indirect(searchFrom)

// searchFrom adds the content of a container under the field that key names.
//
//go:nosplit
func searchFrom(w *worker, gc *hook.Worker, root oop.Object, key edgeKey, weight float64, thorough bool) {
	s, c := &w.search, classOf(root)
	if c == nil || !s.scratch.reserve(mem.SizeOf[scratch]()) {
		return
	}
	s.key, s.pending, s.thorough, s.truncated = key, 0, thorough, false
	first := visit{root, weight, briefQuota, 0}
	if thorough {
		first.quota = thoroughQuota
	}
	isValue := key.detail&isThreadLocalValue != 0
	if !isValue {
		s.key.detail |= detail(c.index)
	}
	w.reach(first, !isValue)

	entries := -1.0 // of the outermost container that counts its own
	for s.pending > 0 {
		if s.steps > stepBudget || gc.Interrupted() {
			s.truncated = true
			break
		}
		s.pending--
		v := s.memory().pending[s.pending%maxPending]
		if size, ok := w.open(gc, v); ok && entries < 0 {
			if c = classOf(v.object); c != nil && c.sizeKind == sizeIsPairs {
				size, _ = sizeField(v.object, c)
			}
			entries = float64(size)
		}
	}
	if isValue && entries < 0 {
		entries = 1
	}
	if (entries > 0 || s.truncated) && !s.isCounted {
		key = edgeKey{s.key.ends, s.key.detail | isEntries}
		if s.truncated {
			key.detail |= isTruncated
		}
		w.add(key, weight*max(entries, 0), 0)
	}
}

// reach counts an object as content, and has it opened if it is a container. One that is only the
// inside of a wrapper does not count.
//
//go:nosplit
func (w *worker) reach(v visit, isInside bool) {
	s := &w.search
	if v.object == 0 {
		return
	}
	c := classOf(v.object)
	if c == nil {
		return
	}
	isContainer := c.isContainer(v.object)
	if !c.isSegment && (!isContainer || !isInside) {
		w.addContent(v.object, c, v.weight)
	}
	switch {
	case c.role == text && s.thorough:
		if characters, t := longText(v.object, c); t != nil {
			w.addContent(characters, t, v.weight)
		}
	case !isContainer || v.depth >= maxDepth:
	case s.pending < maxPending:
		v.depth++
		s.memory().pending[s.pending%maxPending] = v
		s.pending++
	default:
		s.truncated = true
	}
}

//go:nosplit
func (w *worker) addContent(o oop.Object, c *class, weight float64) {
	key := w.search.key
	w.add(edgeKey{key.ends | origin(c.index), key.detail | isContent}, weight, o.SizeAs(c.shape))
}

// open reaches the content of one container, and returns its size if it has one.
//
//go:nosplit
func (w *worker) open(gc *hook.Worker, v visit) (size uint32, ok bool) {
	const mostOfOneKind, fewest = 32, 8
	s, c := &w.search, classOf(v.object)
	s.steps++
	if c.role == wrapper {
		// The second part goes on the stack first, so that the first supplies the size.
		w.reach(visit{follow(v.object, c.parts[1]), v.weight, v.quota, v.depth}, true)
		w.reach(visit{follow(v.object, c.parts[0]), v.weight, v.quota, v.depth}, true)
		return sizeField(v.object, c)
	}
	size = s.size(gc, v.object, c)
	if size == 0 || c.role == chain && size < shortChain {
		return 0, c.role != chain
	}
	wanted := size / fewest
	if s.thorough {
		wanted = max(wanted, fewest)
	}
	found := s.gather(v.object, c, size, max(min(wanted, mostOfOneKind, v.quota), 1))
	// If the entries hold containers, any one could be the one that grows, so it looks at many more.
	hasOutliers := false
	if more := min(v.quota/2, maxEntries); found < min(size, more) && s.areContainers(c, found) {
		hasOutliers = size > more && reachOutliersIndirect(w, gc, v, c, size)
		found = s.gather(v.object, c, size, more)
	}
	if found == 0 {
		// A table is empty for a moment while it is resized.
		s.truncated = s.truncated || c.role == hashed
		return size, true
	}
	s.steps += uint64(found)
	v.weight, v.quota = v.weight*float64(size)/float64(found), v.quota/found
	for i := range found {
		if v.object = s.memory().entries[i%maxEntries]; !hasOutliers || !isOutlierIndirect(v.object, c) {
			w.reachEntry(v, c)
		}
	}
	return size, true
}

// reachEntry reaches what one entry of a container of class c holds.
//
//go:nosplit
func (w *worker) reachEntry(v visit, c *class) {
	const mostFields = 8
	entry := v.object
	if c.role == array || c.role == list {
		w.reach(v, false)
		return
	}
	e := classOf(entry)
	if e == nil {
		return
	}
	if c.role != chain {
		for i := range e.payload {
			v.object = follow(entry, e.payload[i])
			w.reach(v, false)
		}
		return
	}
	w.addContent(entry, e, v.weight)
	if spans := e.spans; spans.Count > 0 {
		span := spans.At(spans.Count - 1)
		for i := range min(span.Count, mostFields) {
			// A reference to a chain's node is one of this chain's links, or may lead back to it.
			if v.object = entry.Reference(span.At(i)); v.object != 0 {
				if t := classOf(v.object); t != nil && t.role != chain {
					w.reach(v, false)
				}
			}
		}
	}
}
