package hook

import (
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
)

// A G1 cycle marks the old regions in a bitmap, and takes the survivors (its root regions) to be
// live without marking them. So survivors come through slots as they are scanned, and the rest from
// a walk on the marking thread, just before the Cleanup pause.
var g1 = &collector{
	name:    "G1",
	jdks:    []jvmversion.Range{jdk(8, 8), jdk(11, 11), jdk(17, 17), since(20)},
	heaps:   []string{"G1CollectedHeap"},
	tracers: map[Kind][]string{Full: {"SerialOldTracer", "G1FullGCTracer"}, Concurrent: {"G1OldTracer"}},
	rows: []row{
		{jdks: jdk(8, 8), purpose: "know when survivors are being scanned", action: onRootRegionScan, site: task("CMRootRegionScanTask")},
		{jdks: since(11), purpose: "know when survivors are being scanned", action: onRootRegionScan, site: task("G1CMRootRegionScanTask")},
		objects(jdk(8, 8), "survivors, as a cycle scans them", Concurrent, unchecked,
			klassMethod(butTypeArrays, "oop_oop_iterate_nv(oopDesc*, G1RootRegionScanClosure*)")),
		survivingArrays(jdk(8, 8), klassMethod(typeArrays, "oop_oop_iterate_nv(oopDesc*, G1RootRegionScanClosure*)")),
		objects(jdk(11, 17), "survivors, as a cycle scans them", Concurrent, unchecked,
			dispatch(butTypeArrays, "G1RootRegionScanClosure")),
		survivingArrays(jdk(11, 17), dispatch(typeArrays, "G1RootRegionScanClosure")),
		objects(since(20), "survivors, as a cycle scans them", Concurrent, unchecked,
			dispatch(allKlasses, "G1RootRegionScanClosure")),
		walkAt(jdk(8, 11), "old objects, before Cleanup", onCleanup, virtual("VM_CGC_Operation", "VM_CGC_Operation::doit_prologue")),
		walkAt(since(17), "old objects, before Cleanup", onCleanup, virtual("VM_G1PauseCleanup", "VM_G1PauseConcurrent::doit_prologue")),

		markSweepRows[0], // JDK 8's full collection is Serial's
		walkAt(since(11), "objects, after a full collection's marking", onPauseWorker, task("G1FullGCPrepareTask")),
		walkAt(since(21), "the same, when nothing is compacted", onPauseWorker, task("G1FullGCResetMetadataTask")),

		{purpose: "turn our own request into a concurrent cycle", action: onCollect, site: heapMethod("collect")},
		{jdks: jdk(8, 8), purpose: stopAtExit.purpose, site: stopAtExit.site, action: onStopUnlessAsking},
		{jdks: since(11), purpose: stopAtExit.purpose, site: stopAtExit.site, action: onStop},
	},
	locate: locateG1,
	begin:  beginG1,
	young:  forgetYoungRegions,
	walk:   walkG1,
	cycle:  requestG1Cycle,
}

// survivingArrays is a row for the JDKs whose fillers are plain int arrays.
func survivingArrays(jdks jvmversion.Range, at site) row {
	r := objects(jdks, "surviving primitive arrays, less fillers", Concurrent, unchecked, at)
	r.action, r.alwaysInGo = onSurvivingArray, true
	return r
}

// onSurvivingArray tells a filler by its header: whatever was copied to a survivor region has an age.
//
//go:nosplit
func onSurvivingArray(frame *asm.Frame) {
	h, array := &g1Found, mem.Address(frame.Args[1])
	region := h.region((array - h.marks[0].start) >> (h.regionShift & 63))
	isYoung := h.tag == 0 || (region+h.tag).U32()&h.youngMask != 0
	if !isYoung || array.Word()&h.ageAndLock != h.unlocked {
		onObject(frame)
	}
}

// g1Heap is where G1 keeps what the walk needs.
type g1Heap struct {
	regions, regionCount mem.Address // the table of pointers to regions
	bottom, top, tag     mem.Address // offsets in a region; tag is 0 on JDK 8
	regionShift          mem.Address
	ageAndLock, unlocked mem.Address // of a header
	youngMask            uint32
	archiveMask          uint32
	marks                [2]bitmap
	// Up to JDK 17 two bitmaps take turns. For each kind of pass, choice is where G1 points to the
	// one that holds its marks, and first is the value that stands for marks[0].
	choice [kinds]mem.Address
	first  mem.Address
	// cleanup is the vtable of the closure that tells Cleanup from Remark, where one operation runs both.
	cleanup      mem.Address
	fullIsWalked bool
	cycles       g1Cycles
}

