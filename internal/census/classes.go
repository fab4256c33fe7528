package census

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// MaxClasses is the most classes that a snapshot can have. A larger one is dropped.
const (
	indexBits  = 20
	MaxClasses = 1 << indexBits
)

// class is what the census knows of one class. It is kept from pass to pass for as long as each
// pass shows the class to be alive. A concurrent pass confirms it at first sight.
type class struct {
	klass oop.Klass // 0 while the record is free
	shape oop.Shape
	index uint32 // in a free record, that of the next free one, plus one

	hasStatics bool // this pass saw its mirror hold a reference
	isHolder   bool // an edge starts at one of its fields
	named      bool // the decoder has its name
	hasFields  bool // and its fields

	// lastCount is its instances in the last pass, up to 2^32; 0 if it is new.
	lastCount uint32
	// carried is instances that a thread's counter had no room for.
	carried atomic.Uint64
	// certain is the instances that were read for certain, and covered how many the others that were
	// read stand for.
	certain, covered atomic.Uint64

	learned   atomic.Uint32 // 1 once traits is filled in
	confirmed atomic.Uint32 // the last value of current.cycles at which klass was this class
	traits
	identity uint64
}

const (
	classSize  = 128 // at least the size of a class
	headerSize = 32  // of an asm.ClassTable
	entrySize  = 16  // of an asm.ClassEntry
	firstBits  = 12
)

// classTable gives each class an index. Threads read it freely, and add to it under the lock.
type classTable struct {
	table   atomic.Uintptr // an asm.ClassTable
	records mem.Address
	limit   uint32 // every index is below this
	count   uint32
	vacant  uint32 // the first free record, plus one
	lock    mem.Lock
	// outgrown holds the smaller tables, which a thread may be reading until the pass ends.
	outgrown      [2 * indexBits]mem.Address
	outgrownCount uint
	// displacement is how far from their homes so many additions have landed, in all.
	displacement, additions uintptr
}

var classes classTable

//go:nosplit
func (t *classTable) at(index uint32) *class {
	return mem.At[class](t.records + mem.Address(index)*classSize)
}

//go:nosplit
func (t *classTable) current() mem.Address { return mem.Address(t.table.Load()) }

//go:nosplit
func (t *classTable) open() bool {
	if t.records == 0 {
		if t.records = mem.Map(MaxClasses * classSize); t.records == 0 {
			return false
		}
	}
	table := t.current()
	if table == 0 {
		table = newTable(firstBits, true)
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
	header := asm.ClassTable{Factor: asm.HashFactor, Shift: 64 - bits, Mask: 1<<(bits&63) - 1}
	if spacing := uintptr(oop.KeySpacing()); ordered && spacing <= header.Shift {
		header.Factor = 1 << ((header.Shift - spacing) & 63)
	}
	table := mem.Map(headerSize + entrySize<<(bits&63))
	if table != 0 {
		*mem.At[asm.ClassTable](table) = header
	}
	return table
}

//go:nosplit
func freeTable(table mem.Address) {
	if table != 0 {
		mem.Unmap(table, headerSize+entrySize*mem.Address(mem.At[asm.ClassTable](table).Mask+1))
	}
}

//go:nosplit
func entryAt(table mem.Address, i uintptr) *asm.ClassEntry {
	return mem.Index[asm.ClassEntry](table+headerSize, mem.Address(i&mem.At[asm.ClassTable](table).Mask))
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

// indexOf returns the index of a class, and false if the pass has failed.
//
//go:nosplit
func (t *classTable) indexOf(key oop.Key) (uint32, bool) {
	table := t.current()
	if table == 0 {
		return 0, false
	}
	if entry, _, found := find(table, key); found && t.at(entry.Index).confirmed.Load() == current.cycles {
		return entry.Index, true
	}
	return addClassIndirect(key)
}

// shapeForAssembly returns the class's asm.ClassEntry.Shape.
//
//go:nosplit
func (c *class) shapeForAssembly() int32 {
	const fixed, alwaysInGo = 0, 1
	switch {
	case c.shape.IsArray():
		return int32(c.shape)
	case c.shape.FixedSize() == 0, current.refs == snapshot.RefsExact && c.klass.Spans().Count > 0:
		return alwaysInGo
	}
	return fixed
}

var addClassIndirect = addClass

// addClass makes a record for a class, or confirms the one that an earlier pass left.
//
//go:nosplit
func addClass(key oop.Key) (index uint32, ok bool) {
	t := &classes
	t.lock.Acquire()
	if ok = t.count < byKey && (!t.isCrowded() || t.grow()); ok {
		entry, place, found := find(t.current(), key)
		if !found {
			t.displacement += place - mem.At[asm.ClassTable](t.current()).Home(uintptr(key))
			t.additions++
			entry.Index = t.newRecord()
		}
		index = entry.Index
		c, klass := t.at(index), key.Klass()
		if identity := klass.Identity(); !found || c.confirmed.Load() != current.cycles && c.identity != identity {
			c.start(klass, index, identity)
			entry.Shape = c.shapeForAssembly()
		}
		c.confirmed.Store(current.cycles)
		entry.Key.Store(uintptr(key))
	} else {
		current.failed.Store(true)
	}
	t.lock.Release()
	return index, ok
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
	c.hasStatics, c.isHolder, c.named, c.hasFields = false, false, false, false
	c.lastCount = 0
	c.learned.Store(0)
}

// isCrowded reports whether the table is half full, or ordered and too narrow for that to work.
//
//go:nosplit
func (t *classTable) isCrowded() bool {
	const slack = 16
	header := mem.At[asm.ClassTable](t.current())
	return uintptr(t.count) >= header.Mask/2 || header.Factor != asm.HashFactor && t.displacement > t.additions/8+slack
}

// grow replaces the table by a wider one. It gives up on order when that would take too much memory.
//
//go:nosplit
func (t *classTable) grow() bool {
	const entriesPerClass, anyway = 8, 1 << 14
	old := t.current()
	header := *mem.At[asm.ClassTable](old)
	width := 64 - header.Shift + 1
	ordered := header.Factor != asm.HashFactor && header.Mask < max(entriesPerClass*uintptr(t.count), anyway)
	if !ordered {
		width = uintptr(max(bits.Len32(t.count)+2, firstBits))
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
			to.Index, to.Shape = from.Index, from.Shape
			to.Key.Store(from.Key.Load())
		}
	}
	t.outgrown[t.outgrownCount%uint(len(t.outgrown))] = old
	t.outgrownCount++
	t.use(table)
	return true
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
			hole.Index, hole.Shape = entry.Index, entry.Shape
			hole.Key.Store(entry.Key.Load())
			hole, holePlace = entry, place
		}
	}
	hole.Key.Store(0)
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

//go:nosplit
func (t *classTable) free() {
	table := t.current()
	t.use(0)
	freeTable(table)
	t.freeOutgrown()
	mem.Unmap(t.records, MaxClasses*classSize)
	t.records, t.limit, t.count, t.vacant, t.displacement, t.additions = 0, 0, 0, 0, 0, 0
}
