package bridge

// #include "borrowed.h"
import "C"

import (
	"os"
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/log"
)

// OutliveFatalErrors keeps a fatal error of the Go runtime, which nothing can recover, from
// aborting the JVM. The runtime stops every goroutine and prints their stacks before it aborts, to
// stderr and to its crash output. That output is a pipe with room for only the first few frames,
// so the dying thread stays in its write for good. The JVM's threads need nothing from Go.
//
// Call it at the first event and not before, so that a program outside a JVM, such as a test, dies as usual.
var OutliveFatalErrors = sync.OnceFunc(func() {
	if err := blockCrashOutput(); err != nil {
		log.Printf("a fatal error in the agent would end the JVM: %v; raise the limit on open files", err)
	}
})

func blockCrashOutput() error {
	const room = 2048
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	output := os.NewFile(uintptr(ends[1]), "crash output")
	defer output.Close()
	capacity, err := unix.FcntlInt(output.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	if err == nil {
		_, err = output.Write(make([]byte, capacity-room))
	}
	if err != nil {
		_ = unix.Close(ends[0])
		return err
	}
	C.heaptap_watch_crash_output(C.int(ends[0]), C.int(capacity-room))
	debug.SetTraceback("system") // every goroutine's stack, which is always more than fits
	return debug.SetCrashOutput(output, debug.CrashOptions{})
}
