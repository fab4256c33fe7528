package process

import (
	"errors"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// heapLong is a long in the Java heap that can be read without a JVM thread, which would allocate
// and wait for safepoints. Its object lives as long as the JVM does, and so does the handle.
type heapLong struct {
	handle jvmti.Object // a global reference to the object, or to the class of a static field
	field  jvmti.Field
	static bool
	offset mem.Address // of the long in that object
	object mem.Address // where the object last was while no pause was under way
}

// findAtomicLong finds the value of the AtomicLong in a static field.
func findAtomicLong(t *jvmti.Thread, vm *vmvars.VM, class jvmti.Object, name string) (*heapLong, error) {
	holder, err := t.GetStaticFieldID(class, name, "Ljava/util/concurrent/atomic/AtomicLong;")
	if err != nil {
		return nil, err
	}
	object, err := t.GetStaticObjectField(class, holder)
	if err != nil {
		return nil, err
	}
	atomicLong, err := t.GetObjectClass(object)
	if err != nil {
		return nil, err
	}
	value, err := t.GetFieldID(atomicLong, "value", "J")
	if err != nil {
		return nil, err
	}
	const tagBits = 2 // of an instance field's ID, below its offset; see jfieldIDWorkaround.hpp
	return newHeapLong(t, vm, object, heapLong{field: value, offset: mem.Address(value >> tagBits)})
}

func findStaticLong(t *jvmti.Thread, vm *vmvars.VM, class jvmti.Object, name string) (*heapLong, error) {
	field, err := t.GetStaticFieldID(class, name, "J")
	if err != nil {
		return nil, err
	}
	const offsetInJNIid = 2 * mem.WordSize // a static field's ID points to its holder, the next ID and its offset
	return newHeapLong(t, vm, class, heapLong{field: field, static: true, offset: vm.Query().Int(mem.Address(field) + offsetInJNIid)})
}

func newHeapLong(t *jvmti.Thread, vm *vmvars.VM, object jvmti.Object, l heapLong) (_ *heapLong, err error) {
	const maxOffset = 512
	if l.offset == 0 || l.offset%8 != 0 || l.offset > maxOffset {
		return nil, errors.New("this JVM's field IDs have an unknown form")
	}
	if l.handle, err = t.NewGlobalRef(object); err != nil {
		return nil, err
	}
	l.readMemory(vm, new(uint64))
	return &l, nil
}

func (l *heapLong) readJNI(t *jvmti.Thread, into *uint64) error {
	get := t.GetLongField
	if l.static {
		get = t.GetStaticLongField
	}
	value, err := get(l.handle, l.field)
	if err == nil {
		*into = uint64(value)
	}
	return err
}

// readMemory waits a little if the object has moved in a pause that is not over, as when a snapshot has just arrived.
func (l *heapLong) readMemory(vm *vmvars.VM, into *uint64) {
	const attempts, rest = 10, 300 * time.Microsecond
	for range attempts {
		if value, ok := l.tryMemory(vm.Query()); ok {
			*into = value
			return
		}
		time.Sleep(rest)
	}
}

// tryMemory relies on the order of a compaction: the handle changes before the object moves.
// So an unchanged handle is right, and a changed one is right once the pause is over.
func (l *heapLong) tryMemory(q *vmvars.Query) (value uint64, ok bool) {
	const handleTag = 3
	slot := mem.Address(l.handle) &^ handleTag
	object := q.Word(slot)
	if object != l.object {
		heap := q.Word(q.Field("Universe::_collectedHeap"))
		if q.Uint(heap+q.Field("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"), 1) != 0 {
			return 0, false
		}
	}
	value = q.Uint(object+l.offset, 8)
	if q.Word(slot) != object || q.Err() != nil {
		return 0, false
	}
	l.object = object
	return value, true
}
