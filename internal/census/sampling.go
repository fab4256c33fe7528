package census

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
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

// sampling is how a class is being sampled.
type sampling struct {
	// covered is how many instances the ones that were picked at random stand for.
	covered atomic.Uint64
	// certain is the instances that were read for certain.
	certain atomic.Uint32
	// stride is how many instances there are for each one picked, or 0 while the class is rare.
	stride atomic.Uint32
	// lastCount is its instances in the last pass, up to 2^32; 0 if it is new.
	lastCount uint32
	// unwatched is set once a thread has seen watchLimit instances.
	unwatched bool
}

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
	q.objects += objects
	c.sampling = sampling{lastCount: uint32(min(objects, math.MaxUint32))}
	if q.planned && c.lastCount > c.rareCount(q.bits) {
		c.stride.Store(strideFor(objects, q.bits))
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

// rareCount is the most instances with which a class is read whole.
//
//go:nosplit
func (c *class) rareCount(quotaBits uint32) uint32 {
	const threadLocals = 4096
	if c.role == threadLocalEntry {
		return threadLocals
	}
	return max(uint32(1)<<(quotaBits&31), alwaysRare)
}

//go:nosplit
func strideFor(instances uint64, quotaBits uint32) uint32 {
	return uint32(min(instances>>(quotaBits&31)+1, maxStride))
}

// unpicked is the share of instances, out of 2^32, that a stride leaves out.
//
//go:nosplit
func unpicked(stride uint32) uint32 {
	if stride == 0 {
		return 0
	}
	return math.MaxUint32 - math.MaxUint32/stride
}

// kept is the share of the class's instances that Go need not see.
//
//go:nosplit
func (c *class) kept() uint32 {
	switch {
	case c.shape.FixedSize() == 0 && !c.shape.IsArray():
		return 0
	case current.refs == snapshot.RefsOff:
		return math.MaxUint32
	case c.learned.Load() == 0, c.hasReferences && (current.refs == snapshot.RefsExact || c.isWatched()):
		return 0
	case !c.hasReferences:
		return math.MaxUint32
	}
	return unpicked(c.stride.Load())
}

// isPassedOver reports whether an object has no chance left of being in the sample.
//
//go:nosplit
func (c *class) isPassedOver(o oop.Object) bool {
	return uint64(^asm.Draw(uintptr(o)))*uint64(c.stride.Load()) > math.MaxUint32
}

// choose gives a counted object its weight.
//
//go:nosplit
func (w *worker) choose(o oop.Object, c *class, size uint64) weight {
	const firstPassReads = 1 << 15
	if size >= asm.BigArray && c.shape.IsArray() {
		c.certain.Add(1)
		return certain
	}
	if c.isPassedOver(o) {
		return weight{}
	}
	stride, quotaBits := c.stride.Load(), quota.current()
	// A first pass cannot know which classes will prove rare, so it stops assuming that they all will.
	thrifty := !quota.planned && w.reads > firstPassReads
	if stride == 0 {
		rare := c.rareCount(quotaBits)
		if thrifty && c.role != threadLocalEntry {
			rare = 1
		}
		// A rare class has room to grow, so that it is not read whole only every other time.
		if c.lastCount <= rare && c.certain.Load() < rare+c.lastCount {
			c.certain.Add(1)
			w.reads++
			return certain
		}
	}
	// A class that has outgrown its last count is sampled ever more thinly.
	wider := strideFor(max(uint64(c.lastCount), uint64(c.certain.Load())+c.covered.Add(uint64(stride))), quotaBits)
	if thrifty {
		wider = maxStride
	}
	if wider > stride {
		c.stride.Store(wider)
	}
	if stride == 0 {
		if stride = wider; c.isPassedOver(o) {
			return weight{}
		}
		c.covered.Add(uint64(stride))
	}
	return weight{float64(int64(stride)), isSampled}
}
