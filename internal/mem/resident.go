package mem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ResidentBytes counts what is in memory of a range of whole pages, up to the first part that is not mapped.
func ResidentBytes(start, end Address) (bytes uint64) {
	const smallestPage = 4096 // an emulator fills in a byte for each of its host's pages
	var states [4096]byte
	pageSize := Address(os.Getpagesize())
	for at := start; at+pageSize <= end; {
		pages := min(end-at, Address(len(states))*smallestPage) / pageSize
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(at), uintptr(pages*pageSize), uintptr(unsafe.Pointer(&states))); errno != 0 {
			break
		}
		for _, state := range states[:pages] {
			bytes += uint64(state&1) * uint64(pageSize)
		}
		at += pages * pageSize
	}
	return bytes
}
