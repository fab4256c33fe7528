package jvmti

import (
	"errors"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/classfile"
)

// LoadClass is Class.forName, for a name such as "java.lang.Object". It does not initialize the class.
func (t *Thread) LoadClass(name string, loader Object) error {
	return t.InFrame(func() error {
		text, err := t.NewString(name)
		if err == nil {
			_, err = t.CallStatic("java/lang/Class", "forName", "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;", text, 0, loader)
		}
		return err
	})
}

// callForArray calls an object's method, and returns the elements of its result, which may be null.
func (t *Thread) callForArray(object Object, name, signature string, arguments ...uintptr) ([]Object, error) {
	class, err := t.GetObjectClass(object)
	if err != nil {
		return nil, err
	}
	method, err := t.handle(Function{"GetMethodID", 33}, class, uintptr(cString(name)), uintptr(cString(signature)))
	if err != nil {
		return nil, err
	}
	array, err := t.JNI(Function{"CallObjectMethodA", 36}, object, method, uintptr(unsafe.Pointer(unsafe.SliceData(arguments))))
	if err != nil || array == 0 {
		return nil, err
	}
	length, err := t.JNI(Function{"GetArrayLength", 171}, array)
	elements := make([]Object, int32(length))
	for i := 0; i < len(elements) && err == nil; i++ {
		elements[i], err = t.GetObjectArrayElement(array, i)
	}
	return elements, err
}

// EachParameterList visits the methods and constructors of a class that have their parameters' names.
func (t *Thread) EachParameterList(class Object, visit func(name, descriptor string, parameters []classfile.Parameter)) error {
	const publicOnly = 0
	methods, methodsErr := t.callForArray(class, "getDeclaredMethods0", "(Z)[Ljava/lang/reflect/Method;", publicOnly)
	constructors, constructorsErr := t.callForArray(class, "getDeclaredConstructors0", "(Z)[Ljava/lang/reflect/Constructor;", publicOnly)
	if err := errors.Join(methodsErr, constructorsErr); err != nil {
		return err
	}
	for _, executable := range append(methods, constructors...) {
		parameters, err := t.parameters(executable)
		if err != nil {
			return err
		}
		if len(parameters) == 0 {
			continue
		}
		name, descriptor, err := t.executableName(executable)
		if err != nil {
			return err
		}
		visit(name, descriptor, parameters)
	}
	return nil
}

func (t *Thread) executableName(executable Object) (name, descriptor string, err error) {
	method, err := t.handle(Function{"FromReflectedMethod", 7}, executable)
	if err != nil {
		return "", "", err
	}
	var nameText, descriptorText *byte
	if err := t.JVMTI(Function{"GetMethodName", 64}, method, uintptr(unsafe.Pointer(&nameText)), uintptr(unsafe.Pointer(&descriptorText)), 0); err != nil {
		return "", "", err
	}
	name, nameErr := t.TakeString(nameText)
	descriptor, err = t.TakeString(descriptorText)
	return name, descriptor, errors.Join(nameErr, err)
}

func (t *Thread) parameters(executable Object) ([]classfile.Parameter, error) {
	objects, err := t.callForArray(executable, "getParameters0", "()[Ljava/lang/reflect/Parameter;")
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	class, err := t.GetObjectClass(objects[0])
	if err != nil {
		return nil, err
	}
	nameField, nameErr := t.GetFieldID(class, "name", "Ljava/lang/String;")
	flagsField, flagsErr := t.GetFieldID(class, "modifiers", "I")
	if err := errors.Join(nameErr, flagsErr); err != nil {
		return nil, err
	}
	parameters := make([]classfile.Parameter, len(objects))
	for i, object := range objects {
		name, nameErr := t.GetStringField(object, nameField)
		flags, flagsErr := t.JNI(Function{"GetIntField", 100}, object, flagsField)
		if err := errors.Join(nameErr, flagsErr); err != nil {
			return nil, err
		}
		parameters[i] = classfile.Parameter{Name: name, Flags: int(uint16(flags))}
	}
	return parameters, nil
}
