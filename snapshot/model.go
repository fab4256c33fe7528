// Package snapshot is heaptap's data model and its file format.
//
// A [Writer] appends records to a file and rotates it. [Open] reads a file or a rotated set as one
// [History], which decodes only the parts that are asked for. A file holds names and numbers only,
// never an object's contents. snapshot/internal/wire/doc.go gives the layout.
//
// Opening a file reads an [Entry] for each snapshot, with its time and totals. [Entry.Load] gives
// its rows as a [Snapshot], and [History.Snapshots] those of each in turn. [History.Refresh] follows
// a file that is being written, and [History.Runs] tells apart the processes that wrote it.
// A cut or damaged file opens without an error and keeps every whole record,
// so check [History.Damage] after reading.
package snapshot

import "time"

// Header names the process that the records after it came from.
type Header struct {
	PID       int
	Started   time.Time // when the JVM started; with PID and Host, it identifies the process
	Host      string
	Main      string // main class or jar, without arguments: those carry secrets
	JVM       string // such as "OpenJDK 64-Bit Server VM"
	Version   string // such as "21.0.4+7"
	Collector string // "Serial", "Parallel", "G1", "ZGC", "Shenandoah", ...
	MaxHeap   uint64
	Agent     string // heaptap's version
}

// Kind says what produced a record.
type Kind uint8

// The kinds of record.
const (
	Young      Kind = iota // a collection of part of the heap
	Full                   // a stop-the-world collection of the whole heap
	Concurrent             // a concurrent marking cycle
	Walk                   // a JVMTI heap walk
)

func (k Kind) String() string {
	switch k {
	case Young:
		return "young"
	case Full:
		return "full"
	case Concurrent:
		return "concurrent"
	case Walk:
		return "walk"
	}
	return "unknown"
}

// Collection is the light record that every garbage collection gets.
type Collection struct {
	Time       time.Time // when it ended
	Kind       Kind
	Cause      string
	Duration   time.Duration
	UsedBefore uint64
	UsedAfter  uint64
	Committed  uint64
	Abandoned  bool // its pass was given up, so it has no class statistics
}

// Began returns when the collection began.
func (c Collection) Began() time.Time { return c.Time.Add(-c.Duration) }

// Snapshot is a collection with the statistics of the objects that survived it.
type Snapshot struct {
	Collection
	Heap       HeapSpace
	Classes    []ClassCount // always exact
	Refs       RefsMode
	References []Reference
	Holdings   []Holding
	Sites      []Site
	Calls      []CallCount
	Process    Process
	Agent      AgentStats
}

// HeapSpace says how full the heap really is. Live bytes over the maximum heap would say too little:
// a collector keeps part of the heap empty, and a large array wastes the rest of its last region.
// Where a file lacks these figures, a History puts in the live bytes and the maximum heap.
type HeapSpace struct {
	Taken    uint64 // by the live objects, with the space that they make unusable
	Capacity uint64 // the most that they can take before an OutOfMemoryError; 0 if unknown
}

// Fullness is the share of the capacity that is taken, from 0 to 1. It is 0 if the capacity is unknown.
func (h HeapSpace) Fullness() float64 {
	if h.Capacity == 0 {
		return 0
	}
	return min(float64(h.Taken)/float64(h.Capacity), 1)
}

// Class is one class of one loader. It is immutable, and rows share it by pointer.
type Class struct {
	Name     string // as in Java source ("byte[]", "a.B$C"); a hidden class keeps its raw suffix
	Loader   string // class name of the defining loader; empty for the bootstrap loader
	LoaderID uint64 // tells apart the loaders that are alive at one time; 0 for the bootstrap loader
	JDK      bool   // defined by the bootstrap or platform loader
	Module   string // as jcmd prints it ("java.base@21.0.4"); empty if unnamed or unknown

	// A History sets these. A Writer ignores them.
	ID     int    // numbers the classes of one History densely from 0, to index a slice by
	Stable string // StableName(Name)
	Index  int    // numbers the distinct Stable names of one History densely from 0
}

// ClassCount is the live instances of a class and their shallow size.
type ClassCount struct {
	Class   *Class
	Objects uint64
	Bytes   uint64
}

// RefsMode says how a snapshot's references were collected.
type RefsMode uint8

// The ways to collect references.
const (
	RefsOff RefsMode = iota
	RefsSampled
	RefsExact
)

// TrendSnapshots is the shortest history that tells a leak from noise. Under RefsSampled, so many
// in a row have references at the start, and when growth begins.
const TrendSnapshots = 6

// ReferencePeriod is how many snapshots in a row have at least one with references, under RefsSampled.
const ReferencePeriod = 16

// FieldKind says how a field holds its target.
type FieldKind uint8

// The kinds of field.
const (
	InstanceField FieldKind = iota
	StaticField
	ArrayElement
	SoftReferent
	WeakReferent
	PhantomReferent // finalizers too
	UnknownField    // the source has class-to-class references only
)

// Field is a place that holds references. It is immutable, and rows share it by pointer.
type Field struct {
	Owner string // the class that declares it; empty for array elements and unknown fields
	Name  string // empty for array elements and unknown fields
	Kind  FieldKind
	JDK   bool // Owner belongs to the JDK
}

// Reference counts the non-null references from one field of one class to one class.
// For a static field, From is the declaring class, which need not have instances.
type Reference struct {
	From    *Class
	Field   *Field
	To      *Class
	Count   uint64
	Bytes   uint64 // the targets' shallow size, once per reference: not a retained size
	Samples uint32 // 0 if exact; else the relative standard error is about 1/sqrt(Samples)
}

// Holding is what a field holds inside containers: JDK collections, their wrappers, executors,
// thread locals, string builders, arrays and linked chains of any class. Nested containers are
// looked through, so it links a field to the classes that pile up behind it.
//
// One (From, Field, Container) has a row for each class of content. Keys, values and nested
// containers are content; a container's own nodes and tables are not. A builder's or stream's
// content is its primitive array, and a chain's content is its nodes and what they refer to.
type Holding struct {
	From      *Class
	Field     *Field
	Container *Class // class of the object that the field refers to
	Content   *Class
	Entries   uint64 // the container's own element count, summed over From's instances
	Count     uint64 // estimate of the objects of class Content
	Bytes     uint64 // estimate of their shallow size
	Truncated bool   // the search ran out of budget, so the numbers are lower bounds
}

// SiteKind says what was allocated at a site.
type SiteKind uint8

// The kinds of site.
const (
	HeapSite    SiteKind = iota
	OffHeapSite          // Unsafe or a direct buffer; Class is empty
)

// Site is what one stack has allocated of one class since sampling began.
type Site struct {
	Kind        SiteKind
	Class       string
	Thread      string   // name pattern, with each run of digits as "#"
	Stack       []string // innermost first: "a.B.method(B.java:12)"
	Objects     uint64
	Bytes       uint64
	LiveObjects uint64
	LiveBytes   uint64
	Exact       bool
}

// Window is the total of the allocations whose size lay in a range, while that range was set.
type Window struct {
	From, To         time.Time
	MinSize, MaxSize uint64 // both included; MaxSize is math.MaxInt64 if there is no limit
	Objects, Bytes   uint64
	Exact            bool
	Sites            []Site  // without live figures
	Header           *Header // its process; set when it is read
}

// AgentStats is the agent's own cost and losses since it started.
type AgentStats struct {
	WalkTime  time.Duration // GC threads' time in heaptap's bitmap scans and hand-offs
	WriteTime time.Duration // time spent merging, compressing and writing
	Dropped   uint64        // records lost to a slow or full disk
	Abandoned uint64        // passes given up
}
