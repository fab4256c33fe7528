package ownership

import (
	"runtime"
	"sync"

	"github.com/heaptap/heaptap/graph"
)

// sharing is references that claimed nothing, because their targets belong to another path.
type sharing struct {
	crossing
	count uint64
}

type crossing struct {
	from pathID
	step stepID
	to   pathID
}

// leastShared is the size of the smallest path whose other holders are looked for.
const leastShared = 4 << 10

// findSharing counts the references between paths, on every core.
func (o *owners) findSharing() {
	o.findDuplicateLoaders()
	counters := make([]crossingCounter, min(runtime.GOMAXPROCS(0), 8))
	var workers sync.WaitGroup
	for i := range counters {
		counters[i] = crossingCounter{owners: o, counts: map[crossing]uint64{}}
		workers.Go(func() { counters[i].scan(i, len(counters)) })
	}
	workers.Wait()
	all := &counters[0]
	for _, r := range o.roots {
		all.note(r.path, edge{r.Object, noStep})
	}
	for i := range counters {
		for _, cached := range counters[i].cache {
			all.counts[cached.crossing] += cached.count
		}
		for _, managed := range counters[i].managed {
			managed.inUse = true
		}
		if i > 0 {
			for c, count := range counters[i].counts {
				all.counts[c] += count
			}
		}
	}
	delete(all.counts, crossing{})
	for c, count := range all.counts {
		o.sharing = append(o.sharing, sharing{c, count})
	}
}

type crossingCounter struct {
	*owners
	counts   map[crossing]uint64
	cache    [1024]sharing
	managed  []*loader
	followed []followed
	touched  pathID
}

type followed struct {
	from pathID
	edge
}

func (c *crossingCounter) scan(worker, workers int) {
	const stripe = 1 << 14
	var r graph.Record
	var edges []edge
	var rest []graph.Object
	for first := worker * stripe; first < len(c.owner); first += workers * stripe {
		for i, from := range c.owner[first:min(first+stripe, len(c.owner))] {
			if from == noPath || c.paths[from].phase > ofSoft {
				continue
			}
			if len(c.followed) >= batchSize {
				c.flush()
			}
			source := graph.Object(first + i)
			c.ReadRecord(source, &r)
			edges, rest = c.edges(source, &r, edges[:0])
			for _, e := range edges {
				// Of the weak references, only a map's keys explain why something is held.
				if e.step != finalStep && (e.step != weakStep || c.Classes[r.Class].Name == weakKeyEntry) {
					c.followed = append(c.followed, followed{from, e})
				}
			}
			for _, target := range rest {
				c.note(from, edge{target, c.plans[r.Class].tail})
			}
		}
	}
	c.flush()
}

func (c *crossingCounter) flush() {
	var touched pathID
	for _, f := range c.followed { // independent loads, whose cache misses overlap
		touched += c.owner[f.target]
	}
	for _, f := range c.followed {
		c.note(f.from, f.edge)
	}
	c.followed, c.touched = c.followed[:0], touched
}

func (c *crossingCounter) note(from pathID, e edge) {
	to := c.owner[e.target]
	if c.loaderSet.has(e.target) && c.manages(from, e) {
		c.managed = append(c.managed, c.loaders[e.target])
	}
	if p := &c.paths[to]; to == from || p.parent == from && p.step == e.step || p.total.Bytes < leastShared {
		return
	}
	key := crossing{from, e.step, to}
	cached := &c.cache[(uint32(from)*31+uint32(e.step)*131+uint32(to))%uint32(len(c.cache))]
	if cached.crossing != key {
		c.counts[cached.crossing] += cached.count
		*cached = sharing{crossing: key}
	}
	cached.count++
}

// sharedBytes estimates how much the references lead to. It only ranks them: what is printed comes from frees.go.
func (o *owners) sharedBytes(s sharing) float64 {
	p := &o.paths[s.to]
	return float64(p.total.Bytes) * min(1, float64(s.count)/float64(max(p.own.Objects, 1)))
}

// sharer returns the holder that the references belong to.
func (o *owners) sharer(s sharing) stepID {
	if o.all[s.step].named && o.paths[s.from].own.Objects <= few {
		return s.step
	}
	holder := o.lastOfFew(s.from)
	if t := o.stepOf(holder); t.isOfRunningThreads() {
		return runningThreads
	} else if t.kind == Classes {
		return o.id(stepName{kind: Classes})
	}
	return o.paths[holder].step
}
