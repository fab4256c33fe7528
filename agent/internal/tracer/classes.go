package tracer

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

const (
	maxClasses     = 1<<20 - 1
	classTableSize = 1 << 21
	maxSlots       = 1 << 16 // reference fields of one class
	maxAllSlots    = 1 << 23 // and of all classes
)

// kind says how an object's references are found.
type kind uint8

const (
	instance kind = iota
	valueArray
	objectArray
	reference // an instance whose last slot is Reference.referent

	// The rest are special: HotSpot knows some of their references, and only the VM thread may ask it.
	mirror
	loader
	stackChunk
	unloaded // from the class archive, of a class that nothing has loaded; the JVM's histogram omits it

	firstSpecial = mirror
)

// class is an entry of the class table.
type class struct {
	key       atomic.Uintptr // an oop.Key, written last
	slots     mem.Address    // the offsets of the reference fields, each in four bytes
	slotCount uint32
	id        uint32
	shape     oop.Shape
	kind      kind
}

//go:nosplit
func (c *class) slot(i uint32) oop.Offset {
	return oop.Offset(*mem.Index[uint32](c.slots, mem.Address(i)))
}

// classTable numbers the classes in the order in which any worker first meets them.
type classTable struct {
	entries, byID, slots mem.Address
	slotsUsed            mem.Address
	count                atomic.Uint32
	lock                 mem.Lock
	full                 class // stands for every class past a limit
}

// atHome returns the class with a key if it is in the first place to look, and otherwise nil.
//
//go:nosplit
func (t *classTable) atHome(key oop.Key) *class {
	c := mem.Index[class](t.entries, mem.Address(key)>>(jvm.keySpacing&63)%classTableSize)
	if c.key.Load() != uintptr(key) {
		return nil
	}
	return c
}

// of returns an object's class.
//
//go:nosplit
func (t *classTable) of(object mem.Address) *class { return t.find(oop.Object(object).Key()) }

// find returns the class with a key, which it adds if need be.
//
//go:nosplit
func (t *classTable) find(key oop.Key) *class {
	if c := t.search(key); c.key.Load() != 0 {
		return c
	}
	return addClassIndirect(t, key)
}

// search returns the entry that has the key, or the free one that should.
//
//go:nosplit
func (t *classTable) search(key oop.Key) *class {
	for i := mem.Address(key) >> (jvm.keySpacing & 63); ; i++ {
		c := mem.Index[class](t.entries, i%classTableSize)
		if found := c.key.Load(); found == uintptr(key) || found == 0 {
			return c
		}
	}
}

// withID returns class id, which is from 1 to count.
//
//go:nosplit
func (t *classTable) withID(id uint32) *class {
	return mem.At[class](*mem.Index[mem.Address](t.byID, mem.Address(id)))
}

// idOf returns a class's number, or 0 for no class.
//
//go:nosplit
func (t *classTable) idOf(klass oop.Klass) uint32 {
	if klass == 0 {
		return 0
	}
	return t.find(klass.Key()).id
}

var addClassIndirect = runtimefree.Indirect((*classTable).add)

//go:nosplit
func (t *classTable) add(key oop.Key) *class {
	t.lock.Acquire()
	c := t.search(key)
	if c.key.Load() == 0 {
		c.id, c.slots, c.slotCount = t.count.Load()+1, t.slots+4*t.slotsUsed, 0
		if c.id <= maxClasses && t.slotsUsed+maxSlots <= maxAllSlots && c.read(key.Klass()) {
			t.slotsUsed += mem.Address(c.slotCount)
			*mem.Index[mem.Address](t.byID, mem.Address(c.id)) = mem.Of(c)
			c.key.Store(uintptr(key))
			t.count.Store(c.id)
		} else {
			current().stop(tooManyClasses)
			c = &t.full
		}
	}
	t.lock.Release()
	return c
}

// read fills in the class, and reports whether its reference fields fit.
//
//go:nosplit
func (c *class) read(klass oop.Klass) bool {
	c.shape, c.kind = klass.Shape(), kindOf(klass)
	if c.shape.IsArray() {
		return true
	}
	spans := klass.Spans()
	for i := range spans.Count {
		span := spans.At(i)
		for j := range span.Count {
			c.addSlot(span.At(j))
		}
	}
	if c.kind == reference {
		c.addReferenceSlots(klass)
	}
	return c.slotCount < maxSlots
}

//go:nosplit
func (c *class) addSlot(offset oop.Offset) {
	if c.slotCount < maxSlots {
		*mem.Index[uint32](c.slots, mem.Address(c.slotCount)) = uint32(offset)
		c.slotCount++
	}
}

//go:nosplit
func (c *class) hasSlot(offset oop.Offset) bool {
	for slot := range c.slotCount {
		if c.slot(slot) == offset {
			return true
		}
	}
	return false
}

// addReferenceSlots adds the fields of java.lang.ref.Reference that HotSpot leaves out of its maps.
//
//go:nosplit
func (c *class) addReferenceSlots(klass oop.Klass) {
	var referent oop.Offset
	fields := ancestor(klass, referenceClass).Fields()
	for fields.Next() {
		switch {
		case fields.Static || !fields.IsReference() || c.hasSlot(fields.Offset):
		case mem.Equal(fields.Name(), "referent"):
			referent = fields.Offset
		default:
			c.addSlot(fields.Offset)
		}
	}
	if referent == 0 {
		c.kind = instance
		return
	}
	c.addSlot(referent)
}

const referenceClass = "java/lang/ref/Reference"

//go:nosplit
func kindOf(klass oop.Klass) kind {
	switch shape := klass.Shape(); {
	case !klass.IsLoaded():
		return unloaded
	case shape.IsObjectArray():
		return objectArray
	case shape.IsArray():
		return valueArray
	case mem.Equal(klass.Name(), "java/lang/Class"):
		return mirror
	case mem.Equal(klass.Name(), "jdk/internal/vm/StackChunk"):
		return stackChunk
	case ancestor(klass, "java/lang/ClassLoader") != 0:
		return loader
	case ancestor(klass, referenceClass) != 0:
		return reference
	}
	return instance
}

// ancestor returns the class itself or the superclass that has a name, or 0.
//
//go:nosplit
func ancestor(klass oop.Klass, name string) oop.Klass {
	for klass != 0 && !mem.Equal(klass.Name(), name) {
		klass = klass.Super()
	}
	return klass
}
