package mem

import "golang.org/x/sys/unix"

// Buffer is zeroed memory outside Go's heap that one thread can grow. Growing may move it.
type Buffer struct {
	Base Address
	Size Address
}

// Reserve makes the buffer at least size bytes long, and reports whether it could.
//
//go:nosplit
func (b *Buffer) Reserve(size Address) bool {
	return size <= b.Size || b.grow(size)
}

//go:nosplit
func (b *Buffer) grow(size Address) bool {
	const largestPage = 64 << 10
	size = (max(size, 2*b.Size) + largestPage - 1) &^ (largestPage - 1)
	var base Address
	if b.Base == 0 {
		base = Map(size)
	} else {
		base = addressOrZero(rawSyscall(unix.SYS_MREMAP, b.Base, b.Size, size, unix.MREMAP_MAYMOVE, 0, 0))
	}
	if base == 0 {
		return false
	}
	b.Base, b.Size = base, size
	return true
}

// Free gives the memory back and leaves the buffer empty.
//
//go:nosplit
func (b *Buffer) Free() {
	Unmap(b.Base, b.Size)
	b.Base, b.Size = 0, 0
}
