package leaks

import (
	"container/heap"
	"math"
	"slices"
)

// The costs of a path. A hop also costs the negative logarithm of the share of its target class
// that it holds, so the cheapest path is the way by which most of a class is held.
const (
	hopCost          = 0.3
	libraryCost      = 0.7
	bypassedCost     = 4
	unreferencedCost = 3  // of starting at a class that only stacks, native code or its own inner classes hold
	anywhereCost     = 25 // of starting at any other
	leastShare       = 0.01
)

// HolderPath returns the way by which most of a class is held, or nil if none is known.
func (g *Graph) HolderPath(class string) Path {
	if c := g.byName[class]; c != nil {
		return g.pathTo(c)
	}
	return nil
}

func (g *Graph) pathTo(c *class) Path {
	if !g.rooted {
		g.findPaths()
	}
	var path Path
	for e := c.via; e != nil; e = e.slot.from.via {
		path = append(path, e.step())
		if e.slot.isStatic() {
			break
		}
	}
	slices.Reverse(path)
	return path
}

// findPaths is Dijkstra's search from all static fields at once, in the newest snapshot.
func (g *Graph) findPaths() {
	g.rooted = true
	queue := make(reachQueue, 0, len(g.classes))
	for _, c := range g.classes {
		start := reach{class: c, cost: unreferencedCost}
		for _, e := range c.incoming {
			cost, usable := g.cost(e)
			if usable && e.slot.from != c && !e.slot.isSynthetic() {
				start.cost = anywhereCost
			}
			if usable && e.slot.isStatic() {
				queue = append(queue, reach{c, e, cost})
			}
		}
		queue = append(queue, start)
	}
	heap.Init(&queue)
	for len(queue) > 0 {
		next := heap.Pop(&queue).(reach)
		if next.class.reached {
			continue
		}
		next.class.reached, next.class.via = true, next.via
		for _, s := range next.class.slots {
			for _, e := range s.edges {
				if cost, usable := g.cost(e); usable && !s.isStatic() && !e.to.reached {
					heap.Push(&queue, reach{e.to, e, next.cost + cost})
				}
			}
		}
	}
}

func (g *Graph) cost(e *edge) (cost float64, usable bool) {
	share := e.bytes.last() / max(e.to.bytes.last(), 1)
	if e.bytes.last() == 0 {
		share = e.count.last() / max(e.to.objects.last(), 1)
	}
	if share < leastShare || !e.slot.keepsAlive() {
		return 0, false
	}
	cost = hopCost - math.Log(min(share, 1))
	if !e.slot.isApplications() || e.slot.isSynthetic() {
		cost += libraryCost
	}
	if g.isBypassed(e.slot) {
		cost += bypassedCost
	}
	return cost, true
}

type reach struct {
	class *class
	via   *edge
	cost  float64
}

type reachQueue []reach

func (q reachQueue) Len() int           { return len(q) }
func (q reachQueue) Less(i, j int) bool { return q[i].cost < q[j].cost }
func (q reachQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *reachQueue) Push(x any)        { *q = append(*q, x.(reach)) }

func (q *reachQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
