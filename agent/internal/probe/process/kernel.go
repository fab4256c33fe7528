package process

import (
	"cmp"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// kernel reads the figures that Linux keeps. One that cannot be read keeps its last value.
type kernel struct {
	cgroup, heap, descriptors, threads ration

	machineMemory uint64
}

func (k *kernel) read(p *snapshot.Process, vm *vmvars.VM) {
	pid := os.Getpid()
	p.CPUTime = time.Duration(mem.Clock(unix.CLOCK_PROCESS_CPUTIME_ID).Now())
	k.cgroup.spend(func() {
		var info unix.Sysinfo_t
		if unix.Sysinfo(&info) == nil {
			k.machineMemory = info.Totalram * uint64(info.Unit)
		}
		usage, _ := limits.CgroupMemory(pid, k.machineMemory)
		p.Cgroup, p.Limits.Cgroup = usage.Used, usage.Limit
	})
	k.descriptors.spend(func() {
		if usage, err := limits.Descriptors(pid); err == nil {
			p.Descriptors, p.Limits.Descriptors = usage.Used, finite(usage.Limit)
		}
	})
	k.threads.spend(func() {
		p.Limits.MilliCPUs = limits.MilliCPUs(pid)
		if usage, err := limits.Threads(pid); err == nil && p.ThreadsLive > 0 {
			p.Limits.Threads = finite(min(usage.Room(), noLimit) + p.ThreadsLive)
		}
	})
	k.readResident(p, vm)
}

// noLimit is less than the values by which Linux and HotSpot say that there is none.
const noLimit = 1 << 62

func finite(limit uint64) uint64 {
	if limit >= noLimit {
		return 0
	}
	return limit
}

func (k *kernel) readResident(p *snapshot.Process, vm *vmvars.VM) {
	self, err := procfs.Self()
	if err != nil {
		return
	}
	status, err := self.NewStatus()
	if err != nil {
		return
	}
	p.RSS = status.VmRSS
	uncharged := status.RssFile
	switch {
	case vm == nil:
	case vm.Query().Enabled("UseZGC"):
		// Its heap is shared memory. Without generations it is mapped, and counted in RSS, up to three times.
		p.HeapResident = status.RssShmem
		uncharged += status.RssShmem - min(p.HeapCommitted, status.RssShmem)
	default:
		k.heap.spend(func() { p.HeapResident = residentHeap(vm.Query()) })
	}
	// Pages that the kernel can drop or counts twice may take RSS to the limit and do no harm.
	p.Limits.RSS = cmp.Or(p.Limits.Cgroup, k.machineMemory)
	if uncharged > p.Limits.RSS/4 {
		p.Limits.RSS = 0
	}
}

// residentHeap counts the heap's resident pages: all of up to 512 MB, and else evenly spread runs of them.
func residentHeap(q *vmvars.Query) (bytes uint64) {
	const runs, runSize = 512, 1 << 20
	heap := q.Word(q.Field("Universe::_collectedHeap")) + q.Field("CollectedHeap::_reserved")
	start, size := q.Word(heap+q.Field("MemRegion::_start")), q.Word(heap+q.Field("MemRegion::_word_size"))*mem.WordSize
	if q.Err() != nil {
		return 0
	}
	pageSize := mem.Address(os.Getpagesize())
	stride := max(size/runs/pageSize*pageSize, runSize)
	for offset := mem.Address(0); offset < size; offset += stride {
		stretch := min(stride, size-offset)
		run := min(stretch, runSize)
		bytes += mem.ResidentBytes(start+offset, start+offset+run) * uint64(stretch) / uint64(run)
	}
	return bytes
}
