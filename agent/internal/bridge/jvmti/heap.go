package jvmti

import "unsafe"

// get calls a JVMTI function that gives one value for one subject.
func get[T any](t *Thread, f Function, subject uintptr) (value T, err error) {
	err = t.JVMTI(f, subject, uintptr(unsafe.Pointer(&value)))
	return value, err
}

// GetObjectSize returns an object's shallow size in bytes.
func (t *Thread) GetObjectSize(object Object) (uint64, error) {
	return get[uint64](t, Function{"GetObjectSize", 154}, object)
}

// GetTag returns an object's tag, or 0.
func (t *Thread) GetTag(object Object) (int64, error) {
	return get[int64](t, Function{"GetTag", 106}, object)
}

// SetTag tags an object without keeping it alive.
func (t *Thread) SetTag(object Object, tag int64) error {
	return t.JVMTI(Function{"SetTag", 107}, object, uintptr(tag))
}

// ForceGarbageCollection collects the whole heap, and returns when that is done.
func (t *Thread) ForceGarbageCollection() error {
	return t.JVMTI(Function{"ForceGarbageCollection", 108})
}

// heapCallbacks is jvmtiHeapCallbacks.
type heapCallbacks struct {
	iteration, reference uintptr
	_                    [14]uintptr
}

// IterateThroughHeap stops the application and gives every object, dead ones too, to a
// jvmtiHeapIterationCallback.
func (t *Thread) IterateThroughHeap(callback uintptr, userData unsafe.Pointer) error {
	callbacks := &heapCallbacks{iteration: callback}
	return t.JVMTI(Function{"IterateThroughHeap", 116}, 0, 0, uintptr(unsafe.Pointer(callbacks)), uintptr(userData))
}

// FollowReferences stops the application and gives every reference that the roots lead to, to a
// jvmtiHeapReferenceCallback.
func (t *Thread) FollowReferences(callback uintptr, userData unsafe.Pointer) error {
	callbacks := &heapCallbacks{reference: callback}
	return t.JVMTI(Function{"FollowReferences", 115}, 0, 0, 0, uintptr(unsafe.Pointer(callbacks)), uintptr(userData))
}
