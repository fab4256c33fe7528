package ownership

import (
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
)

// owners is a heap whose objects have been given to paths. Each stage of the analysis adds its part.
type owners struct {
	*heap
	pathTree
	owner    []pathID // by object
	cells    []cell
	counted  []bool // by class: Options.Class accepts it
	roots    []rootOffer
	compared bool

	earlier   *baseline
	sharing   []sharing
	loaders   map[graph.Object]*loader // the candidates for being stale
	loaderSet objectSet                // the same
	stale     map[pathID][]StaleLoaders
	holderOf  []pathID // by path: the one that it is charged to
}

// cell is a path's objects of one class.
type cell struct {
	pathClass
	Weight
}

type pathClass struct {
	path  pathID
	class graph.ClassID
}

// claimer has what only claiming needs.
type claimer struct {
	*owners
	queue    queue
	log      headLog
	taken    objectSet
	offers   [phases][]offer
	dormant  map[graph.Object][]graph.ClassID // a sole loader that has not been reached -> its classes
	lastMove []cachedMove                     // by step
	lastCell []uint32                         // by class
	cellOf   map[pathClass]uint32
	tails    []tail
	batch    [batchSize]claimed
	objects  [batchSize]graph.Object
	edgeList []edge
	touched  uint32 // keeps the compiler from dropping the loads that warm the cache
}

// offer is an object that a path gets when its phase begins, if no other has it by then.
type offer struct {
	claimed
	path pathID
	turn uint32 // within the phase: all that earlier turns reach is claimed first
}

type cachedMove struct {
	from pathID
	move
}

// tail is the elements of an array that have yet to be claimed.
type tail struct {
	rest []graph.Object
	step stepID
	head headID
}

// tailPiece bounds how many of an array's elements are pending at once.
const tailPiece = 1 << 16

// claim gives each reachable object to a path.
func claim(g *graph.Graph, sole map[string]bool, accept func(string) bool, progress *progress) *owners {
	h := newHeap(g)
	h.progress = progress
	o := &owners{heap: h, pathTree: newPathTree(&h.steps), owner: mem.MakeHuge[pathID](g.Len() + 1), cells: []cell{{}}}
	for i := range g.Classes {
		o.counted = append(o.counted, accept == nil || accept(g.Classes[i].Name))
	}
	c := &claimer{
		owners: o, queue: queue{tree: &o.pathTree}, log: newHeadLog(g.Len() + len(g.Threads)), taken: newObjectSet(g),
		lastCell: make([]uint32, len(g.Classes)), cellOf: map[pathClass]uint32{},
	}
	c.taken.add(0)
	c.addRoots(sole)
	c.run()
	c.log.findLargest(o.paths)
	for _, cell := range o.cells {
		o.paths[cell.path].own.add(cell.Weight)
	}
	o.sum()
	return o
}

func (c *claimer) run() {
	for {
		next := phase(0)
		for next < phases && len(c.offers[next]) == 0 {
			next++
		}
		switch {
		case c.queue.Len() > 0 && c.comesBefore(c.paths[c.queue.order[0].id].phase, next):
			c.drain(c.queue.next())
		case next < phases:
			c.giveTurn(next)
		default:
			return
		}
	}
}

// comesBefore reports whether the pending objects of one phase are scanned before the next offers are given.
func (c *claimer) comesBefore(pending, offered phase) bool {
	return pending < offered || pending == offered && c.offers[offered][0].turn > 0
}

// giveTurn gives out a phase's next offers.
func (c *claimer) giveTurn(when phase) {
	offers := c.offers[when]
	for turn := offers[0].turn; len(offers) > 0 && offers[0].turn == turn; offers = offers[1:] {
		c.give(offers[0].path, offers[0].claimed)
	}
	if c.offers[when] = offers; len(offers) == 0 {
		c.offers[when] = nil
	}
}

func (c *claimer) give(p pathID, object claimed) {
	if !c.taken.has(object.object) {
		c.taken.add(object.object)
		c.queue.add(p, object)
	}
}

