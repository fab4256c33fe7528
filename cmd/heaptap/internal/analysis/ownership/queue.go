package ownership

import (
	"cmp"
	binaryheap "container/heap"

	"github.com/heaptap/heaptap/graph"
)

// claimed is an object that a path has claimed, and not scanned yet.
type claimed struct {
	object graph.Object
	head   headID // with flags
}

// block is a piece of a path's pending objects. Blocks are reused, so they take what the widest level of the heap needs.
type block struct {
	next    *block
	count   int
	objects [14]claimed
}

// queue has the paths with pending objects: by phase, then the shortest, and then by name, so that
// ties break alike in every graph.
type queue struct {
	tree  *pathTree
	order []pathID
	free  *block
}

func (q *queue) Len() int      { return len(q.order) }
func (q *queue) Swap(i, j int) { q.order[i], q.order[j] = q.order[j], q.order[i] }

func (q *queue) Less(i, j int) bool {
	a, b := &q.tree.paths[q.order[i]], &q.tree.paths[q.order[j]]
	return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.length, b.length), cmp.Compare(a.hash, b.hash)) < 0
}

// Push and Pop only complete the interface: add and next avoid boxing a path.
func (q *queue) Push(any) {}
func (q *queue) Pop() any { return nil }

func (q *queue) add(id pathID, c claimed) {
	p := &q.tree.paths[id]
	if p.pending == nil || p.pending.count == len(p.pending.objects) {
		q.grow(id)
	}
	p.pending.objects[p.pending.count] = c
	p.pending.count++
}

func (q *queue) grow(id pathID) {
	if q.free == nil {
		slab := make([]block, 256)
		for i := range slab {
			slab[i].next, q.free = q.free, &slab[i]
		}
	}
	p, b := &q.tree.paths[id], q.free
	q.free = b.next
	b.next, b.count, p.pending = p.pending, 0, b
	if !p.queued {
		p.queued = true
		q.order = append(q.order, id)
		binaryheap.Fix(q, len(q.order)-1)
	}
}

// next removes the first path. It stays marked as queued, for the caller to clear once it has drained it.
func (q *queue) next() pathID {
	id, last := q.order[0], len(q.order)-1
	q.order[0], q.order = q.order[last], q.order[:last]
	if last > 0 {
		binaryheap.Fix(q, 0)
	}
	return id
}

// take moves some of a path's pending objects into a batch.
func (q *queue) take(id pathID, batch []claimed) []claimed {
	p := &q.tree.paths[id]
	for p.pending != nil && len(batch)+p.pending.count <= cap(batch) {
		b := p.pending
		batch = append(batch, b.objects[:b.count]...)
		p.pending, b.next, q.free = b.next, q.free, b
	}
	return batch
}
