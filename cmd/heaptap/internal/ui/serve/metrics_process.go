package serve

import (
	"cmp"
	"strings"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// The process's metrics come from its newest reading, which is at most a minute old.
var (
	residentBytes    = define("process_resident_bytes", "Resident set size.")
	heapResident     = define("process_heap_resident_bytes", "The heap's part of the resident set.")
	cgroupBytes      = define("process_cgroup_bytes", "Memory of the cgroup, without its file cache. Only where that has a limit.")
	offHeapBytes     = define("process_offheap_bytes", "Live bytes from Unsafe, direct buffers included.")
	directBytes      = define("process_direct_buffer_bytes", "Capacity of the direct buffers.")
	mappedBytes      = define("process_mapped_buffer_bytes", "Size of the mapped buffers.")
	metaspaceBytes   = define("process_metaspace_bytes", "Metaspace in use.")
	classSpaceBytes  = define("process_class_space_bytes", "Class space in use, which is part of metaspace.")
	codeBytes        = define("process_compiled_code_bytes", "Size of the compiled code.")
	memoryLimit      = define("process_memory_limit_bytes", "The limit of one kind of memory.", "resource")
	classesLive      = define("process_classes", "Classes loaded and not unloaded.")
	classesLoaded    = define("process_classes_loaded_total", "Classes loaded.")
	classesUnloaded  = define("process_classes_unloaded_total", "Classes unloaded.")
	threadsLive      = define("process_threads", "Live threads.")
	threadsLimit     = define("process_threads_limit", "Live threads and those that can still start.")
	threadsStarted   = define("process_threads_started_total", "Threads started.")
	descriptors      = define("process_descriptors", "Open file descriptors.")
	descriptorsLimit = define("process_descriptors_limit", "The limit of open file descriptors.")
	cpuTime          = define("process_cpu_seconds_total", "CPU time of the process.")
	cpuLimit         = define("process_cpu_limit", "The processors that it may use.")
	heapAllocated    = define("heap_allocated_bytes_total", "Bytes allocated in the heap, up to the newest collection.")
	methodCalls      = define("method_calls_total", "Calls of a method that option calls names.", "method", "signature")

	resourceUsage      = define("resource_usage_ratio", "The share of its limit that a resource outside the heap takes.", "resource")
	resourceExhaustion = define("resource_exhaustion_seconds", "Estimated time until a resource outside the heap reaches its limit.", "resource")
	outOfMemoryTime    = define("jvm_out_of_memory_time_seconds", "When the JVM last ran out of a resource, in Unix time.", "resource")
	exitTime           = define("jvm_exit_time_seconds", "When the JVM exited, in Unix time. Absent if it was killed.")
)

func resourceLabel(r snapshot.Resource) string { return strings.ReplaceAll(r.String(), " ", "-") }

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (s *samples) addRun(run *snapshot.Run) {
	p := run.Latest.Process
	if n := len(run.Entries); n > 0 { // a reading without a snapshot may lack these
		newest := &run.Entries[n-1].Process
		p.OffHeap, p.ThreadsLive = newest.OffHeap, cmp.Or(p.ThreadsLive, newest.ThreadsLive)
	}
	s.addProcess(&p)
	s.addCalls(run)

	ranOut := map[string]time.Time{}
	for _, event := range run.OutOfMemory {
		ranOut[resourceLabel(event.Resource)] = event.Time
	}
	for resource, at := range ranOut {
		s.add(outOfMemoryTime, unixSeconds(at), resource)
	}
	if run.Exit != nil && !run.Exit.Detached {
		s.add(exitTime, unixSeconds(run.Exit.Time))
	}
}

func (s *samples) addCalls(run *snapshot.Run) {
	report, _ := run.Calls(nil)      // damage has a metric of its own
	totals := map[[2]string]uint64{} // a repeated series would fail the whole scrape
	for _, row := range report.Rows {
		if row.Problem == "" {
			totals[[2]string{row.Method(), row.Signature}] += row.Calls
		}
	}
	for labels, calls := range totals {
		s.add(methodCalls, float64(calls), labels[:]...)
	}
}

func (s *samples) addProcess(p *snapshot.Process) {
	for f, value := range map[*family]uint64{
		residentBytes: p.RSS, heapResident: p.HeapResident, cgroupBytes: p.Cgroup, offHeapBytes: p.OffHeap,
		metaspaceBytes: p.Metaspace, classSpaceBytes: p.ClassSpace, codeBytes: p.CompiledCode,
		threadsLive: p.ThreadsLive, threadsLimit: p.Limits.Threads, threadsStarted: p.ThreadsStarted,
		descriptors: p.Descriptors, descriptorsLimit: p.Limits.Descriptors, heapAllocated: p.Allocated,
	} {
		s.addMeasured(f, value)
	}
	if p.Limits.DirectBuffers != 0 { // so the buffers were counted, even if there are none
		s.add(directBytes, float64(p.DirectBuffers))
		s.add(mappedBytes, float64(p.MappedBuffers))
	}
	if p.ClassesLoaded != 0 {
		s.add(classesLive, float64(p.ClassesLoaded)-float64(p.ClassesUnloaded))
		s.add(classesLoaded, float64(p.ClassesLoaded))
		s.add(classesUnloaded, float64(p.ClassesUnloaded))
	}
	if p.CPUTime != 0 {
		s.add(cpuTime, p.CPUTime.Seconds())
		s.add(cpuLimit, float64(p.Limits.MilliCPUs)/1000)
	}
	for _, usage := range p.Usages() {
		if usage.Limit == 0 {
			continue
		}
		s.add(resourceUsage, float64(usage.Used)/float64(usage.Limit), resourceLabel(usage.Resource))
		if usage.Resource.InBytes() {
			s.add(memoryLimit, float64(usage.Limit), resourceLabel(usage.Resource))
		}
	}
}

// updateDropped reports whether more records were dropped. The agent also publishes the count
// outside its file, since a full disk takes no snapshot that could tell of it.
func (f *follower) updateDropped() bool {
	before := f.run.dropped
	f.run.dropped = max(before, f.history.PublishedDropped())
	if f.view.Newest != nil {
		f.run.dropped = max(f.run.dropped, f.view.Newest.Agent.Dropped)
	}
	return f.run.dropped != before
}
