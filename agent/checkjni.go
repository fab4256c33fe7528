package agent

// #include "loan.h"
// static void route_faults(void) { heaptap_route_faults(); }
import "C"

import (
	"io"
	"os"
	"sync"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// routeFaults puts the agent's fault handler in front of the JVM's. Until then Go must not fault.
var routeFaults = sync.OnceFunc(func() { C.route_faults() })

var signalCheck sync.Once

// routeFaultsLate is routeFaults for a JVM that is already running.
func routeFaultsLate() {
	signalCheck.Do(func() {
		// This way of reading cannot fault.
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return
		}
		defer memory.Close()
		if vm, err := vmvars.Load(exports{}, memory); err == nil {
			endSignalCheck(vm, memory)
		}
	})
	routeFaults()
}

// endSignalCheckEarly runs in VMInit, just before the JVM's check begins.
func endSignalCheckEarly() {
	signalCheck.Do(func() {
		if vm, err := hotSpot(); err == nil {
			endSignalCheck(vm, mem.Self{})
		}
	})
}

// endSignalCheck keeps -Xcheck:jni from printing, on stdout, that a signal handler has changed.
// HotSpot clears the same variable itself when libjsig is loaded. If libjvm has no symbols, the
// warnings appear, which does no other harm.
func endSignalCheck(vm *vmvars.VM, memory io.ReaderAt) {
	if !vm.Query().Enabled("CheckJNICalls") {
		return
	}
	library, err := symbols.FindLibJVM(os.Getpid())
	if err != nil {
		return
	}
	table, err := symbols.Open(library, memory)
	if err != nil {
		return
	}
	defer table.Close()
	if enabled, ok := table.Lookup("check_signals"); ok && enabled.Size == 1 {
		*mem.At[bool](mem.Address(enabled.Address)) = false
	}
}
