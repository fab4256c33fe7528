package tracer

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// childSetup is what a goroutine prepares for a forked trace.
type childSetup struct {
	wanted bool
	limit  time.Duration
	// rootsFirst has the roots marked before the fork. That lengthens the pause, but spares the child
	// HotSpot's stack walking, which could meet a lock that another thread held at the fork.
	rootsFirst  bool
	descriptors mem.Address // above the highest that is open, for a kernel without close_range
	name        mem.Address
	scorePath   mem.Address
	score       mem.Address

	filterLength mem.Address
	filter       [64]unix.SockFilter

	free freeRanges
}

// freeRanges is the heap's free space. Left out of a fork, it costs no page tables in the pause, and
// no copying when the application allocates there.
type freeRanges struct {
	count  mem.Address
	ranges [1024]addressRange // more would strain the kernel's limit on mappings
}

type addressRange struct{ start, end mem.Address }

var forkIndirect = runtimefree.Indirect((*tracing).fork)

// fork starts a child that traces its copy of the heap. The child sends no signal when it ends, so
// the application's own handling of children never sees it.
//
//go:nosplit
func (t *tracing) fork() {
	if t.child.rootsFirst {
		markRootsIndirect(t)
	}
	t.child.free.find()
	t.child.free.advise(unix.MADV_DONTFORK)
	parent := mem.Syscall(unix.SYS_GETPID, 0, 0, 0, 0, 0)
	saved := setSignalMask(^uint64(0))
	t.callArenaLock(0)
	t.pid = mem.Syscall(unix.SYS_CLONE, 0, 0, 0, 0, 0)
	t.callArenaLock(1)
	if t.pid == 0 {
		runChildIndirect(t, parent)
	}
	setSignalMask(saved)
	t.child.free.advise(unix.MADV_DOFORK)
	t.queue.specials.Free()
	if t.pid < 0 {
		t.stop(forkRefused)
	}
}

// callArenaLock takes (0) or frees (1) the lock that compilers take even during a safepoint, and that the child needs.
//
//go:nosplit
func (t *tracing) callArenaLock(i int) {
	if function := jvm.lockArenas[i&1]; function != 0 {
		mem.Call(function, mem.Of(&t.frameStream), 0, 0)
	}
}

//go:nosplit
func (f *freeRanges) find() {
	var run addressRange
	for i := range jvm.heap.count {
		bottom, top, end := jvm.heap.space(i)
		if top != bottom || bottom != run.end {
			f.add(run)
			run.start = top
		}
		run.end = end
	}
	f.add(run)
}

//go:nosplit
func (f *freeRanges) add(free addressRange) {
	const hugePage = 2 << 20 // which a boundary must not split
	free.start, free.end = (free.start+hugePage-1)&^(hugePage-1), free.end&^(hugePage-1)
	if i := f.count; free.start < free.end && i < mem.Address(len(f.ranges)) {
		f.ranges[i] = free
		f.count++
	}
}

//go:nosplit
func (f *freeRanges) advise(advice mem.Address) {
	for i := range f.count {
		free := f.ranges[i%mem.Address(len(f.ranges))]
		mem.Syscall(unix.SYS_MADVISE, free.start, free.end-free.start, advice, 0, 0)
	}
}

var runChildIndirect = runtimefree.Indirect((*tracing).runChild)

// runChild never returns. Every signal is blocked, so a fault ends the child and runs no handler.
//
//go:nosplit
func (t *tracing) runChild(parent int) {
	t.inChild, t.deadline = true, mem.Monotonic.Now()+int64(t.child.limit)
	prctl(unix.PR_SET_PDEATHSIG, mem.Address(unix.SIGKILL), 0)
	if mem.Syscall(unix.SYS_GETPPID, 0, 0, 0, 0, 0) == parent {
		t.child.confine()
		if !t.child.rootsFirst {
			markRootsIndirect(t)
		}
		markAndWriteIndirect(t)
	}
	mem.Syscall(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0)
}

//go:nosplit
func prctl(option, first, second mem.Address) {
	mem.Syscall(unix.SYS_PRCTL, option, first, second, 0, 0)
}

// confine makes the child harmless: it holds no file or socket, is the kernel's first choice when
// memory runs out, leaves no core file, and can make only the system calls that tracing needs.
//
//go:nosplit
func (c *childSetup) confine() {
	if mem.Syscall(unix.SYS_CLOSE_RANGE, 0, 1<<32-1, 0, 0, 0) != 0 {
		for descriptor := range c.descriptors {
			mem.Syscall(unix.SYS_CLOSE, descriptor, 0, 0, 0, 0)
		}
	}
	// Only a process that can dump core may write its own score.
	if file := mem.Syscall(unix.SYS_OPENAT, 0, c.scorePath, unix.O_WRONLY, 0, 0); file >= 0 {
		mem.Syscall(unix.SYS_WRITE, mem.Address(file), c.score, mem.Address(len(highestScore)), 0, 0)
		mem.Syscall(unix.SYS_CLOSE, mem.Address(file), 0, 0, 0, 0)
	}
	var noCore unix.Rlimit
	mem.Syscall(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_CORE, mem.Of(&noCore), 0, 0)
	prctl(unix.PR_SET_DUMPABLE, 0, 0)
	prctl(unix.PR_SET_NAME, c.name, 0)
	prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0)
	program := [2]mem.Address{c.filterLength, mem.Of(&c.filter)} // a sock_fprog
	prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, mem.Of(&program))
}
