package tracer

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// jvm is what the tracer uses of this process's JVM. Open sets it, once.
var jvm addresses

type addresses struct {
	alignment   mem.Address
	keySpacing  mem.Address
	references  referenceFormat
	heap        heapSpaces
	roots       rootFunctions
	stacks      stackFunctions
	chunks      chunkLayout
	closures    closureLayout
	lockArenas  [2]mem.Address // the constructor and destructor of the lock on HotSpot's arenas, or 0
	messagePath [2]mem.Address // from VM_ReportJavaOutOfMemory to its message; the second may be 0
	processors  int
	classCount  mem.Address
	threadCount mem.Address
	objectKlass oop.Klass
}

// versions has what differs between JDKs, and cannot be told from libjvm's symbols. The roots
// moved into OopStorage between 12 and 16, which therefore have no row.
var versions = []struct {
	jdks         jvmversion.Range
	roots        []vmRoot
	klassClosure bool // ClassLoaderData::oops_do takes one, for the mirrors
	messagePath  [2]mem.Address
}{
	{jvmversion.Range{From: 8, To: 8}, rootsBeforeStorage("always_strong_oops_do"), true, [2]mem.Address{48, 8}},
	{jvmversion.Range{From: 9, To: 9}, rootsBeforeStorage("always_strong_oops_do"), true, [2]mem.Address{48}},
	{jvmversion.Range{From: 10, To: 10}, rootsBeforeStorage("always_strong_oops_do"), false, [2]mem.Address{48}},
	{jvmversion.Range{From: 11, To: 11}, rootsBeforeStorage("oops_do"), false, [2]mem.Address{48}},
	{jvmversion.Range{From: 17, To: 25}, nil, false, [2]mem.Address{16}},
}

// vmRoot is a function that gives some of the JVM's own roots to a closure.
type vmRoot struct{ function, detail string }

func rootsBeforeStorage(dictionary string) []vmRoot {
	return []vmRoot{
		{"Universe::oops_do", "Universe"},
		{"SystemDictionary::" + dictionary, "SystemDictionary"},
		{"ObjectSynchronizer::oops_do", "monitor"},
		{"Management::oops_do", "Management"},
		{"JvmtiExport::oops_do", "JVMTI"},
	}
}

// locate only reads. Its error names everything that is missing.
func locate(vm *vmvars.VM) (addresses, oop.Layout, error) {
	q := vm.Query()
	release := q.CString(q.Word(q.Field("Abstract_VM_Version::_s_vm_release")))
	version, err := jvmversion.Parse(release)
	if err != nil {
		return addresses{}, oop.Layout{}, err
	}
	for _, row := range versions {
		if !row.jdks.Contains(version) {
			continue
		}
		layout := oop.ReadLayout(q, version)
		a := addresses{
			alignment:   layout.Alignment,
			references:  locateReferences(q, &layout),
			heap:        locateSpaces(q),
			roots:       locateRoots(q, row.roots, row.klassClosure),
			stacks:      locateStacks(q),
			chunks:      locateChunks(q),
			closures:    locateClosures(q),
			lockArenas:  locateArenaLock(q),
			messagePath: row.messagePath,
			classCount:  hotspot.ClassCount(q),
			threadCount: q.Field("Threads::_number_of_threads"),
			objectKlass: locateObjectKlass(q),
			// Early updates of JDK 8 keep only the machine's count, which ignores the process's affinity.
			processors: min(runtime.NumCPU(), int(q.Int(q.Symbol("os::_initial_active_processor_count", "os::_processor_count")))),
		}
		q.Check(version.Feature >= 17 || !q.Enabled("UseZGC") && !q.Enabled("UseShenandoahGC"),
			"ZGC and Shenandoah can be traced from JDK 17")
		return a, layout, q.Err()
	}
	return addresses{}, oop.Layout{}, fmt.Errorf("the tracer knows JDK 8 to 11 and 17 to 25, and this is %s", release)
}

// locateObjectKlass returns the first of HotSpot's well-known classes, which older JDKs number from 1.
func locateObjectKlass(q *vmvars.Query) oop.Klass {
	table := q.Symbol("vmClasses::_klasses", "SystemDictionary::_well_known_klasses")
	return oop.Klass(cmp.Or(q.Word(table), q.Word(table+mem.WordSize)))
}

func locateArenaLock(q *vmvars.Query) [2]mem.Address {
	for _, class := range []string{"ChunkPoolLocker", "ThreadCritical"} {
		lock, unlock := class+"::"+class+"()", class+"::~"+class+"()"
		if q.HasSymbol(lock) && q.HasSymbol(unlock) {
			return [2]mem.Address{q.Symbol(lock), q.Symbol(unlock)}
		}
	}
	return [2]mem.Address{}
}

// optionalSymbol returns 0 for a symbol that some JDKs do without.
func optionalSymbol(q *vmvars.Query, name string) mem.Address {
	if !q.HasSymbol(name) {
		return 0
	}
	return q.Symbol(name)
}

// virtualIndex returns the place of a function, by any of its names, in a vtable that a closure can copy.
func virtualIndex(q *vmvars.Query, class string, names ...string) int {
	index := slices.Index(q.VirtualFunctions(class), q.Symbol(names...))
	if !q.Check(index >= 0 && index < vtableSize, "%s is not in its vtable, perhaps because another tool has patched it", names[0]) {
		return 0
	}
	return index
}
