package census

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// MaxClasses is the most classes that a snapshot can have. A larger one is dropped.
const MaxClasses = 1 << asm.IndexBits

// class is what the census knows of one class. It is kept from pass to pass for as long as each
// pass shows the class to be alive. A concurrent pass confirms it at first sight.
//
// It fills two cache lines. The first is all that a reference's target needs, and is seldom written.
type class struct {
	shape     oop.Shape
	index     uint32        // in a free record, that of the next free one, plus one
	confirmed atomic.Uint32 // the last value of current.cycles at which klass was this class
	learned   atomic.Uint32 // 1 once traits is filled in
	traits

	klass    oop.Klass // 0 while the record is free
	identity uint64
	sampling
	overflows atomic.Uint32 // how often a thread's counter has been full

	hasStatics bool // this pass saw its mirror hold a reference
	isHolder   bool // an edge starts at one of its instances' fields
	isMirror   bool
	told       knowledge
}

// smallestTableBits is log2 of the fewest entries in a table.
const smallestTableBits = 12

// Threads keep pointers to records, so those come in blocks that never move.
const recordsPerBlock = 1 << 9

// classTable gives each class an index. Threads read it freely, and add to it under the lock.
type classTable struct {
	table  atomic.Uintptr // an asm.ClassTable
	blocks [MaxClasses / recordsPerBlock]mem.Address
	limit  uint32 // every index is below this
	count  uint32
	vacant uint32 // the first free record, plus one
	lock   mem.Lock
	// outgrown holds the smaller tables, which a thread may be reading until the pass ends.
	outgrown      [2 * asm.IndexBits]mem.Address
	outgrownCount uint
	// displacement is how far from their homes so many additions have landed, in all.
	displacement, additions uintptr
	homes                   [oop.BatchSize]mem.Address // for prefetchEntries
}

var classes classTable

//go:nosplit
func (t *classTable) at(index uint32) *class {
	return mem.Index[class](t.blocks[index%MaxClasses/recordsPerBlock], mem.Address(index%recordsPerBlock))
}

//go:nosplit
func (t *classTable) current() mem.Address { return mem.Address(t.table.Load()) }

//go:nosplit
func (t *classTable) open() bool {
	table := t.current()
	if table == 0 {
		// A Klass is about as large as three entries of an ordered table are wide.
		const entriesPerClass = 3
		width := min(max(bits.Len32(entriesPerClass*loadedClasses.Load()), smallestTableBits), 64-asm.HomeShift)
		table = newTable(uintptr(width), true)
	}
	t.use(table)
	return table != 0
}

//go:nosplit
func (t *classTable) use(table mem.Address) {
	t.table.Store(uintptr(table))
	asm.Count.Table.Store(uintptr(table))
}

// newTable makes a table of 1<<bits entries. An ordered one lays the classes out as they lie in
// memory, so that while it is as wide as they are spread, no two have the same home. With thousands
// of classes, a lookup's mispredicted probing would otherwise cost more than all the rest.
//
//go:nosplit
func newTable(bits uintptr, ordered bool) mem.Address {
	// A hash is best in a product's top bits, so this factor brings those down to the home's.
	header := asm.ClassTable{Factor: asm.HashFactor>>((64-asm.HomeShift-bits)&63) | 1, Mask: 1<<(bits&63) - 1}
	if ordered {
		header.Factor = 1 << ((asm.HomeShift - min(oop.KeySpacing(), asm.HomeShift)) & 63)
	}
	table := pool.take(tableSize(&header))
	if table != 0 {
		*mem.At[asm.ClassTable](table) = header
	}
	return table
}

//go:nosplit
func isOrdered(header *asm.ClassTable) bool { return header.Factor&(header.Factor-1) == 0 }

//go:nosplit
func tableSize(header *asm.ClassTable) mem.Address {
	return mem.SizeOf[asm.ClassTable]() + mem.Address(header.Mask+1)*mem.SizeOf[asm.ClassEntry]()
}

//go:nosplit
func freeTable(table mem.Address) {
	if table != 0 {
		pool.giveBack(table, tableSize(mem.At[asm.ClassTable](table)))
	}
}

