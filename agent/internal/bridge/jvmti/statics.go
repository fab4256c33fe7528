package jvmti

// GetStaticFieldID finds a static field by its name and its signature, and initializes the class.
func (t *Thread) GetStaticFieldID(class Object, name, signature string) (Field, error) {
	return t.handle(Function{"GetStaticFieldID", 144}, class, uintptr(cString(name)), uintptr(cString(signature)))
}

// GetStaticObjectField reads a static field that is not null.
func (t *Thread) GetStaticObjectField(class Object, field Field) (Object, error) {
	return t.handle(Function{"GetStaticObjectField", 145}, class, field)
}

// GetStaticLongField reads a static long field.
func (t *Thread) GetStaticLongField(class Object, field Field) (int64, error) {
	value, err := t.JNI(Function{"GetStaticLongField", 151}, class, field)
	return int64(value), err
}
