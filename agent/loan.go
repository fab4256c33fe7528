package agent

/*
#cgo CFLAGS: -std=gnu11
#include "loan.h"

void heaptap_on_vm_init(void *, void *, void *);
void heaptap_on_vm_death(void *, void *);
void heaptap_on_dump_request(void *);
void heaptap_on_exhausted(void *, void *, int, const void *, const char *);
*/
import "C"

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
)

// event is why a JVM thread lent itself.
type event int

const (
	eventLoad        event = C.HEAPTAP_LOAD
	eventInit        event = C.HEAPTAP_INIT
	eventAttach      event = C.HEAPTAP_ATTACH
	eventDeath       event = C.HEAPTAP_DEATH
	eventExhausted   event = C.HEAPTAP_EXHAUSTED
	eventDumpRequest event = C.HEAPTAP_DUMP_REQUEST
)

// The C stubs to give to Thread.Listen.
var (
	onVMInit      = uintptr(C.heaptap_on_vm_init)
	onVMDeath     = uintptr(C.heaptap_on_vm_death)
	onDumpRequest = uintptr(C.heaptap_on_dump_request)
	onExhausted   = uintptr(C.heaptap_on_exhausted)
)

var (
	errThreadLeft = errors.New("the JVM's thread stopped waiting for the agent")
	errExiting    = errors.New("the JVM is exiting")
)

// exiting is set at VMDeath, after which no thread may attach.
var exiting atomic.Bool

// loan is a JVM thread that waits in C and makes calls for Go. It is a jvmti.Caller.
type loan struct {
	event event
	text  string
	jni   unsafe.Pointer

	mu sync.Mutex
	c  *C.heaptap_loan // nil once released
}

func newLoan(c *C.heaptap_loan) *loan {
	return &loan{event: event(c.event), text: C.GoString(c.text), jni: c.jni, c: c}
}

// announce lets the JVM's thread, which waits for Go to start, go on to lend itself.
func announce() { C.heaptap_announce_go() }

// nextLoan waits for an event.
func nextLoan() *loan { return newLoan(C.heaptap_next_loan()) }

func (l *loan) Call(function uintptr, arguments [6]uintptr) (uintptr, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.c == nil {
		return 0, errThreadLeft
	}
	result := C.heaptap_call(l.c, C.uintptr_t(function), (*C.uintptr_t)(unsafe.Pointer(&arguments)))
	if !result.made {
		return 0, errThreadLeft
	}
	return uintptr(result.value), nil
}

// release lets the thread go. Only the first call counts.
func (l *loan) release(succeeded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.c == nil {
		return
	}
	status := C.int(-1)
	if succeeded {
		status = 0
	}
	C.heaptap_release(l.c, status)
	l.c = nil
}

// sharedEnv is the JVMTI environment of the life-cycle events. It lasts as long as the process.
var sharedEnv struct {
	sync.Mutex
	env *jvmti.Env
}

// thread returns the typed view of the loan, in the shared environment.
func (l *loan) thread() (*jvmti.Thread, error) {
	t := jvmti.NewThread(l, C.heaptap_vm, l.jni)
	if l.event == eventAttach {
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

// withThread attaches a daemon thread to the JVM for as long as use runs. That allocates a
// java.lang.Thread, so it fails when the heap is full.
func withThread(use func(*jvmti.Thread) error) error {
	if exiting.Load() {
		return errExiting
	}
	c := C.heaptap_borrow()
	if c == nil {
		return errors.New("could not attach a thread to the JVM: it is out of memory or threads, or is exiting")
	}
	l := newLoan(c)
	defer l.release(true)
	t, err := l.thread()
	if err != nil {
		return err
	}
	return use(t)
}
