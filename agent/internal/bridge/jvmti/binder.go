package jvmti

import (
	"runtime"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/classfile"
)

// Native is the C function for a native method.
type Native struct {
	Name, Signature string
	Function        uintptr
}

// Binder changes the native methods of the JDK's own classes. RegisterNatives does so safely, even
// for compiled callers, but it warns on stdout unless it is called on behalf of a bootstrap class.
// So a Binder is such a class, with one native method that makes the call.
type Binder struct {
	class  Object
	method Method
}

const binderClass, binderMethod, binderSignature = "heaptap/Binder", "call", "(JJJ)V"

var (
	registerNatives       = Function{"RegisterNatives", 215}
	callStaticVoidMethodA = Function{"CallStaticVoidMethodA", 143}
)

// NewBinder defines the class, which a JVM takes only once. Its method is bound to a C function
// (jni, class, method, frames, call): that calls the method again until there are so many frames
// of it, then JNI function call[0] with the next three words.
func NewBinder(t *Thread, function uintptr) (*Binder, error) {
	file := classfile.New(0, binderClass)
	file.AddMethod(classfile.Private|classfile.Static|classfile.Native, binderMethod, binderSignature)
	class, err := t.DefineBootClass(file)
	if err != nil {
		return nil, err
	}
	table := nativeTable([]Native{{binderMethod, binderSignature, function}})
	if _, err := t.JNI(registerNatives, class, uintptr(unsafe.Pointer(&table[0])), 1); err != nil {
		return nil, err
	}
	b := &Binder{}
	if b.method, err = t.GetStaticMethodID(class, binderMethod, binderSignature); err != nil {
		return nil, err
	}
	if b.class, err = t.NewGlobalRef(class); err != nil {
		return nil, err
	}
	return b, nil
}

// nativeMethod is JNINativeMethod.
type nativeMethod struct {
	name, signature unsafe.Pointer
	function        uintptr
}

func nativeTable(natives []Native) []nativeMethod {
	table := make([]nativeMethod, len(natives))
	for i, n := range natives {
		table[i] = nativeMethod{cString(n.Name), cString(n.Signature), n.Function}
	}
	return table
}

// Replace binds methods of a class, in the order given.
func (b *Binder) Replace(t *Thread, className string, natives ...Native) error {
	class, err := t.FindClass(className)
	if err != nil {
		return err
	}
	table := nativeTable(natives)
	return b.call(t, registerNatives, class, uintptr(unsafe.Pointer(&table[0])), uintptr(len(table)))
}

// Restore has a class bind its native methods again, as it did when it was initialized.
func (b *Binder) Restore(t *Thread, className string) error {
	class, err := t.FindClass(className)
	if err != nil {
		return err
	}
	method, err := t.GetStaticMethodID(class, "registerNatives", "()V")
	if err != nil {
		return err
	}
	return b.call(t, callStaticVoidMethodA, class, method, 0)
}

//go:uintptrescapes
func (b *Binder) call(t *Thread, f Function, first, second, third uintptr) error {
	// HotSpot looks at the caller of the native method that called it.
	const frames = 2
	call := &[...]uintptr{uintptr(f.Index), first, second, third}
	var pin runtime.Pinner
	pin.Pin(call)
	defer pin.Unpin()
	arguments := &[...]uintptr{b.method, frames, uintptr(unsafe.Pointer(call))}
	_, err := t.JNI(callStaticVoidMethodA, b.class, b.method, uintptr(unsafe.Pointer(arguments)))
	return err
}
