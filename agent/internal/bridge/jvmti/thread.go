// Package jvmti calls JNI and JVMTI from Go, without cgo and without the JDK's headers.
//
// Both interfaces are tables of functions whose positions their specifications fix. A Thread
// looks a function up, has a JVM thread call it, and checks the result.
package jvmti

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// Caller runs C functions on one thread that belongs to the JVM.
type Caller interface {
	// Call returns once the function has. It fails if the thread is no longer there.
	Call(function uintptr, arguments [6]uintptr) (uintptr, error)
}

// Object is a local reference, which dies with its frame or when its Thread is given back,
// unless it came from NewGlobalRef.
type Object = uintptr

// Method is a jmethodID.
type Method = uintptr

// Field is a jfieldID.
type Field = uintptr

// Function is an entry of a function table.
type Function struct {
	Name string
	// Index counts from 0 in JNI and from 1 in JVMTI, as their specifications do.
	Index int
}

// table is what a JavaVM, a JNIEnv and a jvmtiEnv point to.
type table = *[256]uintptr

// Env is a JVMTI environment: it has its own capabilities, callbacks and tags.
type Env struct {
	functions *table

	mu        sync.Mutex
	callbacks [lastEvent - firstEvent + 1]uintptr
}

// Pointer returns the jvmtiEnv, for C code.
func (e *Env) Pointer() unsafe.Pointer { return unsafe.Pointer(e.functions) }

// Thread makes calls on one JVM thread, in one JVMTI environment.
type Thread struct {
	caller  Caller
	vm, jni *table
	env     *Env
}

// NewThread wraps a thread, given its JavaVM and JNIEnv. The latter is nil in Agent_OnLoad.
func NewThread(caller Caller, vm, jni unsafe.Pointer) *Thread {
	return &Thread{caller: caller, vm: (*table)(vm), jni: (*table)(jni)}
}

// Env returns the environment of the thread's JVMTI calls.
func (t *Thread) Env() *Env { return t.env }

// In returns the same thread in another environment.
func (t *Thread) In(env *Env) *Thread {
	other := *t
	other.env = env
	return &other
}

// NewEnv makes a JVMTI environment. From then on JVMTI follows virtual threads.
func (t *Thread) NewEnv() (*Env, error) {
	const version12 = 0x30010200
	functions, err := t.getEnv(version12)
	// From JDK 9 an agent can be attached while the JVM still starts. Until the live phase, it is refused.
	for deadline := time.Now().Add(startupTime); errors.Is(err, errDetached) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		functions, err = t.getEnv(version12)
	}
	if err != nil {
		return nil, fmt.Errorf("this JVM does not offer JVMTI: %w", err)
	}
	mountEventsOff.Store(false)
	return &Env{functions: functions}, nil
}

// FindJNI asks for the thread's JNIEnv, which Agent_OnAttach is not given.
func (t *Thread) FindJNI() (err error) {
	const version18 = 0x10008
	t.jni, err = t.getEnv(version18)
	return err
}

// getEnvError is a JNI status.
type getEnvError int32

const (
	errDetached getEnvError = -2
	startupTime             = 30 * time.Second
)

func (e getEnvError) Error() string { return fmt.Sprintf("GetEnv returned %d", int32(e)) }

func (t *Thread) getEnv(version uintptr) (env *table, err error) {
	status, err := t.invoke(t.vm, 6, uintptr(unsafe.Pointer(&env)), version)
	if err == nil && int32(status) != 0 {
		err = getEnvError(status)
	}
	return env, err
}

// Call calls any C function that takes up to six integers or pointers. Write a pointer to Go
// memory as uintptr(unsafe.Pointer(p)) in the call itself, here and in JNI and JVMTI: that keeps
// it alive and in place.
//
//go:uintptrescapes
func (t *Thread) Call(function uintptr, arguments ...uintptr) (uintptr, error) {
	var registers [6]uintptr
	if copy(registers[:], arguments) < len(arguments) {
		return 0, errors.New("a call into the JVM takes at most six arguments")
	}
	return t.caller.Call(function, registers)
}

//go:uintptrescapes
func (t *Thread) invoke(env *table, index int, arguments ...uintptr) (uintptr, error) {
	if env == nil {
		return 0, errors.New("the JVM does not offer this call yet")
	}
	return t.Call((*env)[index], slices.Concat([]uintptr{uintptr(unsafe.Pointer(env))}, arguments)...)
}

// JVMTI calls a JVMTI function, and returns its error code as an Error.
//
//go:uintptrescapes
func (t *Thread) JVMTI(f Function, arguments ...uintptr) error {
	code, err := t.invoke(t.env.functions, f.Index-1, arguments...)
	if err == nil && Error(code) != 0 {
		err = Error(code)
	}
	if err != nil {
		return fmt.Errorf("JVMTI %s: %w", f.Name, err)
	}
	return nil
}

// ErrException means that a JNI call threw. The exception has been cleared.
var ErrException = errors.New("it threw an exception")

// JNI calls a JNI function, and turns an exception into ErrException.
//
//go:uintptrescapes
func (t *Thread) JNI(f Function, arguments ...uintptr) (uintptr, error) {
	result, err := t.invoke(t.jni, f.Index, arguments...)
	if err == nil {
		err = t.takeException()
	}
	if err != nil {
		return 0, fmt.Errorf("JNI %s: %w", f.Name, err)
	}
	return result, nil
}

func (t *Thread) takeException() error {
	pending, err := t.invoke(t.jni, Function{"ExceptionCheck", 228}.Index)
	if err != nil || uint8(pending) == 0 {
		return err
	}
	_, err = t.invoke(t.jni, Function{"ExceptionClear", 17}.Index)
	return errors.Join(ErrException, err)
}

// Error is a jvmtiError.
type Error uint32

// The errors that callers tell apart, or that users may meet.
const (
	ErrClassNotPrepared Error = 22
	ErrNotAvailable     Error = 98
	ErrOutOfMemory      Error = 110
	ErrWrongPhase       Error = 112
)

func (e Error) Error() string {
	switch e {
	case ErrNotAvailable:
		return "not available in this JVM"
	case ErrOutOfMemory:
		return "out of native memory"
	case ErrWrongPhase:
		return "the JVM is starting or exiting"
	default:
		return fmt.Sprintf("error %d", uint32(e))
	}
}

func cString(text string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(text + "\x00")) }
