package agent

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
*/
import "C"

import (
	"sync"
	"unsafe"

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

// exports resolves the symbols that libjvm exports. They are there even if its file is stripped
// or has been replaced.
type exports struct{}

func (exports) Lookup(name string) (symbols.Symbol, bool) {
	address := libjvmExports().find(name)
	return symbols.Symbol{Address: address}, address != 0
}

// hotSpot returns this JVM's VMStructs and flags. It knows only the exported symbols.
var hotSpot = sync.OnceValues(func() (*vmvars.VM, error) { return vmvars.Load(exports{}, mem.Self{}) })
