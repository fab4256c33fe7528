package census

import (
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	// watchedInstances is how many instances of a class each thread checks for a large collection.
	watchedInstances = 1 << 18
	// watchedArrayOwners takes its place for a class that has only arrays. Rows and tree nodes are
	// such, and come by the million.
	watchedArrayOwners = 1 << 13
	// thoroughInstances is how many of a rare class's get the same deep search as a static field.
	thoroughInstances = 8
	// largeCollection is the number of entries from which a collection is searched even if its owner is not in the sample.
	largeCollection = 64
)

// examine decides whether to read an object's references, and does so. It has been counted.
//
//go:nosplit
func (w *worker) examine(gc *hook.Worker, o oop.Object, c *class, size uint64, seen uint32) {
	if current.refs == snapshot.RefsExact {
		if c.shape.IsArray() {
			return
		}
		if w.countFields(o, c); c.isPassedOver(o) && !c.isWatched() && c.role != mirror {
			return
		}
	}
	watching := c.isWatched()
	if watching && seen >= c.watchLimit {
		c.unwatched = true
	}
	sample := w.choose(o, c, size)
	if c.shape.IsArray() {
		w.array, w.arrayWeight = o, sample
		return
	}
	if c.role == mirror {
		w.readStatics(gc, o)
	}
	if watching = watching && sample != certain; watching {
		w.searchLarge(gc, o, c)
	}
	if sample.count == 0 {
		return
	}
	how := reading{weight: sample, thorough: sample == certain && c.certain.Load() <= thoroughInstances, skipLarge: watching}
	c.markHolder()
	for i := range c.spans.Count {
		readSpanIndirect(w, gc, o, c, snapshot.InstanceField, c.spans.At(i), how)
	}
	if c.referent != 0 {
		readSpanIndirect(w, gc, o, c, c.strength, oop.Span{Start: oop.Offset(c.referent), Count: 1}, how)
	}
	if c.role == threadLocalEntry {
		w.searchThreadLocal(gc, o, c, sample)
	}
}

//go:nosplit
func (c *class) isWatched() bool { return c.watchCount > 0 && !c.unwatched }

// markHolder notes that an edge starts at the class. It writes only once, since every thread reads that cache line.
//
//go:nosplit
func (c *class) markHolder() {
	if !c.isHolder {
		c.isHolder = true
	}
}

// reading is how to read one object's fields.
type reading struct {
	weight
	thorough  bool
	skipLarge bool // searchLarge has seen to the large collections
}

var readSpanIndirect = runtimefree.Indirect((*worker).readSpan)

//go:nosplit
func (w *worker) readSpan(gc *hook.Worker, o oop.Object, c *class, kind snapshot.FieldKind, span oop.Span, how reading) {
	w.touchSpan(o, span)
	for i := range span.Count {
		target := o.Reference(span.At(i))
		if target == 0 {
			continue
		}
		from := originOf(c, kind, span.At(i))
		t := w.count(from, target, how.weight)
		// No search starts inside a container or a chain: the one from the field that holds it covers that.
		if t == nil || kind > snapshot.StaticField || kind == snapshot.InstanceField && (c.isInternal || t == c) {
			continue
		}
		switch t.withTraits(); {
		case t.role == threadLocal:
			w.add(edgeKey{from | origin(t.index), isThreadLocal | hashOf(target, t)}, 1, 0)
		case t.role == text && how.thorough:
			w.addLongText(from, target, t)
		case !t.isContainer(target):
		case kind != snapshot.StaticField && w.search.steps >= ordinarySteps && !measure(target, t).isLarge:
			// The rest of the budget is kept for static fields and large collections.
		case !how.skipLarge || !c.watches(span.At(i)):
			searchIndirect(w, gc, target, edgeKey{from, how.flag}, how.count, how.thorough)
		default: // searchLarge has searched it if it is large, and counted its entries if not
			if e := measure(target, t); !e.isLarge {
				w.search.isCounted = e.isCounted
				searchIndirect(w, gc, target, edgeKey{from, how.flag}, how.count, how.thorough)
				w.search.isCounted = false
			}
		}
	}
}

// touchSpan loads the headers of a span's targets. So short a loop waits for all its cache misses
// at once, where the work that follows would wait for each in turn.
//
//go:nosplit
func (w *worker) touchSpan(o oop.Object, span oop.Span) {
	for i := range span.Count {
		target, ok := o.CompressedReference(span.At(i))
		if !ok {
			target = o.Reference(span.At(i))
		}
		// Null is as likely as not in a hash table, and a branch on it would end the overlap.
		if target == 0 {
			target = o
		}
		w.touched = (mem.Address(target) + mem.WordSize).U8()
	}
}

// count adds one reference of the sample, and returns the class of its target.
//
//go:nosplit
func (w *worker) count(from origin, target oop.Object, sample weight) *class {
	_, t := classes.lookUp(target.Key())
	if t != nil && current.refs != snapshot.RefsExact {
		w.add(edgeKey{from | origin(t.index), sample.flag}, sample.count, target.SizeAs(t.shape))
	}
	return t
}

