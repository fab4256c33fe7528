// Package hotspot describes the JVM that the agent is in: its symbols, flags and identity.
package hotspot

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
*/
import "C"

import (
	"sync"
	"unsafe"

	"errors"
	"os"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// library is a shared library that stays loaded. One that could not be opened has no symbols.
type library struct{ handle unsafe.Pointer }

func openLibrary(path string) library { return dlopen(path, C.RTLD_LAZY) }

var libjvmExports = sync.OnceValue(func() library { return dlopen("libjvm.so", C.RTLD_LAZY|C.RTLD_NOLOAD) })

func dlopen(path string, mode C.int) library {
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	return library{C.dlopen(text, mode)}
}

// find returns the address of an exported symbol, or 0.
func (l library) find(name string) uintptr {
	if l.handle == nil {
		return 0
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return uintptr(C.dlsym(l.handle, text))
}

// Exports resolves the symbols that libjvm exports. They are there even if its file is stripped
// or has been replaced.
type Exports struct{}

// Lookup finds an exported symbol.
func (Exports) Lookup(name string) (symbols.Symbol, bool) {
	address := libjvmExports().find(name)
	return symbols.Symbol{Address: address}, address != 0
}

// VM returns this JVM's VMStructs and flags. It knows only the exported symbols.
var VM = sync.OnceValues(func() (*vmvars.VM, error) { return vmvars.Load(Exports{}, mem.Self{}) })

// LibJVM is the JVM's description of itself, with all its symbols.
type LibJVM struct {
	VM      *vmvars.VM
	symbols *symbols.Table
}

// OpenLibJVM indexes libjvm's symbols, which is slow and takes megabytes. debugFile may be empty.
func OpenLibJVM(debugFile string) (LibJVM, error) {
	library, err := symbols.FindLibJVM(os.Getpid())
	if err != nil {
		return LibJVM{}, err
	}
	library.DebugFile = debugFile
	table, err := symbols.Open(library, mem.Self{})
	if err != nil {
		return LibJVM{}, err
	}
	vm, err := VM()
	if err != nil {
		return LibJVM{}, errors.Join(err, table.Close())
	}
	return LibJVM{vm.With(table), table}, nil
}

// Close frees the index of the symbols.
func (l LibJVM) Close() { _ = l.symbols.Close() }
