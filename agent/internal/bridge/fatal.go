package bridge

// #include "borrowed.h"
import "C"

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// outliveFatalErrors keeps a fatal error of the Go runtime, which nothing can recover, from
// aborting the JVM. The runtime stops every goroutine and prints their stacks before it aborts, to
// stderr and to its crash output. That output is a pipe with room for only the first few frames,
// so the dying thread stays in its write for good. The JVM's threads need nothing from Go.
func outliveFatalErrors() error {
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
