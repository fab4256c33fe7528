// Package mem is the one door to memory that Go does not own.
//
// Start-up code reads through a Reader, which survives a bad address and works on another process
// too. Code on a GC thread uses Address, Buffer and Lock, which never reach the Go runtime.
package mem

import (
	"sync/atomic"
	"unsafe"
)

// WordSize is the size of a pointer, and of HotSpot's heap word.
const WordSize = 8

// Address is a place in this process. Its methods check nothing.
type Address uintptr

// At views the memory at a as a T, which must hold no Go pointers.
//
//go:nosplit
func At[T any](a Address) *T {
	return *(**T)(unsafe.Pointer(&a))
}

// SizeOf returns the size of a T.
//
//go:nosplit
func SizeOf[T any]() Address { return Address(unsafe.Sizeof(*(*T)(nil))) }

// Index views element i of the array of T at a.
//
//go:nosplit
func Index[T any](a, i Address) *T { return At[T](a + i*SizeOf[T]()) }

// Of returns the address of p, which must not be on a goroutine's stack.
//
//go:nosplit
func Of[T any](p *T) Address { return Address(unsafe.Pointer(p)) }

// OfText returns the address of a constant string's bytes.
//
//go:nosplit
func OfText(text string) Address { return Of(unsafe.StringData(text)) }

// Word loads the pointer at a.
//
//go:nosplit
func (a Address) Word() Address { return *(*Address)(*(*unsafe.Pointer)(unsafe.Pointer(&a))) }

// U32 loads four bytes.
//
//go:nosplit
func (a Address) U32() uint32 { return *(*uint32)(*(*unsafe.Pointer)(unsafe.Pointer(&a))) }

// U16 loads two bytes.
//
//go:nosplit
func (a Address) U16() uint16 { return *(*uint16)(*(*unsafe.Pointer)(unsafe.Pointer(&a))) }

// U8 loads one byte.
//
//go:nosplit
func (a Address) U8() uint8 { return *(*uint8)(*(*unsafe.Pointer)(unsafe.Pointer(&a))) }

// Acquire loads a pointer that another thread published with Publish.
//
//go:nosplit
func (a Address) Acquire() Address { return Address(atomic.LoadUintptr(At[uintptr](a))) }

// Publish stores a pointer, after every earlier store.
//
//go:nosplit
func (a Address) Publish(value Address) { atomic.StoreUintptr(At[uintptr](a), uintptr(value)) }

// Swap replaces the pointer at a if it still is old.
//
//go:nosplit
func (a Address) Swap(old, value Address) bool {
	return atomic.CompareAndSwapUintptr(At[uintptr](a), uintptr(old), uintptr(value))
}

// Text views the n bytes at a as a string, which is valid only as long as they are.
//
//go:nosplit
func (a Address) Text(n int) string {
	header := struct {
		data Address
		size int
	}{a, n}
	return *(*string)(unsafe.Pointer(&header))
}

// CopyText is copy without a call into the runtime.
//
//go:nosplit
func CopyText(to Address, text string) {
	from, size := OfText(text), Address(len(text))
	if size < WordSize {
		for i := range size {
			*Index[byte](to, i) = (from + i).U8()
		}
		return
	}
	for i := Address(0); i < size; i += WordSize {
		at := min(i, size-WordSize) // the last word overlaps the one before
		*At[Address](to + at) = (from + at).Word()
	}
}

// CText views the C string at a.
//
//go:nosplit
func (a Address) CText() string {
	n := 0
	for (a + Address(n)).U8() != 0 {
		n++
	}
	return a.Text(n)
}

// HasPrefix is strings.HasPrefix without a call into the runtime.
//
//go:nosplit
func HasPrefix(text, prefix string) bool {
	for i := range len(prefix) {
		if i >= len(text) || text[i] != prefix[i] {
			return false
		}
	}
	return true
}

// Equal is == on strings without a call into the runtime.
//
//go:nosplit
func Equal(a, b string) bool { return len(a) == len(b) && HasPrefix(a, b) }
