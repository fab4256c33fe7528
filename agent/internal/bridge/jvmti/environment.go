package jvmti

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Capability is a bit of jvmtiCapabilities.
type Capability uint

// The capabilities in use.
const (
	CanTagObjects                              Capability = 0
	CanGetSourceFileName                       Capability = 11
	CanGetLineNumbers                          Capability = 12
	CanGenerateMonitorEvents                   Capability = 28
	CanRetransformClasses                      Capability = 37
	CanGenerateResourceExhaustionHeapEvents    Capability = 39
	CanGenerateResourceExhaustionThreadsEvents Capability = 40
	CanGenerateSampledObjectAllocEvents        Capability = 43
)

// Event is a jvmtiEvent.
type Event uintptr

// The events in use.
const (
	VMInit                  Event = 50
	VMDeath                 Event = 51
	ThreadStart             Event = 52
	ClassFileLoadHook       Event = 54
	DataDumpRequest         Event = 71
	MonitorContendedEnter   Event = 75
	MonitorContendedEntered Event = 76
	ResourceExhausted       Event = 80
	SampledObjectAlloc      Event = 86

	firstEvent, lastEvent = VMInit, SampledObjectAlloc
)

func capabilitySet(capabilities []Capability) unsafe.Pointer {
	set := new([2]uint64)
	for _, c := range capabilities {
		set[c/64] |= 1 << (c % 64)
	}
	return unsafe.Pointer(set)
}

// AddCapabilities adds all of them or none.
func (t *Thread) AddCapabilities(capabilities ...Capability) error {
	return t.JVMTI(Function{"AddCapabilities", 142}, uintptr(capabilitySet(capabilities)))
}

// Listen sends an event, from every thread, to a C function.
func (t *Thread) Listen(event Event, callback uintptr) error {
	t.env.mu.Lock()
	defer t.env.mu.Unlock()
	callbacks := &t.env.callbacks
	// HotSpot clears the whole table before it copies the new one, and events in between are lost.
	if callbacks[event-firstEvent] != callback {
		callbacks[event-firstEvent] = callback
		// A JVM that knows fewer events copies only as many.
		err := t.JVMTI(Function{"SetEventCallbacks", 122}, uintptr(unsafe.Pointer(callbacks)), unsafe.Sizeof(*callbacks))
		if err != nil {
			callbacks[event-firstEvent] = 0
			return err
		}
	}
	return t.setEventMode(event, 1)
}

// Ignore turns an event off. A callback that has begun may still be running.
func (t *Thread) Ignore(event Event) error { return t.setEventMode(event, 0) }

func (t *Thread) setEventMode(event Event, mode uintptr) error {
	return t.JVMTI(Function{"SetEventNotificationMode", 2}, mode, uintptr(event), 0)
}

// SetHeapSamplingInterval sets the mean number of bytes between two SampledObjectAlloc events.
func (t *Thread) SetHeapSamplingInterval(bytes uint64) error {
	return t.JVMTI(Function{"SetHeapSamplingInterval", 156}, uintptr(bytes))
}

// DisposeEnvironment ends the thread's environment, with its tags and events.
func (t *Thread) DisposeEnvironment() error { return t.JVMTI(Function{"DisposeEnvironment", 127}) }

// GetSystemProperty returns a property that the JVM or its command line set, such as "java.vm.version".
func (t *Thread) GetSystemProperty(name string) (string, error) {
	var value *byte
	if err := t.JVMTI(Function{"GetSystemProperty", 131}, uintptr(cString(name)), uintptr(unsafe.Pointer(&value))); err != nil {
		return "", err
	}
	return t.TakeString(value)
}

// Deallocate frees memory that a JVMTI function returned.
func (t *Thread) Deallocate(memory unsafe.Pointer) error {
	return t.JVMTI(Function{"Deallocate", 47}, uintptr(memory))
}

// TakeString copies and frees a string that a JVMTI function returned. It stays in modified UTF-8.
func (t *Thread) TakeString(text *byte) (string, error) {
	return unix.BytePtrToString(text), t.Deallocate(unsafe.Pointer(text))
}

// List calls a JVMTI function that gives a count and an array for one subject, such as a class.
func List[T any](t *Thread, f Function, subject uintptr) ([]T, error) {
	var count int32
	var first *T
	if err := t.JVMTI(f, subject, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&first))); err != nil {
		return nil, err
	}
	return takeSlice(t, first, count)
}

// listAll is List for a function that has no subject.
func (t *Thread) listAll(f Function) ([]Object, error) {
	var count int32
	var first *Object
	if err := t.JVMTI(f, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&first))); err != nil {
		return nil, err
	}
	return takeSlice(t, first, count)
}

func takeSlice[T any](t *Thread, first *T, count int32) ([]T, error) {
	return slices.Clone(unsafe.Slice(first, count)), t.Deallocate(unsafe.Pointer(first))
}

// OffersVersion reports whether the JVM has the JVMTI of a JDK, from 9 on, or a later one.
func (t *Thread) OffersVersion(jdk int) bool {
	var version int32
	err := t.JVMTI(Function{"GetVersionNumber", 88}, uintptr(unsafe.Pointer(&version)))
	return err == nil && int(version>>16&0xFFF) >= jdk
}
