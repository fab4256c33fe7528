// Package limits tells how near a process is to the limits on its memory, threads and open files,
// and how old it is. It only reads /proc and the cgroup file systems, so it serves for any pid.
package limits

import (
	"cmp"
	"math"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Unlimited is the Limit of a resource that has none.
const Unlimited = math.MaxUint64

// Usage is how much of one limit is taken, by all the processes that share it.
type Usage struct {
	Used, Limit uint64
	Name        string // what to raise, in a user's words: "ulimit -n"
}

// Room is how much more may be taken.
func (u Usage) Room() uint64 { return u.Limit - min(u.Used, u.Limit) }

func tightest(usages []Usage) Usage {
	return slices.MinFunc(usages, func(a, b Usage) int { return cmp.Compare(a.Room(), b.Room()) })
}

// Memory returns, in bytes, the limit with the least room among the machine's memory and each
// cgroup that encloses the process. Page cache, which the kernel can reclaim, counts as room. Swap does not.
func Memory(pid int) (Usage, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return Usage{}, err
	}
	info, err := fs.Meminfo()
	if err != nil {
		return Usage{}, err
	}
	total := *info.MemTotalBytes
	available := *cmp.Or(info.MemAvailableBytes, info.MemFreeBytes) // the first came with Linux 3.14
	machine := Usage{Used: total - min(available, total), Limit: total, Name: "the machine's memory"}
	groups, err := cgroupUsages(pid, "memory", cgroup.memory)
	return tightest(append(groups, machine)), err
}

// Threads returns the limit with the least room among RLIMIT_NPROC and each enclosing pids cgroup.
// RLIMIT_NPROC counts all threads of the user, so this may read the status of every process;
// those in a pid namespace that the caller cannot see are missed.
func Threads(pid int) (Usage, error) {
	_, status, rlimits, err := inspect(pid)
	if err != nil {
		return Usage{}, err
	}
	const exempting = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_SYS_RESOURCE
	user := Usage{Limit: rlimits.Processes, Name: "ulimit -u"}
	if status.UIDs[0] == 0 || status.CapEff&exempting != 0 {
		user.Limit = Unlimited
	}
	if user.Limit != Unlimited {
		if user.Used, err = threadsOfUser(status.UIDs[0]); err != nil {
			return Usage{}, err
		}
	}
	groups, err := cgroupUsages(pid, "pids", cgroup.pids)
	return tightest(append(groups, user)), err
}

func threadsOfUser(uid uint64) (threads uint64, err error) {
	procs, err := procfs.AllProcs()
	for _, proc := range procs {
		if status, err := proc.NewStatus(); err != nil || status.UIDs[0] != uid {
			continue
		}
		if stat, err := proc.Stat(); err == nil {
			threads += uint64(stat.NumThreads)
		}
	}
	return threads, err
}

// Descriptors returns the process's open files and RLIMIT_NOFILE.
func Descriptors(pid int) (Usage, error) {
	proc, _, rlimits, err := inspect(pid)
	if err != nil {
		return Usage{}, err
	}
	open, err := proc.FileDescriptorsLen()
	return Usage{Used: uint64(open), Limit: rlimits.OpenFiles, Name: "ulimit -n"}, err
}

// HighestOwnDescriptor returns the highest file descriptor that this process has open.
func HighestOwnDescriptor() (int, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	open, err := self.FileDescriptors()
	return int(slices.Max(append(open, 0))), err
}

// Data returns the bytes of private writable mappings, touched or not, and RLIMIT_DATA.
func Data(pid int) (Usage, error) {
	_, status, rlimits, err := inspect(pid)
	return Usage{Used: status.VmData, Limit: rlimits.DataSize, Name: "ulimit -d"}, err
}

// AddressSpace returns the bytes of all mappings, and RLIMIT_AS.
func AddressSpace(pid int) (Usage, error) {
	_, status, rlimits, err := inspect(pid)
	return Usage{Used: status.VmSize, Limit: rlimits.AddressSpace, Name: "ulimit -v"}, err
}

func inspect(pid int) (proc procfs.Proc, status procfs.ProcStatus, rlimits procfs.ProcLimits, err error) {
	if proc, err = procfs.NewProc(pid); err != nil {
		return proc, status, rlimits, err
	}
	if status, err = proc.NewStatus(); err != nil {
		return proc, status, rlimits, err
	}
	rlimits, err = proc.Limits()
	return proc, status, rlimits, err
}
