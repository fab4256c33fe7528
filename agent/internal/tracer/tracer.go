// Package tracer captures the object graph of the JVM that it is in.
//
// At a safepoint the VM thread marks every reachable object in a bitmap of the tracer's own, and then
// encodes the objects in address order. It does so in the pause, or forks and leaves it to the child.
// That code is runtime-free Go. It hands its output through a ring in memory to a goroutine, which
// compresses and writes it.
package tracer

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// ErrUnsupported is part of the error for a JVM that cannot be traced at all.
var ErrUnsupported = errors.New("the agent cannot trace this JVM")

// Tracer is the one tracer of the process. At rest it has no memory, thread or patch.
type Tracer struct {
	safepoint, outOfMemory *hook.FeaturePlan
	outOfMemoryErr         error
	reported               mem.Address
	pthreads               pthreads
	turn                   chan struct{} // full during a capture
}

var opened struct {
	sync.Mutex
	tracer *Tracer
}

// Open returns the tracer of a JVM that has started. The first call that succeeds reads libjvm's
// symbols, which takes some tens of milliseconds. debugFile may be empty.
func Open(debugFile string) (*Tracer, error) {
	opened.Lock()
	defer opened.Unlock()
	if opened.tracer == nil {
		tracer, err := open(debugFile)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnsupported, err)
		}
		opened.tracer = tracer
	}
	return opened.tracer, nil
}

func open(debugFile string) (*Tracer, error) {
	lib, err := hotspot.OpenLibJVM(debugFile)
	if err != nil {
		return nil, err
	}
	defer lib.Close()
	tr := &Tracer{turn: make(chan struct{}, 1)}
	if tr.safepoint, err = hook.Safepoint.Plan(lib.VM); err != nil {
		return nil, err
	}
	tr.outOfMemory, tr.outOfMemoryErr = hook.OutOfMemory.Plan(lib.VM)
	tr.reported = reportedFlag(lib.VM)
	found, layout, err := locate(lib.VM)
	if err != nil {
		return nil, err
	}
	create, hasCreate := hotspot.Exports{}.Lookup("pthread_create")
	join, hasJoin := hotspot.Exports{}.Lookup("pthread_join")
	if !hasCreate || !hasJoin {
		return nil, errors.New("its C library has no threads")
	}
	tr.pthreads = pthreads{mem.Address(create.Address), mem.Address(join.Address)}
	// A layout that the hook engine has set must stay: it is this one, with additions that its passes need.
	if !oop.InUse() {
		oop.Use(layout)
	}
	jvm = found
	jvm.keySpacing = mem.Address(oop.KeySpacing())
	return tr, checkLayout()
}

// checkLayout reads java.lang.Object's class, and goes to its mirror and back. A collection may be
// moving that mirror, so only a failure that lasts counts.
func checkLayout() error {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		good := false
		withoutFault(func() {
			klass := jvm.objectKlass
			if klass.Name() != "java/lang/Object" || jvm.references.colored { // only a JVM thread may decode ZGC's references
				good = klass.Name() == "java/lang/Object"
				return
			}
			mirror := oop.Object(klass.MirrorSlot().Word())
			described, _ := mirror.Statics()
			good = mirror.Klass().Name() == "java/lang/Class" && described == klass
		})
		if good {
			return nil
		}
	}
	return errors.New("its objects are not laid out as expected")
}