// drain scans a path's objects until it has none pending.
func (c *claimer) drain(p pathID) {
	for {
		batch := c.queue.take(p, c.batch[:0])
		for i, object := range batch {
			c.objects[i] = object.object
		}
		c.touched += c.Touch(c.objects[:len(batch)])
		for _, object := range batch {
			c.scan(p, object)
		}
		if len(batch) > 0 {
			c.progress.advance(len(batch))
			continue
		}
		if len(c.tails) == 0 {
			break
		}
		t := c.tails[len(c.tails)-1]
		c.tails = c.tails[:len(c.tails)-1]
		c.followTail(p, t)
	}
	c.paths[p].queued = false
	c.paths[p].passes++
}

func (c *claimer) scan(p pathID, object claimed) {
	o, head := object.object, object.head&^flags
	var r graph.Record
	c.ReadRecord(o, &r)
	c.owner[o] = p
	if object.head&entered != 0 {
		into := &c.paths[p]
		if into.named {
			head = c.log.add(head, p)
		}
		into.entries, into.example = into.entries+1, head
		if object.head&folded == 0 {
			into.outermost.entries++
		}
	}
	if c.counted[r.Class] {
		c.count(pathClass{p, r.Class}, r.Size)
		c.log.weigh(head, r.Size/8)
		if outermost := &c.paths[p].outermost; object.head&folded == 0 {
			outermost.objects, outermost.bytes = outermost.objects+1, outermost.bytes+r.Size
		}
	}
	head |= object.head & folded
	plan := &c.plans[r.Class]
	if (plan.isMirror || plan.isLoader) && c.paths[p].phase < ofSoft {
		c.wake(o)
	}
	var rest []graph.Object
	c.edgeList, rest = c.edges(o, &r, c.edgeList[:0])
	for _, e := range c.edgeList {
		if !c.taken.has(e.target) {
			c.follow(p, head, e)
		}
	}
	if len(rest) > 0 {
		c.followTail(p, tail{rest, plan.tail, head})
	}
}

func (c *claimer) followTail(p pathID, t tail) {
	if len(t.rest) > tailPiece {
		c.tails = append(c.tails, tail{t.rest[tailPiece:], t.step, t.head})
		t.rest = t.rest[:tailPiece]
	}
	for _, target := range t.rest {
		if !c.taken.has(target) {
			c.follow(p, t.head, edge{target, t.step})
		}
	}
}

// follow claims the target of an edge from path p, or offers it for a later phase.
func (c *claimer) follow(p pathID, head headID, e edge) {
	switch e.step {
	case noStep:
		c.give(p, claimed{e.target, head})
		return
	case finalStep:
		c.offer(c.root(c.id(stepName{kind: Finalizers}), ofFinalizers), claimed{e.target, entered})
		return
	case weakStep:
		c.offer(c.root(c.id(stepName{kind: Weak}), ofWeak), claimed{e.target, entered})
		return
	}
	for int(e.step) >= len(c.lastMove) {
		c.lastMove = append(c.lastMove, cachedMove{})
	}
	m := &c.lastMove[e.step]
	if m.from != p {
		*m = cachedMove{p, c.extend(p, e.step)}
	}
	if m.climb > 0 {
		head = c.log.climb(head&^flags, m.climb) | folded
	}
	if !m.stays {
		head |= entered
	}
	if e.step == softStep || c.paths[m.to].phase > c.paths[p].phase {
		c.offer(m.to, claimed{e.target, head})
	} else {
		c.give(m.to, claimed{e.target, head})
	}
}

func (c *claimer) offer(p pathID, object claimed) {
	when := c.paths[p].phase
	c.offers[when] = append(c.offers[when], offer{claimed: object, path: p})
}

func (c *claimer) count(key pathClass, bytes uint64) {
	index := c.lastCell[key.class]
	if c.cells[index].pathClass != key {
		if index = c.cellOf[key]; index == 0 {
			index = uint32(len(c.cells))
			c.cells, c.cellOf[key] = append(c.cells, cell{pathClass: key}), index
		}
		c.lastCell[key.class] = index
	}
	c.cells[index].Objects++
	c.cells[index].Bytes += bytes
}

func (o *owners) unreachable() (w Weight) {
	for object, p := range o.owner {
		if p == noPath && object != 0 {
			if r := o.Record(graph.Object(object)); o.counted[r.Class] {
				w.add(Weight{Objects: 1, Bytes: r.Size})
			}
		}
	}
	return w
}
