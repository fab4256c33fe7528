// Package bridge lets goroutines call the JVM, although no JVM thread enters Go and no Go thread
// attaches to the JVM. It borrows a JVM thread, which waits in C and makes the calls that a
// goroutine asks for.
package bridge

/*
#cgo CFLAGS: -std=gnu11
#include "borrowed.h"

void heaptap_on_vm_init(void *, void *, void *);
void heaptap_on_vm_death(void *, void *);
void heaptap_on_dump_request(void *);
void heaptap_on_exhausted(void *, void *, int, const void *, const char *);
extern int heaptap_exhausted_timeout_ms;
*/
import "C"

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
)

// Event is why the JVM called the agent.
type Event int

// The events: the two entry points of an agent, then those of JVMTI.
const (
	Load              Event = C.HEAPTAP_LOAD
	VMInit            Event = C.HEAPTAP_INIT
	Attach            Event = C.HEAPTAP_ATTACH
	VMDeath           Event = C.HEAPTAP_DEATH
	ResourceExhausted Event = C.HEAPTAP_EXHAUSTED
	DataDumpRequest   Event = C.HEAPTAP_DUMP_REQUEST
	ClassFileLoad     Event = C.HEAPTAP_CLASS_FILE
)

// The C stubs to give to Thread.Listen.
var (
	OnVMInit            = uintptr(C.heaptap_on_vm_init)
	OnVMDeath           = uintptr(C.heaptap_on_vm_death)
	OnDataDumpRequest   = uintptr(C.heaptap_on_dump_request)
	OnResourceExhausted = uintptr(C.heaptap_on_exhausted)
)

// SetExhaustedTimeout sets how long a thread that has run out of memory waits for the agent.
func SetExhaustedTimeout(timeout time.Duration) {
	atomic.StoreInt32((*int32)(&C.heaptap_exhausted_timeout_ms), int32(timeout.Milliseconds()))
}

var errThreadLeft = errors.New("the JVM's thread stopped waiting for the agent")

// ErrExiting means that VMDeath has come.
var ErrExiting = errors.New("the JVM is exiting")

// ErrNoThread means that WithThread did not run its function.
var ErrNoThread = errors.New("could not attach a thread to the JVM: it is out of memory or threads, or is exiting")

// exiting is set at VMDeath, after which no thread may attach.
var exiting atomic.Bool

// Exiting reports whether VMDeath has come.
func Exiting() bool { return exiting.Load() }

// Borrowed is a JVM thread that waits in C and makes calls for Go. It is a jvmti.Caller.
type Borrowed struct {
	Event Event
	Text  string // the options, the description of an exhausted resource, or a class's name
	jni   unsafe.Pointer

	mu sync.Mutex
	c  *C.heaptap_borrowed // nil once released
}

func newBorrowed(c *C.heaptap_borrowed) *Borrowed {
	return &Borrowed{Event: Event(c.event), Text: C.GoString(c.text), jni: c.jni, c: c}
}

// NextEvent waits for an event, and returns its thread, which the caller must release.
func NextEvent() *Borrowed {
	var c *C.heaptap_borrowed
	Await(func() bool {
		c = C.heaptap_take_event()
		return c != nil
	})
	b := newBorrowed(c)
	if b.Event == VMDeath {
		exiting.Store(true)
	}
	return b
}

// Call has the thread call a C function. It fails once the thread has been released or has timed out.
func (b *Borrowed) Call(function uintptr, arguments [6]uintptr) (uintptr, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.c == nil {
		return 0, errThreadLeft
	}
	if !C.heaptap_start_call(b.c, C.uintptr_t(function), (*C.uintptr_t)(unsafe.Pointer(&arguments))) {
		return 0, errThreadLeft
	}
	awaitDone(b.c)
	return uintptr(b.c.result), nil
}

func awaitDone(c *C.heaptap_borrowed) {
	Await(func() bool { return bool(C.heaptap_is_done(c)) })
}

// Stay has the thread wait for calls for this long from now, even past its usual timeout.
func (b *Borrowed) Stay(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.c != nil {
		C.heaptap_stay(b.c, C.int(d.Milliseconds()))
	}
}

// Release lets the thread go. Only the first call counts.
func (b *Borrowed) Release(succeeded bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.c == nil {
		return
	}
	status := C.int(-1)
	if succeeded {
		status = 0
	}
	C.heaptap_release(b.c, status)
	b.c = nil
}

// sharedEnv is the JVMTI environment of the life-cycle events. It lasts as long as the process.
var sharedEnv struct {
	sync.Mutex
	env *jvmti.Env
}

// Thread returns the JNI and JVMTI of the borrowed thread, in the shared environment.
func (b *Borrowed) Thread() (*jvmti.Thread, error) {
	t := jvmti.NewThread(b, C.heaptap_vm, b.jni)
	if b.Event == Attach {
		if err := t.FindJNI(); err != nil {
			return nil, err
		}
	}
	sharedEnv.Lock()
	defer sharedEnv.Unlock()
	if sharedEnv.env == nil {
		env, err := t.NewEnv()
		if err != nil {
			return nil, err
		}
		sharedEnv.env = env
	}
	return t.In(sharedEnv.env), nil
}

var mustNotAllocate atomic.Pointer[func() bool]

// RefuseThreadsWhile has WithThread fail, without trying, whenever a condition holds.
func RefuseThreadsWhile(condition func() bool) { mustNotAllocate.Store(&condition) }

// WithThread attaches a daemon thread to the JVM for as long as use runs. That allocates a
// java.lang.Thread, so it fails when the heap is full.
func WithThread(use func(*jvmti.Thread) error) error {
	if Exiting() {
		return ErrExiting
	}
	if condition := mustNotAllocate.Load(); condition != nil && (*condition)() {
		return ErrNoThread
	}
	c := C.heaptap_borrow()
	if c == nil {
		return ErrNoThread
	}
	awaitDone(c)
	b := newBorrowed(c)
	defer b.Release(true)
	if b.jni == nil {
		return ErrNoThread
	}
	t, err := b.Thread()
	if err != nil {
		return err
	}
	return use(t)
}
