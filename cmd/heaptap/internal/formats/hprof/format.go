// Package hprof reads a JVM's heap dump as a graph, and writes a graph as a heap dump.
//
// The reader goes through the file twice, on every core, and keeps none of it in memory. Of the
// application's values it reads only the names of threads.
package hprof

import "errors"

// ErrForeign is matched by the error for a file that is no heap dump.
var ErrForeign = errors.New("not a heap dump")

// A file starts with magic, a digit for its version, a zero byte, the size of an id and the time.
const (
	magic      = "JAVA PROFILE 1.0."
	headerSize = len(magic) + 2 + 4 + 8
)

// The records. Each starts with its tag, a time and its length.
const (
	tagUTF8        = 0x01
	tagLoadClass   = 0x02
	tagFrame       = 0x04
	tagTrace       = 0x05
	tagHeapDump    = 0x0C
	tagHeapSegment = 0x1C
	tagHeapEnd     = 0x2C

	recordHeadSize = 1 + 4 + 4
)

// The sub-records of a heap dump or of one of its segments. They have no length.
const (
	tagJNIGlobal      = 0x01
	tagJNILocal       = 0x02
	tagJavaFrame      = 0x03
	tagNativeStack    = 0x04
	tagStickyClass    = 0x05
	tagThreadBlock    = 0x06
	tagMonitorUsed    = 0x07
	tagThreadObject   = 0x08
	tagClass          = 0x20
	tagInstance       = 0x21
	tagObjectArray    = 0x22
	tagPrimitiveArray = 0x23
	tagUnknownRoot    = 0xFF
)

// id names an object, which HotSpot does by its address, or a string or frame.
type id uint64

// basicType is the type of a field or of an array's elements.
type basicType uint8

const (
	objectType  basicType = 2
	booleanType basicType = 4
	charType    basicType = 5
	byteType    basicType = 8
	shortType   basicType = 9
	intType     basicType = 10
	longType    basicType = 11
)

// basicTypes is indexed by basicType. The size of a reference depends on the dump.
var basicTypes = [...]struct {
	name   string
	letter byte
	size   int
}{
	objectType: {"", 'L', 0}, booleanType: {"boolean", 'Z', 1}, charType: {"char", 'C', 2}, 6: {"float", 'F', 4}, 7: {"double", 'D', 8},
	byteType: {"byte", 'B', 1}, shortType: {"short", 'S', 2}, intType: {"int", 'I', 4}, longType: {"long", 'J', 8},
}

// size returns the size of a value, or 0 if the type is unknown.
func (t basicType) size(referenceSize int) int {
	switch {
	case t == objectType:
		return referenceSize
	case int(t) < len(basicTypes):
		return basicTypes[t].size
	}
	return 0
}

// typeOfLetter is the inverse of basicTypes' letter. An unknown letter counts as a reference.
func typeOfLetter(letter byte) basicType {
	for kind, basic := range basicTypes {
		if basic.letter == letter && basic.size != 0 {
			return basicType(kind)
		}
	}
	return objectType
}

// typeOfName takes the name of a primitive type. Any other is a reference's.
func typeOfName(name string) basicType {
	for kind, basic := range basicTypes {
		if basic.name == name && basic.size != 0 {
			return basicType(kind)
		}
	}
	return objectType
}
