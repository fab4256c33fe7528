package limits

import (
	"runtime"
	"strconv"
	"strings"
)

// CgroupMemory is Memory for the cgroups alone. It reports false if none has a limit below the
// machine's memory, which is given in bytes.
func CgroupMemory(pid int, machine uint64) (Usage, bool) {
	usages, _ := cgroupUsages(pid, "memory", func(c cgroup) (Usage, bool) {
		usage, limited := c.memory()
		return usage, limited && usage.Limit < machine
	})
	if len(usages) == 0 {
		return Usage{}, false
	}
	return tightest(usages), true
}

// MilliCPUs returns the thousandths of a processor that the lowest quota of the process's cgroups
// allows, or else those of the processors that the caller may run on.
func MilliCPUs(pid int) uint64 {
	lowest := uint64(runtime.NumCPU()) * 1000
	groups, _ := cgroupsOf(pid, "cpu")
	for _, c := range groups {
		lowest = min(lowest, c.milliCPUs())
	}
	return lowest
}

func (c cgroup) milliCPUs() uint64 {
	quotaText, periodText, _ := strings.Cut(c.read("cpu.max"), " ")
	if c.v1 {
		quotaText, periodText = c.read("cpu.cfs_quota_us"), c.read("cpu.cfs_period_us")
	}
	quota, err := strconv.ParseUint(quotaText, 10, 64) // no quota is "max" or -1
	period, _ := strconv.ParseUint(periodText, 10, 64)
	if err != nil || period == 0 {
		return Unlimited
	}
	return quota * 1000 / period
}
