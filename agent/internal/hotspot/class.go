package hotspot

import (
	"errors"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// ClassCount returns where HotSpot counts the loaded classes. q must have all of libjvm's symbols.
func ClassCount(q *vmvars.Query) mem.Address {
	return q.Symbol("ClassLoaderDataGraph::_num_instance_classes", "InstanceKlass::_total_instanceKlass_count")
}

// IsInitialized reports whether a bootstrap class has been initialized, which JNI's FindClass would bring about.
func IsInitialized(t *jvmti.Thread, name string) (initialized bool, err error) {
	find := libjvmExports().find("JVM_FindClassFromBootLoader")
	if find == 0 {
		return false, errors.New("this JVM does not export JVM_FindClassFromBootLoader")
	}
	err = t.InFrame(func() error {
		class, err := t.Call(find, uintptr(t.JNIEnv()), uintptr(unsafe.Pointer(unsafe.StringData(name+"\x00"))))
		if err == nil {
			initialized, err = t.IsInitialized(class)
		}
		return err
	})
	return initialized, err
}
