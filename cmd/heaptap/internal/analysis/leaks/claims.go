package leaks

import (
	"slices"
	"strings"
)

// leak is a suspect in the making.
type leak struct {
	kind Kind
	window
	driver  series  // the measure whose growth gave it away
	unit    string  // of driver
	counted *class  // whose instances driver counts, unless it measures root
	pace    float64 // of driver, per hour
	isExact bool    // driver is no estimate
	settled bool    // it grew and stopped: it explains growth and is not reported

	root       *slot  // the field whose content grows, if one is known
	holder     *slot  // root, or the application's field that leads to it
	above      Path   // from holder down to root
	seed       *class // the class that names it, unless its claims say better
	alsoHeldBy []*slot
	candidates []*slot // without holder, the fields that cannot be told apart

	claims  map[*class]*claim
	order   []*class // nearest first
	offHeap float64  // bytes per hour
	notes   []string
}

// amount is a growth per hour.
type amount struct{ objects, bytes float64 }

func (m amount) plus(n amount) amount   { return amount{m.objects + n.objects, m.bytes + n.bytes} }
func (m amount) times(f float64) amount { return amount{m.objects * f, m.bytes * f} }

// claim is the part of a class's growth that a leak accounts for.
type claim struct {
	amount
	via       *edge // by which it was first reached
	depth     int
	estimated bool
}

const (
	referenceBytes = 4
	nodeBytes      = 64 // the most that a JDK collection spends on an entry
)

func (a *analysis) newLeak(w window, driver series, unit string) *leak {
	return &leak{kind: Heap, window: w, driver: driver, unit: unit, pace: a.rate(driver, w), claims: map[*class]*claim{}}
}

func (a *analysis) rates(count, bytes series, w window) amount {
	return amount{max(a.rate(count, w), 0), max(a.rate(bytes, w), 0)}
}

// room is the most that a class can have grown, given that noise may hide some of it.
func (a *analysis) room(c *class, w window) amount {
	noise := amount{c.objects[w.start:w.end].drawdown(), c.bytes[w.start:w.end].drawdown()}
	return a.rates(c.objects, c.bytes, w).plus(noise.times(1 / a.span(w)))
}

// take adds to a leak's claim on a class. References to objects that exist anyway come to nothing.
func (a *analysis) take(l *leak, c *class, more claim) {
	room := a.room(c, l.window)
	if room.bytes == 0 || more.amount == (amount{}) {
		return
	}
	held := l.claims[c]
	if held == nil {
		held = &claim{via: more.via, depth: more.depth}
		l.claims[c], l.order = held, append(l.order, c)
	}
	sum := held.plus(more.amount)
	held.amount = amount{min(sum.objects, room.objects), min(sum.bytes, room.bytes)}
	held.estimated = held.estimated || more.estimated
}

// follow claims what a slot's edges lead to, in the amounts that flow gives.
func (a *analysis) follow(l *leak, s *slot, depth int, flow func(*edge) amount) {
	if !s.keepsAlive() {
		return
	}
	for _, e := range s.edges {
		if e.isAlsoContained() || e.kind == pinned && !a.piles[e.to].inNumber {
			continue
		}
		m := flow(e)
		if e.kind == pinned {
			m.bytes = m.objects * e.to.bytes.last() / max(e.to.objects.last(), 1)
		}
		a.take(l, e.to, claim{m, e, depth, e.sampled || e.kind == contained})
	}
}

// isAlsoContained reports whether the field's holding counts a direct edge's targets too, as it
// does the first node of a chain.
func (e *edge) isAlsoContained() bool {
	if e.kind != direct {
		return false
	}
	inside := e.slot.edgeTo(e.to, contained)
	return inside != nil && inside.count.last() >= e.count.last()/2
}

// claimFrom claims all that grows behind a field.
func (a *analysis) claimFrom(l *leak, root *slot) {
	l.root, l.holder = root, root
	a.follow(l, root, 0, func(e *edge) amount {
		own := a.rates(e.count, e.bytes, l.window)
		if e.sampled && e.kind == contained && l.unit == unitEntries {
			// The entries are counted more precisely than their content.
			average := amount{e.count.last(), e.bytes.last()}.times(l.pace / l.driver.last())
			return amount{max(own.objects, average.objects), max(own.bytes, average.bytes)}
		}
		return own
	})
	a.spread(l, 0)
}

// claimClass claims what is left of a class's growth, and all that grows behind it.
func (a *analysis) claimClass(l *leak, c *class) {
	next := len(l.order)
	a.take(l, c, claim{amount: a.unclaimed(c, l.window)})
	a.spread(l, next)
}

// spread passes claims on along the fields of the claimed classes, breadth first.
func (a *analysis) spread(l *leak, next int) {
	for ; next < len(l.order); next++ {
		c := l.order[next]
		held := *l.claims[c]
		isChain := held.via != nil && held.via.kind == contained && held.via.slot.container == c && a.rate(held.via.slot.entries, l.window) > 0
		share := min(held.objects/max(a.rate(c.objects, l.window), 1e-9), 1)
		if held.objects == 0 {
			share = min(held.bytes/max(a.rate(c.bytes, l.window), 1e-9), 1)
		}
		for _, s := range c.slots {
			if s.isStatic() || a.isBypassed(s) {
				continue
			}
			a.follow(l, s, held.depth+1, func(e *edge) amount {
				switch {
				case isChain && held.via.slot.edgeTo(e.to, contained) != nil:
					return amount{} // the holding has counted it
				case c.role == plumbing && a.rate(e.count, l.window) < held.objects/4:
					return amount{} // too rare to be in these collections, so it is in somebody else's
				case e.sampled:
					// Sampling noise would swamp the edge's own growth, but hardly moves its average.
					return amount{e.count.last(), e.bytes.last()}.times(held.objects / max(c.objects.last(), 1))
				}
				return a.rates(e.count, e.bytes, l.window).times(share)
			})
		}
	}
}

