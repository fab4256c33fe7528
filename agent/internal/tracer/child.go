package tracer

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/mem"
)

const highestScore = "1000"

func (c *childSetup) prepare(limit time.Duration, rootsFirst bool) {
	c.wanted, c.limit, c.rootsFirst = true, limit, rootsFirst
	c.name, c.scorePath, c.score = mem.OfText("heaptap-graph\x00"), mem.OfText("/proc/self/oom_score_adj\x00"), mem.OfText(highestScore)
	c.filterLength = mem.Address(copy(c.filter[:], systemCallFilter()))

	// What the JVM opens until the fork gets the lowest free numbers.
	const margin = 4096
	highest, _ := limits.HighestOwnDescriptor()
	c.descriptors = mem.Address(highest + margin)
}

// systemCallFilter lets a child get memory, tell the time and end. So HotSpot's code, should it fail
// there, can write no report, remove none of the JVM's files and run no OnError command. Waiting for a
// lock ends the child with SIGSYS, since the thread that holds the lock was not forked.
func systemCallFilter() []unix.SockFilter {
	const number, secondArgument, futexCommand = 0, 24, 0x7f
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unless := func(value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: skip}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}

	program := []unix.SockFilter{load(number)}
	for _, call := range []uint32{
		unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
		unix.SYS_CLOCK_GETTIME, unix.SYS_NANOSLEEP, unix.SYS_SCHED_YIELD, unix.SYS_GETTID, unix.SYS_EXIT_GROUP,
	} {
		program = append(program, unless(call, 1), answer(unix.SECCOMP_RET_ALLOW))
	}
	return append(program,
		unless(unix.SYS_FUTEX, 5),
		load(secondArgument),
		unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: futexCommand},
		unless(futexWake, 1), answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_TRAP),
		answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
}

// childEnd is how a child ended.
type childEnd struct {
	signal unix.Signal
	cpu    time.Duration
}

// awaitChild returns once the child has been reaped. It kills one whose trace has failed or is
// late, and one that the JVM's memory has no more room for.
func awaitChild(pid int, r *ring, limit time.Duration) childEnd {
	const period, memoryPeriod = 2 * time.Millisecond, 25 * time.Millisecond
	start, checked := time.Now(), time.Now()
	for ; ; time.Sleep(period) {
		var status unix.WaitStatus
		var usage unix.Rusage
		if ended, err := unix.Wait4(pid, &status, unix.WNOHANG|unix.WALL, &usage); ended == pid || err == unix.ECHILD {
			if status.Signal() == unix.SIGSYS {
				r.stop(childDeadlocked)
			}
			r.stop(childDied)
			return childEnd{status.Signal(), time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
		}
		if time.Since(checked) > memoryPeriod {
			if room, err := limits.Memory(os.Getpid()); err == nil && room.Room() < memoryReserve {
				r.stop(memoryLow)
			}
			checked = time.Now()
		}
		if time.Since(start) > limit {
			r.stop(timedOut)
		}
		if r.result() != running {
			_ = unix.Kill(pid, unix.SIGKILL) // until it is reaped, the pid is still the child's
		}
	}
}

// awaitCollection gives an application that allocates fast a moment to reach its next collection.
// The young generation is then free, and left out of the fork. Otherwise each of its pages would be
// copied as the application used it again.
func awaitCollection(ctx context.Context, patience time.Duration) {
	const trial, busyBytes = 20 * time.Millisecond, 1 << 20
	collections, used, start := jvm.heap.collections.U32(), jvm.heap.used(), time.Now()
	for trialEnded := false; jvm.heap.collections.U32() == collections && ctx.Err() == nil && time.Since(start) < patience; {
		time.Sleep(time.Millisecond)
		if !trialEnded && time.Since(start) > trial {
			if trialEnded = true; jvm.heap.used() < used+busyBytes {
				return
			}
		}
	}
}

const futexWake = 1
