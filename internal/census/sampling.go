package census

import (
	"math"
	"math/bits"

	"github.com/heaptap/heaptap/asm"
)

// Reading an instance costs a hundred times what counting it does. So each class gets a quota: a
// class within it is rare and is read whole, and of any other about that many instances are read,
// at random. The quota is as high as a budget in proportion to the heap allows.

const (
	// maxStride is the most instances of a class, or elements of an array, that one stands for.
	maxStride = 4096
	// alwaysRare is the number of instances up to which a class is read whole, whatever the budget.
	alwaysRare = 8
	// maxQuotaBits is log2 of the highest quota.
	maxQuotaBits = 10
	// The budget is one object in so many, and at least minBudget.
	budgetShare, minBudget = 256, 1 << 13
)

// weight is how many instances one stands for: 0 if it is not in the sample.
type weight struct {
	count float64
	flag  detail // isSampled, unless it is read for certain
}

var certain = weight{count: 1}

// quotaPlan sets the next pass's quota from this pass's counts.
type quotaPlan struct {
	bits    uint32 // log2 of the quota
	planned bool
	objects uint64
	// The classes that have references, and their instances, by the bit length of their count.
	classes, instances [maxQuotaBits + 2]uint64
}

var quota quotaPlan

//go:nosplit
func (q *quotaPlan) reset() {
	q.planned = false
	q.clear()
}

//go:nosplit
func (q *quotaPlan) clear() {
	q.objects = 0
	for i := range q.classes {
		q.classes[i], q.instances[i] = 0, 0
	}
}

// note takes a class's count, and readies the class for the next pass.
//
//go:nosplit
func (q *quotaPlan) note(c *class, objects uint64) {
	c.lastCount = uint32(min(objects, math.MaxUint32))
	q.objects += objects
	if c.certain.Load() != 0 || c.covered.Load() != 0 {
		c.certain.Store(0)
		c.covered.Store(0)
	}
	if objects > alwaysRare && c.learned.Load() != 0 && c.hasReferences {
		size := min(uint(bits.Len64(objects-1)), maxQuotaBits+1) % uint(len(q.classes))
		q.classes[size]++
		q.instances[size] += objects
	}
}

//go:nosplit
func (q *quotaPlan) settle() {
	budget := max(q.objects/budgetShare, minBudget)
	for q.bits = maxQuotaBits; q.bits > 0; q.bits-- {
		var cost uint64
		for size := range q.classes {
			cost += min(q.instances[size], q.classes[size]<<q.bits)
		}
		if cost <= budget {
			break
		}
	}
	q.planned = true
	q.clear()
}

// current returns log2 of the quota. A first pass goes by the classes that it has met so far.
//
//go:nosplit
func (q *quotaPlan) current() uint32 {
	const firstBudgetBits = 15
	if q.planned {
		return q.bits
	}
	return uint32(min(max(firstBudgetBits-bits.Len32(classes.count), 0), maxQuotaBits))
}

// choose gives a counted object its weight. Unless every instance is wanted in Go, it also tells
// the trampoline which one is next.
//
//go:nosplit
func (w *worker) choose(c *class, counter *asm.Counter, size uint64, wantsAll bool) weight {
	const threadLocals, firstPassReads = 4096, 1 << 15
	n, quotaBits := counter.Objects-1, quota.current()&31
	rare := max(uint32(1)<<quotaBits, alwaysRare)
	// A first pass cannot know which classes will prove rare, so it stops assuming that they all will.
	thrifty := !quota.planned && w.reads > firstPassReads
	switch {
	case c.role == threadLocalEntry:
		rare = threadLocals
	case thrifty:
		rare = 1
	}
	// A rare class has room to grow, so that it is not read whole only every other time.
	if c.lastCount <= rare && n < 2*rare && c.certain.Load() < uint64(rare+c.lastCount) {
		c.certain.Add(1)
		w.reads++
		return certain
	}
	if size >= asm.BigArray && c.shape.IsArray() {
		if !wantsAll && counter.Limit < math.MaxUint32 {
			counter.Limit++ // it takes no other instance's turn
		}
		c.certain.Add(1)
		return certain
	}
	if n < counter.Limit {
		return weight{}
	}
	// A class that has outgrown its last count is sampled ever more thinly.
	stride := uint64(min(max(c.lastCount, n)>>quotaBits+1, maxStride))
	if thrifty {
		stride = maxStride
	}
	gap := uint64(0)
	switch {
	case wantsAll:
		gap = w.below(stride)
	case counter.Limit == 0: // no instance has been picked yet
		gap = w.below(stride)
		counter.Limit = uint32(min(uint64(n)+gap, math.MaxUint32))
	}
	if gap != 0 {
		return weight{}
	}
	if !wantsAll {
		counter.Limit = uint32(min(uint64(n)+1+w.below(2*stride-1), math.MaxUint32))
	}
	c.covered.Add(stride)
	return weight{float64(int64(stride)), isSampled}
}
