package leaks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/snapshot"
)

// The least growth of what lies outside the heap. Pools fill on demand, so a few threads mean nothing.
const (
	leastThreads       = 10
	leastLoaders       = 4
	leastOffHeapBytes  = 512 << 10
	leastDirectBuffers = 16

	maxTenuring  = 15 // collections that an object can survive in the young generation
	directBuffer = "java.nio.DirectByteBuffer"
)

// claimant returns the leak with the largest share of a class, if that is most of its growth.
func (a *analysis) claimant(c *class) *leak {
	var best *leak
	for _, l := range a.leaks {
		if held := l.claims[c]; held != nil && held.objects >= a.rate(c.objects, l.window)/3 && (best == nil || held.objects > best.claims[c].objects) {
			best = l
		}
	}
	return best
}

// fastestPile returns the class that gains the most instances, among those that match.
func (a *analysis) fastestPile(least float64, matches func(*class) bool) *class {
	var best *class
	for _, c := range a.classes {
		if p := a.piles[c]; p.inNumber && matches(c) {
			if gain := a.gain(c.objects, p.window); gain >= least {
				best, least = c, gain
			}
		}
	}
	return best
}

// admitThreads finds threads that are started and never end. They are roots, so no field need
// hold them, and they hold whatever they work on.
func (a *analysis) admitThreads() {
	live, pattern := a.measure(func(e *snapshot.Entry) uint64 { return e.Process.ThreadsLive }), ""
	w, grows := a.growth(live, leastThreads)
	fastest := 0.0
	for _, name := range slices.Sorted(maps.Keys(a.threads)) {
		if v, ok := a.growth(a.threads[name], leastThreads); ok && a.rate(a.threads[name], v) > fastest {
			live, pattern, w, grows, fastest = a.threads[name], name, v, true, a.rate(a.threads[name], v)
		}
	}
	// A pool's size follows the highest demand so far, by fits and starts.
	if !grows || a.isShort() && !a.isStraight(live, w) {
		return
	}
	l := a.newLeak(w, live, unitThreads)
	l.kind = Thread
	if pattern != "" {
		l.notes = append(l.notes, fmt.Sprintf("the threads are named %q", pattern))
	}
	if l.seed = a.fastestPile(leastThreads/2, func(c *class) bool { return c.isThread }); l.seed != nil {
		a.take(l, l.seed, claim{amount: a.rates(l.seed.objects, l.seed.bytes, w)})
		a.spread(l, 0)
	}
	a.leaks = slices.DeleteFunc(a.leaks, func(m *leak) bool {
		holdsThreads := m.claims[l.seed] != nil && !m.settled
		isPerThread := m.root.container != nil && strings.Contains(m.root.container.name, "ThreadLocal") && m.pace < 1.5*l.pace
		if holdsThreads && l.root == nil {
			l.root, l.holder = m.root, m.holder
			l.claims[l.seed].via = m.claims[l.seed].via
		}
		if holdsThreads || isPerThread {
			a.absorb(l, m)
		}
		return holdsThreads || isPerThread
	})
	a.admit(l)
}

// markLoaders names a leak of class loaders as such, and gives it what hangs from them.
func (a *analysis) markLoaders() {
	// Reflection makes a loader for each method that gets hot, which is warm-up.
	loader := a.fastestPile(leastLoaders, func(c *class) bool { return c.isLoader && !strings.HasSuffix(c.name, ".DelegatingClassLoader") })
	if loader == nil {
		return
	}
	l := a.claimant(loader)
	if byClass := a.claimant(a.byName["java.lang.Class"]); byClass != nil && byClass.root != nil && (l == nil || l.root == nil) {
		if l != nil && l != byClass {
			a.absorb(byClass, l)
			l.settled = true
		}
		l = byClass
	}
	if l == nil || l.settled || l.kind != Heap || l.claims[loader] == nil {
		return
	}
	// G1's young collections keep every class loader, so a dead one survives until it is promoted.
	if newest := a.newest(); (l.root == nil || l.counted != nil) && newest.Kind == snapshot.Concurrent && newest.Header.Collector == "G1" &&
		newest.Index-a.points[l.start].Index <= maxTenuring {
		l.settled = true
		return
	}
	if l.counted != loader {
		l.notes = append(l.notes, a.rise("instances of "+loader.name, loader.objects, l.window, count))
	}
	l.kind, l.seed = ClassLoader, loader
	if metaspace := a.measure(func(e *snapshot.Entry) uint64 { return e.Process.Metaspace }); metaspace.last() > metaspace[l.start] {
		l.notes = append(l.notes, a.rise("metaspace", metaspace, l.window, size))
	}
}

// admitOffHeap finds native memory that is never freed, and the holder of the buffers that own it.
func (a *analysis) admitOffHeap() {
	native := a.measure(func(e *snapshot.Entry) uint64 { return e.Process.OffHeap })
	w, grows := a.growth(native, leastOffHeapBytes)
	buffers := a.fastestPile(leastObjects, func(c *class) bool { return c.name == directBuffer })
	l := a.claimant(buffers)
	switch {
	case l != nil && l.settled:
		if !grows {
			return
		}
		fallthrough
	case grows && l == nil:
		l = a.newLeak(w, native, unitBytes)
		a.admit(l)
	case grows && l.bytesPerHour() > a.rate(native, w):
		// It is a leak of heap first of all, and stays one.
		heap := l
		l = a.newLeak(w, native, unitBytes)
		l.seed, l.notes = buffers, []string{"the buffers are part of the leak of " + a.mainClass(heap).name}
		a.admit(l)
	case grows:
		l.notes = append(l.notes, a.rise("memory outside the heap", native, w, size))
	case l != nil && native.last() == 0 && a.gain(buffers.objects, l.window) >= leastDirectBuffers:
		l.notes = append(l.notes, "the rate leaves out the buffers' native memory; the agent's option offheap=on measures it")
	default:
		return
	}
	l.kind, l.offHeap = OffHeap, a.rate(native, w)
	if l.claims[buffers] != nil {
		l.seed = buffers
	}
}

func count(n float64) string { return humanize.Comma(int64(n)) }
func size(n float64) string  { return humanize.Bytes(uint64(n)) }