//go:nosplit
func (w *worker) readStatics(gc *hook.Worker, mirror oop.Object) {
	klass, statics := mirror.Statics()
	// A class that lost a race to be defined, or an old version of a redefined one, has a live mirror
	// and yet can be freed at any pause. Such a class is never initialized.
	if klass == 0 || statics.Count == 0 || !klass.IsInitialized() {
		return
	}
	_, c := classes.lookUp(klass.Key())
	if c == nil {
		return
	}
	c.hasStatics = true
	if current.refs == snapshot.RefsExact {
		w.countSpan(mirror, statics, originOf(c, snapshot.StaticField, 0)|byKey, true)
	}
	readSpanIndirect(w, gc, mirror, c, snapshot.StaticField, statics, reading{weight: certain, thorough: true})
}

// searchLarge finds the one instance, among many harmless ones, whose collection is growing. It
// counts the entries of the small ones too, since the error of a sample would hide that growth.
//
//go:nosplit
func (w *worker) searchLarge(gc *hook.Worker, o oop.Object, c *class) {
	c.markHolder()
	for i := range c.watchCount {
		w.touchSpan(o, oop.Span{Start: oop.Offset(c.watched[i%maxWatched]), Count: 1})
	}
	for i := range c.watchCount {
		offset := oop.Offset(c.watched[i%maxWatched])
		target := o.Reference(offset)
		if target == 0 {
			continue
		}
		t := classOf(target)
		if t == nil || t == c || !t.isContainer(target) {
			continue
		}
		from := originOf(c, snapshot.InstanceField, offset)
		switch e := measure(target, t); {
		case e.isLarge:
			searchIndirect(w, gc, target, edgeKey{ends: from}, 1, false)
		case e.size > 0:
			w.add(edgeKey{from, detail(t.index) | isEntries}, float64(e.size), 0)
		}
	}
}

// longText returns a string's characters if they are many, and else a nil class. They count as
// content, since a string may grow by concatenation.
//
//go:nosplit
func longText(o oop.Object, c *class) (oop.Object, *class) {
	const long = 4096
	if characters := follow(o, c.parts[0]); characters != 0 && characters.Size() >= long {
		return characters, classOf(characters)
	}
	return 0, nil
}

//go:nosplit
func (w *worker) addLongText(from origin, o oop.Object, c *class) {
	if characters, t := longText(o, c); t != nil {
		w.add(edgeKey{from | origin(t.index), detail(c.index) | isContent}, 1, characters.SizeAs(t.shape))
		w.add(edgeKey{from, detail(c.index) | isEntries}, float64(characters.Length()), 0)
	}
}

// searchThreadLocal files an entry's value under its thread local's hash code. The decoder joins
// that to the field that refers to the thread local, which is the one that a programmer would fix.
//
//go:nosplit
func (w *worker) searchThreadLocal(gc *hook.Worker, entry oop.Object, c *class, sample weight) {
	local, value := entry.Reference(oop.Offset(c.referent)), entry.Reference(oop.Offset(c.payload[0]))
	if local == 0 || value == 0 {
		return
	}
	if t := classOf(local); t != nil && t.role == threadLocal {
		key := edgeKey{originOf(c, snapshot.InstanceField, 0), isThreadLocalValue | hashOf(local, t) | sample.flag}
		searchIndirect(w, gc, value, key, sample.count, sample == certain)
	}
}

//go:nosplit
func hashOf(local oop.Object, c *class) detail {
	return detail(uint32(local.Int(oop.Offset(c.size)))) << 32
}

// elements reads part of an object array: all of a short one, and of a long one an even sample.
//
//go:nosplit
func elements(gc *hook.Worker, array oop.Object, from, to uint32) {
	const samples, touchedAtOnce = 64, 128
	w, sample := &workers[gc.Number%hook.MaxWorkers], certain
	exact := current.refs == snapshot.RefsExact
	if w.array == array && !exact {
		sample = w.arrayWeight
	}
	if sample.count == 0 {
		return
	}
	_, c := classes.lookUp(array.Key())
	// A thread may get parts of arrays and never an object, and finish must still find its edges.
	if c == nil || !w.cover(gc, c) {
		return
	}
	span, stride := array.Elements(c.shape), uint64(1)
	start := originOf(c, snapshot.ArrayElement, 0)
	if exact {
		for ; from < to; from += min(to-from, touchedAtOnce) {
			part := oop.Span{Start: span.At(from), Count: min(to-from, touchedAtOnce)}
			w.touchSpan(array, part)
			w.countSpan(array, part, start|byKey, false)
		}
		return
	}
	arrays := sample.count
	if span.Count > 2*samples {
		// An odd stride does not fall in step with a table of alternating keys and values.
		stride = uint64(min(span.Count/samples, maxStride-1) | 1)
		sample.count *= float64(int64(stride))
		c.hasUnreadElements = true
	}
	// An array's elements are in the sample together or not at all, so each pair of elements of one
	// class adds a covariance. alike counts them by a hash of the class; a collision overstates the error.
	perPair, alike := 2*sample.count*sample.count*(1-1/arrays), [16]uint8{}
	for i := uint64(from) + w.below(stride); i < uint64(to); i += stride {
		target := array.Reference(span.At(uint32(i)))
		if target == 0 {
			continue
		}
		if t := w.count(start, target, sample); t != nil && perPair > 0 {
			earlier := &alike[t.index%uint32(len(alike))]
			w.addVariance(edgeKey{start | origin(t.index), sample.flag}, perPair*float64(*earlier))
			*earlier++
		}
	}
}

// classOf returns an object's class with its traits, or nil if the pass has failed.
//
//go:nosplit
func classOf(o oop.Object) *class {
	_, c := classes.lookUp(o.Key())
	if c == nil {
		return nil
	}
	return c.withTraits()
}
