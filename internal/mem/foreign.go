package mem

// Syscall enters the kernel without telling the Go runtime. A failure is -errno.
//
//go:nosplit
func Syscall(number, a0, a1, a2, a3, a4 Address) int {
	return int(rawSyscall(number, a0, a1, a2, a3, a4, 0))
}

// Call5 is Call for a function of five arguments.
func Call5(function, a0, a1, a2, a3, a4 Address) Address

// Prefetch starts to load base + word>>shift, for each of the n words at list. It never faults.
func Prefetch(list, n, base, shift Address)
