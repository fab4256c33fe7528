package bridge

// #include "borrowed.h"
// static void route_faults(void) { heaptap_route_faults(); }
import "C"

import (
	"io"
	"os"
	"sync"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// RouteFaults puts the agent's fault handler in front of the JVM's. Until then Go must not fault.
var RouteFaults = sync.OnceFunc(func() { C.route_faults() })

var signalCheck sync.Once

// RouteFaultsLate is RouteFaults for a JVM that is already running.
func RouteFaultsLate() {
	signalCheck.Do(func() {
		// Faults are not routed yet, and a read of this file cannot cause one.
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return
		}
		defer memory.Close()
		if vm, err := vmvars.Load(hotspot.Exports{}, memory); err == nil {
			clearCheckSignals(vm, memory)
		}
	})
	RouteFaults()
}

// EndSignalCheck turns off -Xcheck:jni's check of signal handlers. Call it in VMInit, just before that check begins.
func EndSignalCheck() {
	signalCheck.Do(func() {
		if vm, err := hotspot.VM(); err == nil {
			clearCheckSignals(vm, mem.Self{})
		}
	})
}

// clearCheckSignals keeps -Xcheck:jni from printing, on stdout, that a signal handler has changed.
// HotSpot clears the same variable itself when libjsig is loaded. If libjvm has no symbols, the
// warnings appear, which does no other harm.
func clearCheckSignals(vm *vmvars.VM, memory io.ReaderAt) {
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
