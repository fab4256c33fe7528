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
	// The budget is one object in so many, and at least minBudget.
	budgetShare, minBudget = 256, 1 << 12
	// firstBudgetBits is log2 of the budget of a first pass, which has no counts to go by.
	firstBudgetBits = 15
)

// level is a quota: 2^level sixteenths of an instance. With very many classes it is less than one.
type level uint32

const (
	oneInstance level = 4
	maxLevel          = oneInstance + 10
	// jdkDiscount lowers the quota of the JDK's classes, whose fields no programmer can fix.
	jdkDiscount level = 2
)

// of returns the level that applies to a class.
//
//go:nosplit
func (l level) of(isJDK bool) level {
	if isJDK {
		return l - min(l, jdkDiscount)
	}
	return l
}

// reads returns the quota of so many classes.
//
//go:nosplit
func (l level) reads(classes uint64) uint64 { return classes << (l & 63) >> oneInstance }

//go:nosplit
func (l level) stride(instances uint64) uint32 {
	return uint32(min(instances<<oneInstance>>(l&63)+1, maxStride))
}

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
	// hasUnreadElements is set once an array was too long to be read whole.
	hasUnreadElements bool
}

// quotaPlan sets the next pass's quota from this pass's counts.
type quotaPlan struct {
	level   level
	planned bool
	objects uint64
	// firstReads is the instances that all the threads have read for certain in a first pass.
	firstReads atomic.Uint32
	// The classes that have references, the JDK's second, by the bit length of their count.
	groups [2][maxLevel - oneInstance + 2]struct{ classes, instances uint64 }
}

var quota quotaPlan

//go:nosplit
func (q *quotaPlan) reset() {
	q.planned = false
	q.firstReads.Store(0)
	q.clear()
}

//go:nosplit
func (q *quotaPlan) clear() {
	q.objects = 0
	for i := range q.groups {
		for size := range q.groups[i] {
			q.groups[i][size].classes, q.groups[i][size].instances = 0, 0
		}
	}
}

// note takes a class's count, and readies the class for the next pass.
//
//go:nosplit
func (q *quotaPlan) note(c *class, objects uint64) {
	q.objects += objects
	c.sampling = sampling{lastCount: uint32(min(objects, math.MaxUint32))}
	if objects <= alwaysRare || c.learned.Load() == 0 || !c.hasReferences {
		return
	}
	if l := q.level.of(c.isJDK); q.planned && c.lastCount > c.rareCount(l) {
		c.stride.Store(l.stride(objects))
	}
	groups := &q.groups[0]
	if c.isJDK {
		groups = &q.groups[1]
	}
	group := &groups[min(uint(bits.Len64(objects-1)), uint(len(groups)-1))%uint(len(groups))]
	group.classes++
	group.instances += objects
}

// chooseLevel takes the highest level that the budget allows, once every class has been noted.
//
//go:nosplit
func (q *quotaPlan) chooseLevel() {
	budget := max(q.objects/budgetShare, minBudget)
	for q.level = maxLevel; q.level > 0; q.level-- {
		var cost uint64
		for i := range q.groups {
			for size := range q.groups[i] {
				group := &q.groups[i][size]
				cost += min(group.instances, q.level.of(i == 1).reads(group.classes))
			}
		}
		if cost <= budget {
			break
		}
	}
	q.planned = true
	q.clear()
}

// current returns the level of the pass under way. A first pass goes by the classes that it has met so far.
//
//go:nosplit
func (q *quotaPlan) current() level {
	if q.planned {
		return q.level
	}
	return min(level(max(firstBudgetBits+int(oneInstance)-bits.Len32(classes.count), 0)), maxLevel)
}

// rareCount is the most instances with which a class is read whole.
//
//go:nosplit
func (c *class) rareCount(l level) uint32 {
	const threadLocals = 4096
	if c.role == threadLocalEntry {
		return threadLocals
	}
	return uint32(max(l.reads(1), alwaysRare))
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

// threshold is the share of the class's instances, out of 2^32, that Go need not see.
//
//go:nosplit
func (c *class) threshold() uint32 {
	switch {
	case c.shape.FixedSize() == 0 && !c.shape.IsArray() && (!c.isMirror || current.refs != snapshot.RefsOff):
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

// isPassedOver reports whether the class's stride leaves an object out of the sample.
//
//go:nosplit
func (c *class) isPassedOver(o oop.Object) bool {
	return uint64(^asm.Draw(uintptr(o)))*uint64(c.stride.Load()) > math.MaxUint32
}

// noteRead adds to the shared count in batches, so that threads seldom write its cache line.
//
//go:nosplit
func (w *worker) noteRead() {
	const batch = 256
	if w.reads++; w.reads%batch == 0 && !quota.planned {
		quota.firstReads.Add(batch)
	}
}

// choose gives a counted object its weight.
//
//go:nosplit
func (w *worker) choose(o oop.Object, c *class, size uint64) weight {
	if size >= asm.BigArray && c.shape.IsArray() {
		c.certain.Add(1)
		return certain
	}
	if c.isPassedOver(o) {
		return weight{}
	}
	stride, l := c.stride.Load(), quota.current().of(c.isJDK)
	// A first pass cannot know which classes will prove rare, so it stops assuming that they all will.
	isOverBudget := !quota.planned && quota.firstReads.Load() >= 1<<firstBudgetBits
	if stride == 0 {
		rare := c.rareCount(l)
		if isOverBudget && c.role != threadLocalEntry {
			rare = 1
		}
		// A rare class may exceed its quota by its last count, so that one that grows is still read whole.
		if c.lastCount <= rare && c.certain.Load() < rare+c.lastCount {
			c.certain.Add(1)
			w.noteRead()
			return certain
		}
	}
	// A class that has outgrown its last count is sampled ever more thinly.
	wider := l.stride(max(uint64(c.lastCount), uint64(c.certain.Load())+c.covered.Add(uint64(stride))))
	if isOverBudget {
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
