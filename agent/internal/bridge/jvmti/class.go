package jvmti

import (
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/classfile"
)

// GetLoadedClasses returns a local reference to every class, arrays included.
func (t *Thread) GetLoadedClasses() ([]Object, error) {
	return t.listAll(Function{"GetLoadedClasses", 78})
}

// ClassName returns a class's name as HotSpot spells it ("java/lang/String", "[I"), in modified UTF-8.
func (t *Thread) ClassName(class Object) (string, error) {
	var text *byte
	if err := t.JVMTI(Function{"GetClassSignature", 48}, class, uintptr(unsafe.Pointer(&text)), 0); err != nil {
		return "", err
	}
	name, err := t.TakeString(text)
	if len(name) > 2 && name[0] == 'L' {
		name = name[1 : len(name)-1]
	}
	return name, err
}

// GetClassLoader returns 0 for the bootstrap loader.
func (t *Thread) GetClassLoader(class Object) (Object, error) {
	return get[Object](t, Function{"GetClassLoader", 57}, class)
}

// IsInitialized reports whether a class's static initializer has run.
func (t *Thread) IsInitialized(class Object) (bool, error) {
	const initialized = 4
	status, err := get[int32](t, Function{"GetClassStatus", 49}, class)
	return status&initialized != 0, err
}

// GetImplementedInterfaces returns the interfaces that a class itself declares.
func (t *Thread) GetImplementedInterfaces(class Object) ([]Object, error) {
	return List[Object](t, Function{"GetImplementedInterfaces", 54}, class)
}

// GetClassFields returns the fields that a class itself declares, in the class file's order.
func (t *Thread) GetClassFields(class Object) ([]Field, error) {
	return List[Field](t, Function{"GetClassFields", 53}, class)
}

// GetFieldName returns a field's name, in modified UTF-8.
func (t *Thread) GetFieldName(class Object, field Field) (string, error) {
	var name *byte
	if err := t.JVMTI(Function{"GetFieldName", 60}, class, field, uintptr(unsafe.Pointer(&name)), 0, 0); err != nil {
		return "", err
	}
	return t.TakeString(name)
}

// DefineBootClass defines a class in the bootstrap loader.
func (t *Thread) DefineBootClass(class *classfile.Class) (Object, error) {
	file, err := class.Bytes()
	if err != nil {
		return 0, err
	}
	return t.handle(Function{"DefineClass", 5}, uintptr(cString(class.Name)), 0, uintptr(unsafe.Pointer(&file[0])), uintptr(len(file)))
}

// RetransformClasses sends the classes' original files through the ClassFileLoadHook again, on
// this thread, and then replaces their code at one safepoint.
func (t *Thread) RetransformClasses(classes ...Object) error {
	return t.JVMTI(Function{"RetransformClasses", 152}, uintptr(len(classes)), uintptr(unsafe.Pointer(unsafe.SliceData(classes))))
}
