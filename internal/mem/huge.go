package mem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MakeHuge is make for a large table that is read at random. It asks for huge pages, which spare most TLB misses.
func MakeHuge[T any](length int) []T {
	const hugePage = 2 << 20
	table := make([]T, length)
	size, page := uintptr(length)*unsafe.Sizeof(*new(T)), uintptr(os.Getpagesize())
	if size >= 2*hugePage {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size)
		_ = unix.Madvise(bytes[-uintptr(unsafe.Pointer(&table[0]))%page:], unix.MADV_HUGEPAGE) // only advice
	}
	return table
}
