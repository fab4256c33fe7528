package snapshot

import "time"

// Process is the state of the JVM apart from its objects. Zero means that a figure was not measured.
// Sizes are in bytes.
type Process struct {
	RSS           uint64
	Cgroup        uint64 // its container's memory, without the file cache; measured only where that has a limit
	HeapCommitted uint64
	HeapResident  uint64 // the heap's part of RSS; an estimate for a large heap
	Metaspace     uint64 // class space included
	ClassSpace    uint64
	CompiledCode  uint64 // the code cache
	DirectBuffers uint64
	MappedBuffers uint64
	OffHeap       uint64 // live bytes from Unsafe, direct buffers included
	ThreadsLive   uint64 // Java threads
	Descriptors   uint64 // open file descriptors
	Limits        Limits

	// The limits count whole chunks, which many small class loaders leave half empty.
	MetaspaceTaken  uint64
	ClassSpaceTaken uint64

	// These only rise.
	Allocated       uint64 // in the heap, as an AllocationCounter gives it: the measure of work done
	CPUTime         time.Duration
	ClassesLoaded   uint64
	ClassesUnloaded uint64
	ThreadsStarted  uint64

	Threads  []ThreadCount
	Monitors []MonitorWait
}

// Limits are the values at which the figures of a Process run out. Zero means that none is known.
type Limits struct {
	RSS           uint64 // the cgroup's limit or the machine's memory; 0 if much of RSS is mapped files
	Cgroup        uint64
	Metaspace     uint64
	ClassSpace    uint64
	CompiledCode  uint64
	DirectBuffers uint64
	Threads       uint64 // the live threads and those that can still start
	Descriptors   uint64
	MilliCPUs     uint64 // thousandths of the processors that it may use
}

// ThreadCount is the live threads whose names share a pattern.
type ThreadCount struct {
	Pattern string // each run of digits is "#"
	Live    uint64
}

// MonitorWait is the contention on the monitors of one class since monitoring began.
type MonitorWait struct {
	Class string
	Count uint64
	Wait  time.Duration
}

// Resource is something that a JVM can run out of. Its number is stored in files.
type Resource uint8

// The resources.
const (
	UnknownResource Resource = iota
	HeapResource             // measured by HeapSpace, not by Process
	RSSResource
	CgroupResource
	MetaspaceResource
	ClassSpaceResource
	CodeCacheResource
	DirectBuffersResource
	MappedBuffersResource
	ThreadsResource
	DescriptorsResource
)

var resourceNames = [...]string{
	UnknownResource:       "memory",
	HeapResource:          "heap",
	RSSResource:           "resident memory",
	CgroupResource:        "container memory",
	MetaspaceResource:     "metaspace",
	ClassSpaceResource:    "class space",
	CodeCacheResource:     "code cache",
	DirectBuffersResource: "direct buffers",
	MappedBuffersResource: "mapped buffers",
	ThreadsResource:       "threads",
	DescriptorsResource:   "file descriptors",
}

// String returns words that can follow "ran out of".
func (r Resource) String() string {
	if int(r) >= len(resourceNames) {
		r = UnknownResource
	}
	return resourceNames[r]
}

// InBytes reports whether the resource is measured in bytes, and not counted.
func (r Resource) InBytes() bool { return r != ThreadsResource && r != DescriptorsResource }

// Usage is how much of a resource is in use.
type Usage struct {
	Resource Resource
	Used     uint64
	Limit    uint64 // 0 if none is known
}

// Usages pairs each figure that can run out with its limit. The order is always the same.
func (p *Process) Usages() []Usage {
	return []Usage{
		{RSSResource, p.RSS, p.Limits.RSS},
		{CgroupResource, p.Cgroup, p.Limits.Cgroup},
		{MetaspaceResource, max(p.MetaspaceTaken, p.Metaspace), p.Limits.Metaspace},
		{ClassSpaceResource, max(p.ClassSpaceTaken, p.ClassSpace), p.Limits.ClassSpace},
		{CodeCacheResource, p.CompiledCode, p.Limits.CompiledCode},
		{DirectBuffersResource, p.DirectBuffers, p.Limits.DirectBuffers},
		{MappedBuffersResource, p.MappedBuffers, 0},
		{ThreadsResource, p.ThreadsLive, p.Limits.Threads},
		{DescriptorsResource, p.Descriptors, p.Limits.Descriptors},
	}
}

// Reading is the state of the process at one time. Each snapshot has one, and the agent
// records one each minute between snapshots.
type Reading struct {
	Time    time.Time
	Process Process // without Threads and Monitors
}

// OutOfMemory records that the JVM threw an OutOfMemoryError.
type OutOfMemory struct {
	Time     time.Time
	Resource Resource
	Message  string // the JVM's own, such as "Java heap space"
}

// Exit records that the agent stopped in good order. A JVM that is killed leaves none.
type Exit struct {
	Time     time.Time
	Detached bool // the JVM went on without the agent
}
