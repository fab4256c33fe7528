package tracer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// The states of the VM thread, as to the first OutOfMemoryError.
const (
	unwatched = iota
	watched
	held
)

// exhaustion is what the VM thread and the goroutine that watches for it share.
var exhaustion struct {
	state    atomic.Uint32
	patience atomic.Int64
	message  atomic.Uintptr
	ownFlag  atomic.Bool // OnOutOfMemoryError is only ours, so there is no command to run
	mailbox  mailbox
}

// OutOfMemory is the JVM, stopped at its first OutOfMemoryError. The thrower's locals are intact, and no
// JNI or JVMTI call can be made. The user's OnOutOfMemoryError command, and any exit or crash, come afterwards.
type OutOfMemory struct {
	Message string // HotSpot's, such as "Java heap space" or "Metaspace"
	tracer  *Tracer
}

// WatchOutOfMemory runs handle on a goroutine at the JVM's first OutOfMemoryError, which HotSpot reports
// once in its life. The JVM stays stopped until handle returns or calls Resume, or patience runs out.
// stop restores what was changed. Only one watch may be in place.
func (tr *Tracer) WatchOutOfMemory(patience time.Duration, handle func(*OutOfMemory)) (stop func() error, err error) {
	if tr.outOfMemoryErr != nil {
		return nil, tr.outOfMemoryErr
	}
	if tr.reported != 0 && tr.reported.U32() != 0 {
		return nil, errors.New("HotSpot has reported its first OutOfMemoryError already")
	}
	e := &exhaustion
	e.patience.Store(int64(patience))
	e.ownFlag.Store(tr.outOfMemory.SetsFlag())
	if !e.state.CompareAndSwap(unwatched, watched) {
		return nil, errors.New("OutOfMemoryError is being watched already")
	}
	if err := tr.outOfMemory.Apply(onOutOfMemory); err != nil {
		e.state.Store(unwatched)
		return nil, err
	}
	waited := make(chan struct{})
	guard.Go(func() {
		bridge.Await(func() bool { return e.state.Load() != watched })
		isHeld := e.state.Load() == held
		close(waited)
		if isHeld {
			o := &OutOfMemory{tracer: tr}
			defer o.Resume()
			o.Message, _ = mem.Reader{ReaderAt: mem.Self{}}.CString(mem.Address(e.message.Load()))
			handle(o)
		}
	})
	return func() error {
		err := tr.outOfMemory.Restore()
		e.state.CompareAndSwap(watched, unwatched)
		bridge.Wake()
		<-waited
		return err
	}, nil
}

// Resume lets the JVM go on.
func (o *OutOfMemory) Resume() { exhaustion.state.CompareAndSwap(held, unwatched) }

// Capture traces in the pause that the JVM is in. It waits for no other capture.
func (o *OutOfMemory) Capture(ctx context.Context, request Request) (Result, error) {
	request.Way = InPause
	return o.tracer.capture(ctx, request, false, func(t *tracing) error {
		return exhaustion.mailbox.deliver(t, func() error {
			for exhaustion.mailbox.waiting.Load() != 0 && exhaustion.state.Load() == held {
				time.Sleep(time.Millisecond)
			}
			return nil
		})
	})
}

//go:nosplit
func onOutOfMemory(frame *asm.Frame) {
	e := &exhaustion
	message := (mem.Address(frame.Args[0]) + jvm.messagePath[0]).Word()
	if jvm.messagePath[1] != 0 {
		message = (message + jvm.messagePath[1]).Word()
	}
	e.message.Store(uintptr(message))
	if e.ownFlag.Load() {
		frame.Return(0) // this overwrites Args[0]
	}
	if !e.state.CompareAndSwap(watched, held) {
		return
	}
	mem.Call(bridge.WakeFunction, 0, 0, 0)
	for deadline := mem.Monotonic.Now() + e.patience.Load(); e.state.Load() == held && mem.Monotonic.Now() < deadline; idle() {
		e.mailbox.serve()
	}
	e.state.CompareAndSwap(held, unwatched)
}

// reportedFlag finds the int that HotSpot sets at its first OutOfMemoryError, or returns 0.
func reportedFlag(vm *vmvars.VM) mem.Address {
	return vm.Query().Symbol("report_java_out_of_memory(char const*)::out_of_memory_reported")
}