func (a *analysis) admit(l *leak) {
	a.leaks = append(a.leaks, l)
	a.recount()
}

func (a *analysis) recount() {
	clear(a.claimed)
	for _, l := range a.leaks {
		for c, held := range l.claims {
			a.claimed[c] = a.claimed[c].plus(held.amount)
		}
	}
}

func (a *analysis) unclaimed(c *class, w window) amount {
	all, claimed := a.rates(c.objects, c.bytes, w), a.claimed[c]
	return amount{max(all.objects-claimed.objects, 0), max(all.bytes-claimed.bytes, 0)}
}

// isExplained reports whether the leaks so far account for most of a class's growth.
func (a *analysis) isExplained(c *class, w window) bool {
	return a.claimed[c].bytes > 0 && a.unclaimed(c, w).bytes < a.rate(c.bytes, w)/2
}

// mayBeLarger reports whether a claim is an estimate that can stand for the rest of its class's growth.
// Everything has a string or two, so a handful of them explains no large arrays.
func (a *analysis) mayBeLarger(l *leak, held *claim) bool {
	isAside := held.via != nil && held.via.slot.from.role != application && a.gain(l.driver, l.window) < leastEntries
	return held.estimated && !isAside
}

// balance makes the claims on each class add up to its growth, where they are estimates, and
// shares out the nodes and tables of the collections.
func (a *analysis) balance() {
	a.recount()
	scale := map[*claim]float64{}
	for _, l := range a.leaks {
		for c, held := range l.claims {
			_, grows := a.piles[c]
			limit := a.room(c, l.window).bytes
			if grows {
				limit = max(a.rate(c.bytes, l.window), 0)
			}
			if total := a.claimed[c].bytes; total > limit || total > 0 && grows && a.mayBeLarger(l, held) {
				scale[held] = limit / total
			}
		}
	}
	for held, factor := range scale {
		held.bytes *= factor
	}
	a.recount()

	users := map[*class][]*leak{}
	for _, l := range a.leaks {
		for _, part := range a.partsOfContainers(l) {
			users[part] = append(users[part], l)
		}
	}
	for _, part := range a.classes {
		all := 0.0
		for _, l := range users[part] {
			all += l.entriesPerHour()
		}
		for _, l := range users[part] {
			if entries := l.entriesPerHour(); entries > 0 {
				bytes := min(a.unclaimed(part, l.window).bytes*entries/all, entries*nodeBytes)
				a.take(l, part, claim{amount: amount{bytes: bytes}, depth: len(l.order), estimated: true})
			}
		}
	}
}

// payloadFields are where the JDK's collections keep what their users put in.
var payloadFields = []string{"key", "value", "val", "item"}

// partsOfContainers lists the classes that a leak's containers are built of.
func (a *analysis) partsOfContainers(l *leak) []*class {
	var parts []*class
	seen := map[*class]bool{}
	visit := func(c *class) {
		if !seen[c] {
			seen[c], parts = true, append(parts, c)
		}
	}
	for _, s := range append([]*slot{l.root}, l.alsoHeldBy...) {
		if s != nil && s.container != nil {
			visit(s.container)
		}
	}
	for _, c := range l.order {
		if c.role == plumbing {
			visit(c)
		}
	}
	for i := 0; i < len(parts); i++ {
		for _, s := range parts[i].slots {
			for _, e := range s.edges {
				isPart := e.to.role == plumbing || parts[i].role != plumbing && (strings.HasPrefix(e.to.name, "java.util.") || isCollectionLibrary(e.to.name))
				if e.kind == direct && isPart && !s.isStatic() && !s.isApplications() && !slices.Contains(payloadFields, s.field.Name) && parts[i].name != "java.lang.Object[]" {
					visit(e.to)
				}
			}
		}
	}
	return slices.DeleteFunc(parts, func(c *class) bool { return c.role != plumbing })
}

func (l *leak) entriesPerHour() float64 {
	most := 0.0
	if l.unit != unitBytes && (l.root == nil || !l.root.holdsPrimitives()) {
		most = l.pace
	}
	for _, held := range l.claims {
		if held.via != nil && held.via.kind == contained {
			most = max(most, held.objects)
		}
	}
	return most
}

func (l *leak) bytesPerHour() float64 {
	if l.kind == OffHeap && l.offHeap > 0 {
		return l.offHeap
	}
	sum := 0.0
	for _, c := range l.order {
		sum += l.claims[c].bytes
	}
	if l.root != nil && l.root.holdsPrimitives() && l.unit == unitEntries {
		return max(sum, l.pace) // between two doublings only the size field moves
	}
	return max(sum, l.entriesPerHour()*referenceBytes)
}

// weight ranks leaks. Threads and loaders cost memory that the heap does not show.
func (l *leak) weight() float64 {
	const stackBytes, metaspaceBytes = 128 << 10, 16 << 10
	weight := l.bytesPerHour()
	switch {
	case l.kind == Thread:
		weight += l.pace * stackBytes
	case l.kind == ClassLoader:
		weight += l.claims[l.seed].objects * metaspaceBytes
	case l.kind == Heap && (l.holder == nil || !l.holder.isApplications()):
		weight /= 4
	}
	return weight
}