var (
	g1Found g1Heap
	// g1WasOld has a byte for each region: whether it was old when the cycle began.
	g1WasOld mem.Buffer
)

//go:nosplit
func (h *g1Heap) region(i mem.Address) mem.Address { return *mem.Index[mem.Address](h.regions, i) }

//go:nosplit
func beginG1(kind Kind) {
	h := &g1Found
	if kind == Full && !h.fullIsWalked {
		return
	}
	offerWalk(h.regionCount, kind == Concurrent)
	if kind == Full {
		return
	}
	cyclesStarted.Add(1)
	if !g1WasOld.Reserve(h.regionCount) {
		pass.spoiled.Store(true)
		return
	}
	// A failed evacuation later in the cycle can set marks in a young region, whose objects were
	// counted as survivors or are newer than the cycle. No young collection can start before this ends.
	for i := range h.regionCount {
		region := h.region(i)
		old := region != 0 && (region+h.top).Word() > (region+h.bottom).Word()
		*mem.Index[bool](g1WasOld.Base, i) = old && (region+h.tag).U32()&h.youngMask == 0 || h.tag == 0
	}
}

// forgetYoungRegions runs before each young collection of a cycle. Remark frees empty old regions,
// and on JDK 11 to 17 a failed evacuation of one that has since become young sets marks in the
// very bitmap that is walked.
//
//go:nosplit
func forgetYoungRegions() {
	h := &g1Found
	if h.tag == 0 || h.choice[Concurrent] == 0 || !passIsSound() {
		return
	}
	for i := range h.regionCount {
		if wasOld := mem.Index[bool](g1WasOld.Base, i); *wasOld && (h.region(i)+h.tag).U32()&h.youngMask != 0 {
			*wasOld = false
		}
	}
}

// onRootRegionScan runs the task itself, so as to know when it is over. A full collection does not
// wait for it before starting a pass. A young one does wait, inside its pause.
//
//go:nosplit
func onRootRegionScan(frame *asm.Frame) {
	w, _ := currentWorker()
	if w == nil {
		return
	}
	// The pause that started the cycle may not be quite over, and would seem to be waiting.
	for w.setConcurrent(true); !w.Interrupted() && w.isAwaited(); {
		mem.Yield()
	}
	pass.scanners.Add(1)
	frame.CallOriginal()
	pass.scanners.Add(-1)
	w.setConcurrent(false)
}

//go:nosplit
func onCleanup(frame *asm.Frame) {
	if g1Found.cleanup == 0 || holdsCleanupClosure(mem.Address(frame.Args[0])) {
		joinWalk(Concurrent, true)
	}
}

// holdsCleanupClosure looks through the operation's fields for the closure. Both are locals of the
// marking thread's loop, so only a pointer into that frame is followed.
//
//go:nosplit
func holdsCleanupClosure(operation mem.Address) bool {
	const fields, frameSize = 7, 2048
	for i := range mem.Address(fields) {
		field := *mem.Index[mem.Address](operation, i)
		if field-operation+frameSize < 2*frameSize && field%mem.WordSize == 0 && field.Word() == g1Found.cleanup {
			return true
		}
	}
	return false
}

//go:nosplit
func walkG1(w *Worker, i mem.Address) bool {
	h := &g1Found
	region := h.region(i)
	if region == 0 || w.concurrent && !*mem.Index[bool](g1WasOld.Base, i) {
		return true
	}
	bottom, top := (region + h.bottom).Word(), (region + h.top).Word()
	// Marking may pass over the closed regions of the class archive, where all is live.
	if tag := (region + h.tag).U32(); tag&h.archiveMask != 0 && tag&1 != 0 {
		for o := oop.Object(bottom); o < oop.Object(top); o += oop.Object(o.Size()) {
			w.visit(o, false)
		}
		return true
	}
	marks := &h.marks[0]
	if choice := h.choice[pass.kind%kinds]; choice != 0 && choice.Word() != h.first {
		marks = &h.marks[1]
	}
	return w.scan(marks, bottom, top)
}
