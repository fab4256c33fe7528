package agent

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static void *libjvm_export(const char *name) {
	void *libjvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
	if (libjvm == NULL) return NULL;
	void *address = dlsym(libjvm, name);
	dlclose(libjvm);
	return address;
}
*/
import "C"

import (
	"sync"
	"unsafe"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// exports resolves the symbols that libjvm exports. They are there even if its file is stripped
// or has been replaced.
type exports struct{}

func (exports) Lookup(name string) (symbols.Symbol, bool) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	address := uintptr(C.libjvm_export(text))
	return symbols.Symbol{Address: address}, address != 0
}

// hotSpot returns this JVM's VMStructs and flags. It knows only the exported symbols.
var hotSpot = sync.OnceValues(func() (*vmvars.VM, error) { return vmvars.Load(exports{}, mem.Self{}) })
