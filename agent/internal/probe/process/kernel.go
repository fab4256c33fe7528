package process

import (
	"cmp"
	"os"
	"time"
	"unsafe"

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
	const runs, runSize, smallestPage = 512, 1 << 20, 4 << 10
	heap := q.Word(q.Field("Universe::_collectedHeap")) + q.Field("CollectedHeap::_reserved")
	start := uintptr(q.Word(heap + q.Field("MemRegion::_start")))
	pageSize := uintptr(os.Getpagesize())
	pages := uintptr(q.Word(heap+q.Field("MemRegion::_word_size"))) * mem.WordSize / pageSize
	if q.Err() != nil {
		return 0
	}
	var states [runSize / smallestPage]byte // an emulator may answer for smaller pages than it shows
	pagesPerRun := runSize / pageSize
	stride := max(pages/runs, pagesPerRun)
	for page := uintptr(0); page < pages; page += stride {
		stretch := min(stride, pages-page)
		read := min(stretch, pagesPerRun)
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, start+page*pageSize, read*pageSize, uintptr(unsafe.Pointer(&states))); errno != 0 {
			continue // nothing is mapped there
		}
		var resident uintptr
		for _, state := range states[:read] {
			resident += uintptr(state & 1)
		}
		bytes += uint64(resident * stretch * pageSize / read)
	}
	return bytes
}
