package ownership

import (
	binaryheap "container/heap"

	"github.com/heaptap/heaptap/graph"
)

// claimed is an object that a path has claimed, and not scanned yet.
type claimed struct {
	object graph.Object
	head   headID // with flags
}

// blockID numbers the blocks from 1. A pointer in its place would have Go's collector scan every path.
type blockID uint32

const blocksPerSlab = 256

// block is a piece of a path's pending objects. Blocks are reused, so they take what the widest level of the heap needs.
type block struct {
	next    blockID
	count   int32
	objects [14]claimed
}

// queue has the paths with pending objects: by phase, then the shortest, and then by name, so that
// ties break alike in every graph.
type queue struct {
	tree  *pathTree
	order []queuedPath
	slabs []*[blocksPerSlab]block
	free  blockID
}

func (q *queue) block(id blockID) *block { return &q.slabs[(id-1)/blocksPerSlab][(id-1)%blocksPerSlab] }

// queuedPath has a copy of what orders a path, which spares a cache miss for each comparison.
type queuedPath struct {
	hash uint64
	id   pathID
	rank uint16 // its phase, and then its length
}

func (q *queue) Len() int      { return len(q.order) }
func (q *queue) Swap(i, j int) { q.order[i], q.order[j] = q.order[j], q.order[i] }

func (q *queue) Less(i, j int) bool {
	a, b := &q.order[i], &q.order[j]
	return a.rank < b.rank || a.rank == b.rank && a.hash < b.hash
}

// Push and Pop only complete the interface: add and next avoid boxing a path.
func (q *queue) Push(any) {}
func (q *queue) Pop() any { return nil }

func (q *queue) add(id pathID, c claimed) {
	p := &q.tree.paths[id]
	if p.pending == 0 || q.block(p.pending).isFull() {
		q.grow(id)
	}
	b := q.block(p.pending)
	b.objects[b.count] = c
	b.count++
}

func (b *block) isFull() bool { return int(b.count) == len(b.objects) }

func (q *queue) grow(id pathID) {
	if q.free == 0 {
		slab := new([blocksPerSlab]block)
		for i := range slab {
			slab[i].next, q.free = q.free, blockID(len(q.slabs)*blocksPerSlab+i+1)
		}
		q.slabs = append(q.slabs, slab)
	}
	p, b := &q.tree.paths[id], q.block(q.free)
	p.pending, q.free, b.next, b.count = q.free, b.next, p.pending, 0
	if !p.queued {
		p.queued = true
		q.order = append(q.order, queuedPath{p.hash, id, uint16(p.phase)<<8 | uint16(p.length)})
		binaryheap.Fix(q, len(q.order)-1)
	}
}

// next removes the first path. It stays marked as queued, for the caller to clear once it has drained it.
func (q *queue) next() pathID {
	id, last := q.order[0].id, len(q.order)-1
	q.order[0], q.order = q.order[last], q.order[:last]
	if last > 0 {
		binaryheap.Fix(q, 0)
	}
	return id
}

// take moves some of a path's pending objects into a batch.
func (q *queue) take(id pathID, batch []claimed) []claimed {
	p := &q.tree.paths[id]
	for p.pending != 0 && len(batch)+int(q.block(p.pending).count) <= cap(batch) {
		b := q.block(p.pending)
		batch = append(batch, b.objects[:b.count]...)
		p.pending, b.next, q.free = b.next, q.free, p.pending
	}
	return batch
}