//go:nosplit
func entryAt(table mem.Address, i uintptr) *asm.ClassEntry {
	return mem.Index[asm.ClassEntry](table+mem.SizeOf[asm.ClassTable](), mem.Address(i&mem.At[asm.ClassTable](table).Mask))
}

// find returns the entry of a key, or the free one where it would go, and that entry's place.
//
//go:nosplit
func find(table mem.Address, key oop.Key) (entry *asm.ClassEntry, place uintptr, found bool) {
	for place = mem.At[asm.ClassTable](table).Home(uintptr(key)); ; place++ {
		entry = entryAt(table, place)
		if k := entry.Key.Load(); k == uintptr(key) || k == 0 {
			return entry, place, k != 0
		}
	}
}

// lookUp returns a class and its entry, or nil if the pass has failed.
//
//go:nosplit
func (t *classTable) lookUp(key oop.Key) (*asm.ClassEntry, *class) {
	table := t.current()
	if table == 0 {
		return nil, nil
	}
	if entry, _, found := find(table, key); found {
		if c := t.at(entry.Index()); c.confirmed.Load() == current.cycles {
			return entry, c
		}
	}
	return addClassIndirect(key)
}

var addClassIndirect = runtimefree.Indirect(addClass)

// addClass makes a record for a class, or confirms the one that an earlier pass left.
//
//go:nosplit
func addClass(key oop.Key) (*asm.ClassEntry, *class) {
	t, klass := &classes, key.Klass()
	identity := klass.Identity()
	t.lock.Acquire()
	if t.count >= byKey || t.isCrowded() && !t.grow() || !t.hasRoomForRecord() {
		t.lock.Release()
		current.failed.Store(true)
		return nil, nil
	}
	entry, place, found := find(t.current(), key)
	if !found {
		t.displacement += place - mem.At[asm.ClassTable](t.current()).Home(uintptr(key))
		t.additions++
		entry.Class = t.newRecord()
	}
	c := t.at(entry.Index())
	if !found || c.confirmed.Load() != current.cycles && c.identity != identity {
		c.start(klass, entry.Index(), identity)
		if entry.Class = c.index; c.shape.IsArray() {
			entry.Class += asm.ArrayShape(uint32(c.shape.HeaderSize()), c.shape.ElementShift())
		} else if c.isMirror {
			entry.Class += asm.MirrorShape
		}
	}
	c.confirmed.Store(current.cycles)
	entry.Key.Store(uintptr(key))
	t.lock.Release()
	return entry, c
}

// prepare sets a class's threshold for the start of a pass like the current one. A class that
// needs confirming, as all do in a concurrent pass, must reach Go first.
//
//go:nosplit
func (t *classTable) prepare(c *class) {
	var threshold uint32
	if !current.concurrent && c.confirmed.Load() == current.cycles {
		threshold = c.threshold()
	}
	if entry, _, _ := find(t.current(), c.klass.Key()); entry.Threshold.Load() != threshold {
		entry.Threshold.Store(threshold)
	}
}

//go:nosplit
func (t *classTable) prepareAll() {
	for i := range t.limit {
		if i%oop.BatchSize == 0 {
			t.prefetchEntries(i, min(i+oop.BatchSize, t.limit))
		}
		if c := t.at(i); c.klass != 0 {
			t.prepare(c)
		}
	}
}

// prefetchEntries starts to load the entries of the classes with the indices [from, to).
//
//go:nosplit
func (t *classTable) prefetchEntries(from, to uint32) {
	table := t.current()
	for i := from; i < to; i++ {
		t.homes[(i-from)%oop.BatchSize] = mem.Of(entryAt(table, mem.At[asm.ClassTable](table).Home(uintptr(t.at(i).klass.Key()))))
	}
	mem.Prefetch(mem.Of(&t.homes), mem.Address(to-from), 0, 0)
}

//go:nosplit
func (t *classTable) hasRoomForRecord() bool {
	block := &t.blocks[t.limit%MaxClasses/recordsPerBlock]
	if *block == 0 {
		*block = pool.take(recordsPerBlock * mem.SizeOf[class]())
	}
	return *block != 0
}

