package jvmti

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNull means that a JNI function gave no object.
var ErrNull = errors.New("returned null")

// handle calls a JNI function whose result is never null when it succeeds.
//
//go:uintptrescapes
func (t *Thread) handle(f Function, arguments ...uintptr) (uintptr, error) {
	result, err := t.JNI(f, arguments...)
	if err == nil && result == 0 {
		err = fmt.Errorf("JNI %s %w", f.Name, ErrNull)
	}
	return result, err
}

// FindClass finds a class by a name such as "java/lang/Object" or "[B".
func (t *Thread) FindClass(name string) (Object, error) {
	return t.handle(Function{"FindClass", 6}, uintptr(cString(name)))
}

// GetSuperclass returns 0 for java.lang.Object and for an interface.
func (t *Thread) GetSuperclass(class Object) (Object, error) {
	return t.JNI(Function{"GetSuperclass", 10}, class)
}

// GetObjectClass returns an object's class.
func (t *Thread) GetObjectClass(object Object) (Object, error) {
	return t.handle(Function{"GetObjectClass", 31}, object)
}

// NewByteArray makes a byte[].
func (t *Thread) NewByteArray(length int) (Object, error) {
	return t.handle(Function{"NewByteArray", 176}, uintptr(length))
}

// NewLongArray makes a long[].
func (t *Thread) NewLongArray(length int) (Object, error) {
	return t.handle(Function{"NewLongArray", 180}, uintptr(length))
}

// NewLongArrayOf makes a long[] with the given elements.
func (t *Thread) NewLongArrayOf(values []int64) (Object, error) {
	array, err := t.NewLongArray(len(values))
	if err == nil {
		_, err = t.JNI(Function{"SetLongArrayRegion", 212}, array, 0, uintptr(len(values)), uintptr(unsafe.Pointer(unsafe.SliceData(values))))
	}
	return array, err
}

// NewObjectArray makes an array whose elements are all initial, which may be 0.
func (t *Thread) NewObjectArray(length int, element, initial Object) (Object, error) {
	return t.handle(Function{"NewObjectArray", 172}, uintptr(length), element, initial)
}

// GetObjectArrayElement returns an element that is not null.
func (t *Thread) GetObjectArrayElement(array Object, index int) (Object, error) {
	return t.handle(Function{"GetObjectArrayElement", 173}, array, uintptr(index))
}

// NewGlobalRef returns a reference that any thread may use until DeleteGlobalRef.
func (t *Thread) NewGlobalRef(object Object) (Object, error) {
	return t.handle(Function{"NewGlobalRef", 21}, object)
}

// DeleteGlobalRef frees what NewGlobalRef returned.
func (t *Thread) DeleteGlobalRef(object Object) error {
	_, err := t.JNI(Function{"DeleteGlobalRef", 22}, object)
	return err
}

// InFrame runs use, then frees the local references that it made.
func (t *Thread) InFrame(use func() error) error {
	// HotSpot's frames grow as needed. The capacity, the largest it allows, only keeps
	// -Xcheck:jni from printing warnings.
	const capacity = 1 << 16
	status, err := t.JNI(Function{"PushLocalFrame", 19}, capacity)
	if err != nil {
		return err
	}
	if int32(status) != 0 {
		return fmt.Errorf("JNI PushLocalFrame returned %d", int32(status))
	}
	err = use()
	if _, popErr := t.JNI(Function{"PopLocalFrame", 20}, 0); err == nil {
		err = popErr
	}
	return err
}

// GetFieldID finds an instance field by its name and its signature.
func (t *Thread) GetFieldID(class Object, name, signature string) (Field, error) {
	return t.handle(Function{"GetFieldID", 94}, class, uintptr(cString(name)), uintptr(cString(signature)))
}

// GetLongField reads a long field.
func (t *Thread) GetLongField(object Object, field Field) (int64, error) {
	value, err := t.JNI(Function{"GetLongField", 101}, object, field)
	return int64(value), err
}

// GetStringField reads a String field, as String does.
func (t *Thread) GetStringField(object Object, field Field) (string, error) {
	text, err := t.JNI(Function{"GetObjectField", 95}, object, field)
	if err != nil {
		return "", err
	}
	return t.String(text)
}

// GetStaticMethodID finds a static method.
func (t *Thread) GetStaticMethodID(class Object, name, signature string) (Method, error) {
	return t.handle(Function{"GetStaticMethodID", 113}, class, uintptr(cString(name)), uintptr(cString(signature)))
}

// NewString makes a java.lang.String from modified UTF-8.
func (t *Thread) NewString(text string) (Object, error) {
	return t.handle(Function{"NewStringUTF", 167}, uintptr(cString(text)))
}

// String returns a java.lang.String in modified UTF-8. A null one is empty.
func (t *Thread) String(text Object) (string, error) {
	if text == 0 {
		return "", nil
	}
	chars, err := t.JNI(Function{"GetStringLength", 164}, text)
	if err != nil {
		return "", err
	}
	buffer := make([]byte, 3*int(int32(chars))+1)
	_, err = t.JNI(Function{"GetStringUTFRegion", 221}, text, 0, chars, uintptr(unsafe.Pointer(&buffer[0])))
	return unix.ByteSliceToString(buffer), err
}

// CallStatic finds and calls a static method that returns an object.
func (t *Thread) CallStatic(className, name, signature string, arguments ...uintptr) (Object, error) {
	class, err := t.FindClass(className)
	if err != nil {
		return 0, err
	}
	method, err := t.GetStaticMethodID(class, name, signature)
	if err != nil {
		return 0, err
	}
	return t.JNI(Function{"CallStaticObjectMethodA", 116}, class, method, uintptr(unsafe.Pointer(unsafe.SliceData(arguments))))
}

// JavaProperty is System.getProperty. Unlike GetSystemProperty it sees the properties that the
// class library sets, such as "java.runtime.version".
func (t *Thread) JavaProperty(name string) (value string, err error) {
	err = t.InFrame(func() error {
		key, err := t.NewString(name)
		if err != nil {
			return err
		}
		result, err := t.CallStatic("java/lang/System", "getProperty", "(Ljava/lang/String;)Ljava/lang/String;", key)
		if err != nil {
			return err
		}
		value, err = t.String(result)
		return err
	})
	return value, err
}

// JNIEnv returns the thread's JNIEnv, for C code that Call runs.
func (t *Thread) JNIEnv() unsafe.Pointer { return unsafe.Pointer(t.jni) }

// LoadNatives calls a library's JNI_OnLoad.
func (t *Thread) LoadNatives(onLoad uintptr) error {
	version, err := t.Call(onLoad, uintptr(unsafe.Pointer(t.vm)), 0)
	if err == nil && int32(version) < 0 {
		err = errors.New("JNI_OnLoad failed")
	}
	return errors.Join(err, t.takeException())
}

// CallNative calls the C function of a native method. The first argument is its receiver.
func (t *Thread) CallNative(function uintptr, arguments ...uintptr) (uintptr, error) {
	result, err := t.Call(function, append([]uintptr{uintptr(unsafe.Pointer(t.jni))}, arguments...)...)
	return result, errors.Join(err, t.takeException())
}
