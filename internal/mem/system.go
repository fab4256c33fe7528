package mem

import (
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