//go:nosplit
func (t *classTable) newRecord() uint32 {
	index := t.limit
	if t.vacant != 0 {
		index = t.vacant - 1
		t.vacant = t.at(index).index
	} else {
		t.limit++
	}
	t.count++
	return index
}

//go:nosplit
func (c *class) start(klass oop.Klass, index uint32, identity uint64) {
	c.klass, c.shape, c.index, c.identity = klass, klass.Shape(), index, identity
	c.hasStatics, c.isHolder, c.isMirror, c.told = false, false, klass.IsMirror(), 0
	c.sampling = sampling{}
	c.overflows.Store(0)
	c.learned.Store(0)
}

// isCrowded reports whether the table is half full, or ordered and too narrow for that to work.
//
//go:nosplit
func (t *classTable) isCrowded() bool {
	const slack = 16
	header := mem.At[asm.ClassTable](t.current())
	return uintptr(t.count) >= header.Mask/2 || isOrdered(header) && t.displacement > t.additions/8+slack
}

// grow replaces the table by a wider one. It gives up on order when that would take too much memory.
//
//go:nosplit
func (t *classTable) grow() bool {
	const entriesPerClass, alwaysAffordable = 8, 1 << 14
	old := t.current()
	header := mem.At[asm.ClassTable](old)
	width := uintptr(bits.Len64(uint64(header.Mask)) + 1)
	ordered := isOrdered(header) && width <= 64-asm.HomeShift && header.Mask < max(entriesPerClass*uintptr(t.count), alwaysAffordable)
	if !ordered {
		width = uintptr(max(bits.Len32(t.count)+2, smallestTableBits))
	}
	table := newTable(width, ordered)
	if table == 0 {
		return false
	}
	t.displacement, t.additions = 0, uintptr(t.count)
	for i := range header.Mask + 1 {
		if from := entryAt(old, i); from.Key.Load() != 0 {
			to, place, _ := find(table, oop.Key(from.Key.Load()))
			t.displacement += place - mem.At[asm.ClassTable](table).Home(from.Key.Load())
			copyEntry(to, from)
		}
	}
	t.outgrown[t.outgrownCount%uint(len(t.outgrown))] = old
	t.outgrownCount++
	t.use(table)
	return true
}

// copyEntry fills in an entry that no other thread can see.
//
//go:nosplit
func copyEntry(to, from *asm.ClassEntry) {
	*mem.At[[2]uint64](mem.Of(to)) = *mem.At[[2]uint64](mem.Of(from))
}

// remove forgets a class, without touching its Klass. No other thread may be using the table.
//
//go:nosplit
func (t *classTable) remove(c *class) {
	table := t.current()
	header := mem.At[asm.ClassTable](table)
	hole, holePlace, _ := find(table, c.klass.Key())
	// Later entries of the run move up, unless that would put them before their home.
	for place := holePlace + 1; entryAt(table, place).Key.Load() != 0; place++ {
		entry := entryAt(table, place)
		if (place-header.Home(entry.Key.Load()))&header.Mask >= place-holePlace {
			copyEntry(hole, entry)
			hole, holePlace = entry, place
		}
	}
	*hole = asm.ClassEntry{}
	c.klass, c.index, t.vacant = 0, t.vacant, c.index+1
	t.count--
}

//go:nosplit
func (t *classTable) freeOutgrown() {
	for i := range t.outgrown {
		freeTable(t.outgrown[i])
		t.outgrown[i] = 0
	}
	t.outgrownCount = 0
}

// clear forgets every class. A record is filled in anew when it is next used.
//
//go:nosplit
func (t *classTable) clear() {
	if table := t.current(); table != 0 {
		header := mem.SizeOf[asm.ClassTable]()
		zero(table+header, tableSize(mem.At[asm.ClassTable](table))-header)
	}
	t.freeOutgrown()
	t.limit, t.count, t.vacant, t.displacement, t.additions = 0, 0, 0, 0, 0
}

// free gives back the memory of a table that is clear.
func (t *classTable) free() {
	table := t.current()
	t.use(0)
	freeTable(table)
	for _, block := range t.blocks {
		pool.giveBack(block, recordsPerBlock*mem.SizeOf[class]())
	}
	clear(t.blocks[:])
}
