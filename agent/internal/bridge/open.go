package bridge

// #include "borrowed.h"
// static void finish_go_start(void) { heaptap_finish_go_start(); }
import "C"

import (
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/internal/mem"
)

// woken is closed, and replaced, each time that C code calls heaptap_wake_go.
var woken atomic.Pointer[chan struct{}]

// Open readies the bridge. Call it once, on the thread that runs Go's init functions. If it fails,
// it has told the user and every event fails. The caller must then do nothing more, not even log.
func Open() bool {
	err := open()
	if err != nil {
		C.heaptap_refuse_events(C.CString(err.Error() + "; raise ulimit -n, and restart the JVM"))
	}
	return err == nil
}

func open() error {
	// A program outside a JVM, such as a test, dies of a fatal error as usual.
	if C.heaptap_finish_go_start != nil {
		C.finish_go_start()
		if err := outliveFatalErrors(); err != nil {
			return fmt.Errorf("a fatal error in the agent would end the JVM: %w", err)
		}
	}
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return fmt.Errorf("making an eventfd: %w", err)
	}
	// This also opens Go's poller, which is fatal if it is left until descriptors have run out.
	wakes := os.NewFile(uintptr(fd), "eventfd")
	woken.Store(new(make(chan struct{})))
	C.heaptap_wake_through(C.int(fd))
	guard.Go(func() {
		var count [8]byte
		for {
			if _, err := wakes.Read(count[:]); err != nil {
				panic(err)
			}
			close(*woken.Swap(new(make(chan struct{}))))
		}
	})
	return nil
}

// WakeFunction is heaptap_wake_go, for runtime-free Go to call.
var WakeFunction = mem.Address(C.heaptap_wake_go)

// Await returns once ready does, which it asks again after each heaptap_wake_go. Unlike a wait in
// C, it takes none of the agent's few threads.
func Await(ready func() bool) {
	for wake := *woken.Load(); !ready(); wake = *woken.Load() {
		<-wake
	}
}

// Wake has each goroutine in Await ask again.
func Wake() { C.heaptap_wake_go() }
