// Package heapspace works out how full the heap really is. Live bytes over the maximum heap would
// say too little: each collector keeps some of the heap empty, and a large array wastes the rest of
// its region.
package heapspace

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// Gauge measures one JVM's heap.
type Gauge struct {
	vm        *vmvars.VM
	collector collector
	maxHeap   uint64
	latest    atomic.Pointer[Reading]
}

// Reading is the state of the heap after one collection.
type Reading struct {
	snapshot.HeapSpace
	Collection     snapshot.Collection
	Objects, Bytes uint64 // that are alive; Objects is 0 if they were not counted
	LargestArray   uint64
}

// Reaches reports whether the heap is at least so many percent full. 0 is a limit that is off.
func (r *Reading) Reaches(percent int) bool {
	return percent > 0 && r.Fullness()*100 >= float64(percent)
}

// IsFull reports whether what is alive explains an OutOfMemoryError, as opposed to one huge request.
// A collection that grows needs room for an array of up to twice the size of its present one.
func (r *Reading) IsFull() bool { return r.Capacity > 0 && r.Taken+2*r.LargestArray >= r.Capacity/4*3 }

// NewGauge returns a gauge for a JVM that has its heap. With a nil vm it goes by the maximum heap.
func NewGauge(vm *vmvars.VM, header snapshot.Header) *Gauge {
	g := &Gauge{vm: vm, maxHeap: header.MaxHeap}
	if vm != nil {
		g.collector = collectors[header.Collector]
	}
	if g.collector.packing != nil {
		q := vm.Query()
		if p := g.collector.packing(q, header); q.Err() == nil {
			collectorPacking = p
		}
	}
	return g
}

// Measure sets s.Heap, from the snapshot's classes and its pass's arrays.
func (g *Gauge) Measure(s *snapshot.Snapshot, arrays Arrays) {
	r := &Reading{Collection: s.Collection, LargestArray: arrays.Largest}
	for _, row := range s.Classes {
		r.Objects, r.Bytes = r.Objects+row.Objects, r.Bytes+row.Bytes
	}
	r.Taken = r.Bytes + arrays.Waste
	if g.maxHeap > 0 {
		r.Taken = max(r.Bytes, min(r.Taken, g.maxHeap))
		r.Capacity = max(g.capacity(), r.Taken) // a reserve may give way at the very end
	}
	s.Heap = r.HeapSpace
	g.latest.Store(r)
}

// Observe takes a collection that gave no snapshot. After one of the whole heap, the bytes in use
// are the best measure there is.
func (g *Gauge) Observe(c snapshot.Collection) {
	if c.Kind == snapshot.Young {
		return
	}
	r := g.ReadingOf(c)
	if before := g.Latest(); before != nil {
		if c.Began().Before(before.Collection.Time) {
			return // a concurrent cycle, which that full collection cut short
		}
		r.LargestArray = before.LargestArray
	}
	g.latest.Store(r)
}

// ReadingOf returns a reading that knows only the bytes in use after a collection.
func (g *Gauge) ReadingOf(c snapshot.Collection) *Reading {
	return &Reading{HeapSpace: snapshot.HeapSpace{Taken: c.UsedAfter, Capacity: g.capacity()}, Collection: c, Bytes: c.UsedAfter}
}

// Latest returns the newest reading, or nil.
func (g *Gauge) Latest() *Reading { return g.latest.Load() }

// capacity returns the most that live objects can take, or 0 if that is unknown.
func (g *Gauge) capacity() uint64 {
	if g.collector.reserve == nil {
		return g.maxHeap
	}
	q := g.vm.Query()
	// A collection may be resizing the spaces as they are read.
	if reserve := g.collector.reserve(q, g.maxHeap); q.Err() == nil && reserve < g.maxHeap {
		return g.maxHeap - reserve
	}
	return g.maxHeap
}
