package leaks

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

// The least growth that is reported. A healthy JVM gains some kilobytes as it warms up.
const (
	leastObjects      = 3 // for a class to pile up
	leastEntries      = 100
	leastHeldBytes    = 32 << 10  // behind a field of the application that is seen to grow
	leastUnheldBytes  = 128 << 10 // of the application's classes
	leastLibraryBytes = 256 << 10 // anywhere else
	sampledMargin     = 10        // times as many entries, where some of them are estimated
	leastHeapPerYear  = 0.01
)

// Analyze judges a run. It decodes a few dozen snapshots and passes over damaged ones.
func Analyze(run *snapshot.Run, options Options) Result {
	return analyzeWith(run, options, func(entries []*snapshot.Entry) []*snapshot.Entry { return choose(entries, anyEntry) })
}

// picker returns the snapshots to decode.
type picker func([]*snapshot.Entry) []*snapshot.Entry

func anyEntry(*snapshot.Entry) bool { return true }

func analyzeWith(run *snapshot.Run, options Options, pick picker) Result {
	v := newVerdict(run, options)
	entries := slices.Clone(v.entries)
	for len(entries) >= v.fewestSnapshots() {
		like, parts := alike(entries)
		h, damaged := load(pick(like), parts)
		if damaged != nil {
			entries = slices.DeleteFunc(entries, func(e *snapshot.Entry) bool { return e == damaged })
			continue
		}
		h.exhausted = v.ranOut != nil
		a := &analysis{history: h, piles: map[*class]pile{}, claimed: map[*class]amount{}}
		for _, l := range a.findLeaks() {
			v.Suspects = append(v.Suspects, a.describe(l))
		}
		break
	}
	v.Suspects = slices.DeleteFunc(v.Suspects, options.ignores)
	return v.conclude()
}

// analysis explains the growth of the classes, whose counts are exact, by the growth of fields.
// Each growing field claims its share of the classes behind it; what is left has no known holder.
type analysis struct {
	*history
	piles   map[*class]pile // the classes that grow
	leaks   []*leak
	claimed map[*class]amount // by all leaks together
}

type pile struct {
	window
	inNumber bool // and not only in bytes
}

func (a *analysis) findLeaks() []*leak {
	for _, c := range a.classes {
		if w, ok := a.growth(c.objects, leastObjects); ok {
			a.piles[c] = pile{w, true}
		} else if c.isArray() {
			if w, ok := a.growth(c.bytes, leastHeldBytes); ok {
				a.piles[c] = pile{w, false}
			} else if a.doubles(c.bytes, leastHeldBytes) && a.mayBeFilling(c) {
				a.piles[c] = pile{a.whole(), false}
			}
		}
	}
	ofApplication, ofLibraries := a.growingFields()
	a.admitHolders(ofApplication)
	a.admitSettled()
	a.admitThreads()
	a.admitLibraryHolders(ofLibraries)
	a.admitUnheld()
	a.markLoaders()
	a.admitOffHeap()
	a.mergeEchoes()
	a.balance()

	leaks := slices.DeleteFunc(a.leaks, func(l *leak) bool { return !a.matters(l) })
	slices.SortStableFunc(leaks, func(l, m *leak) int { return cmp.Compare(m.weight(), l.weight()) })
	return leaks
}

func (a *analysis) matters(l *leak) bool {
	if l.settled {
		return false
	}
	if l.kind != Heap {
		return true
	}
	const hoursPerYear = 365 * 24
	if l.bytesPerHour()*hoursPerYear < leastHeapPerYear*float64(a.newest().Header.MaxHeap) {
		return false
	}
	if l.counted != nil && a.isShort() && !a.isStraight(l.driver, l.window) && !a.doubles(l.driver, leastHeldBytes) {
		return false // among thousands of classes some rise by chance, and here no field is seen to agree
	}
	span, least, certain := a.span(l.window), float64(leastLibraryBytes), 0.0
	if l.holder != nil && l.holder.isApplications() && l.counted == nil {
		least = leastHeldBytes
	} else if slices.ContainsFunc(l.order, func(c *class) bool { return c.role == application }) {
		least = leastUnheldBytes
	}
	enough := leastEntries * least / leastHeldBytes
	if l.root != nil && (l.unit == unitBytes || l.root.holdsPrimitives()) {
		enough = least
	}
	if l.root != nil && l.root.sampled {
		enough *= sampledMargin
	}
	if (l.isExact || l.unit == unitEntries) && l.pace*span >= enough {
		return !a.isHandedOver(l)
	}
	for c, claim := range l.claims {
		// An estimate counts only as far as the exact class counts bear it out.
		if _, grows := a.piles[c]; grows || l.isExact {
			certain += claim.bytes
		}
	}
	return certain*span >= least && !a.isHandedOver(l)
}

// isShort reports whether the history leaves room for a rise by chance.
func (a *analysis) isShort() bool { return len(a.points) < 2*MinSnapshots && !a.exhausted }

// isHandedOver reports whether a field merely gains what another one loses, as the two lists of a pool do.
func (a *analysis) isHandedOver(l *leak) bool {
	c := a.mainClass(l)
	if a.rate(c.objects, l.window) > l.pace/2 || l.unit != unitEntries || c.isPrimitiveArray() {
		return false
	}
	return slices.ContainsFunc(c.incoming, func(e *edge) bool {
		if e.kind != contained {
			return false
		}
		var both series
		for i := l.start + (l.end-l.start)/3; i < l.end; i++ { // at first the pool may still fill
			both = append(both, l.driver[i]+e.slot.entries[i])
		}
		return slices.Max(both)-slices.Min(both) < a.gain(l.driver, l.window)/noiseMargin
	})
}
