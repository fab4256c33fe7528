package calls

// #include "hook.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
)

func listen(t *jvmti.Thread) error {
	return t.Listen(jvmti.ClassFileLoadHook, uintptr(C.heaptap_on_class_file))
}

// nameClasses chooses the classes that the hook passes on, and that loadedClasses finds.
func nameClasses(methods []options.Method) {
	var names strings.Builder
	for _, m := range methods {
		names.WriteString(javaname.EncodeModifiedUTF8(strings.ReplaceAll(m.Class, ".", "/")) + "\x00")
	}
	C.heaptap_name_classes(C.CString(names.String()))
}

// loadedClasses returns global references, even with an error. -Xcheck:jni would count local ones against the hook.
func loadedClasses(t *jvmti.Thread) (named []jvmti.Object, err error) {
	err = t.InFrame(func() error {
		all, err := t.GetLoadedClasses()
		if err != nil {
			return err
		}
		kept, err := t.Call(uintptr(C.heaptap_keep_named), uintptr(t.Env().Pointer()), uintptr(unsafe.Pointer(unsafe.SliceData(all))), uintptr(len(all)))
		for _, class := range all[:kept] {
			if class, err = t.NewGlobalRef(class); err != nil {
				break
			}
			named = append(named, class)
		}
		return err
	})
	return named, err
}

// The functions below take a thread that waits in the hook.

func hookedLoader(t *jvmti.Thread) (jvmti.Object, error) {
	return t.Call(uintptr(C.heaptap_class_file_loader))
}

func redefinedClass(t *jvmti.Thread) (jvmti.Object, error) {
	return t.Call(uintptr(C.heaptap_redefined_class))
}

func hookedFile(t *jvmti.Thread) ([]byte, error) {
	size, err := t.Call(uintptr(C.heaptap_copy_class_file), 0, 0)
	if err != nil {
		return nil, err
	}
	file := make([]byte, size)
	_, err = t.Call(uintptr(C.heaptap_copy_class_file), uintptr(unsafe.Pointer(unsafe.SliceData(file))), size)
	return file, err
}

func replaceHookedFile(t *jvmti.Thread, file []byte) error {
	replaced, err := t.Call(uintptr(C.heaptap_replace_class_file), uintptr(unsafe.Pointer(&file[0])), uintptr(len(file)))
	if err == nil && uint8(replaced) == 0 {
		err = errors.New("the JVM had no memory for its edited class")
	}
	return err
}
