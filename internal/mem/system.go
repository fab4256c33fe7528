package mem

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// rawSyscall enters the kernel without telling the Go runtime. A failure is -errno.
func rawSyscall(number, a0, a1, a2, a3, a4, a5 Address) Address

// Call calls a C function on the current stack, so only code on a JVM thread may use it.
func Call(function, a0, a1, a2 Address) Address

//go:nosplit
func addressOrZero(result Address) Address {
	const lowestErrno = ^Address(4095)
	if result > lowestErrno {
		return 0
	}
	return result
}

// Map returns size zeroed bytes that take no memory until touched, or 0.
//
//go:nosplit
func Map(size Address) Address {
	const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	// After mlockall(MCL_FUTURE) the kernel fills every new mapping that is accessible.
	a := addressOrZero(rawSyscall(unix.SYS_MMAP, 0, size, unix.PROT_NONE, flags, ^Address(0), 0))
	if a == 0 {
		return 0
	}
	rawSyscall(unix.SYS_MUNLOCK, a, size, 0, 0, 0, 0)
	// A huge page would turn a few touched bytes into 2 MB of RSS. Refusal does no harm.
	rawSyscall(unix.SYS_MADVISE, a, size, unix.MADV_NOHUGEPAGE, 0, 0, 0)
	if rawSyscall(unix.SYS_MPROTECT, a, size, unix.PROT_READ|unix.PROT_WRITE, 0, 0, 0) != 0 {
		rawSyscall(unix.SYS_MUNMAP, a, size, 0, 0, 0, 0)
		return 0
	}
	return a
}

// Unmap frees what Map returned, or whole pages of it.
//
//go:nosplit
func Unmap(a, size Address) {
	if a != 0 {
		rawSyscall(unix.SYS_MUNMAP, a, size, 0, 0, 0, 0)
	}
}

// IsResident reports whether the page that starts at an address is in memory.
//
//go:nosplit
func IsResident(page Address) bool {
	var state uint8
	return rawSyscall(unix.SYS_MINCORE, page, 1, Of(&state), 0, 0, 0) == 0 && state&1 != 0
}

// Yield lets another thread run.
//
//go:nosplit
func Yield() { rawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0, 0, 0, 0) }

// Clock is one of the kernel's clocks.
type Clock Address

// The clocks in use.
const (
	Wall      Clock = unix.CLOCK_REALTIME
	Monotonic Clock = unix.CLOCK_MONOTONIC
	ThreadCPU Clock = unix.CLOCK_THREAD_CPUTIME_ID
)

// Now reads the clock, in nanoseconds.
//
//go:nosplit
func (c Clock) Now() int64 {
	var now unix.Timespec
	rawSyscall(unix.SYS_CLOCK_GETTIME, Address(c), Of(&now), 0, 0, 0, 0)
	return now.Sec*1e9 + now.Nsec
}

// Signal adds one to an eventfd.
//
//go:nosplit
func Signal(eventfd int) {
	one := uint64(1)
	rawSyscall(unix.SYS_WRITE, Address(eventfd), Of(&one), 8, 0, 0, 0)
}

// Lock is a spin lock for GC threads. A goroutine may hold one only inside a nosplit function.
type Lock struct {
	held atomic.Uint32
}

// Acquire waits for the lock.
//
//go:nosplit
func (l *Lock) Acquire() {
	const spins = 200
	for try := 0; l.held.Load() != 0 || !l.held.CompareAndSwap(0, 1); try++ {
		if try > spins {
			Yield()
		}
	}
}

// Release frees the lock.
//
//go:nosplit
func (l *Lock) Release() { l.held.Store(0) }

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
