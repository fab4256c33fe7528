package hook

import (
	"errors"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
)

// A G1 cycle marks the old regions in a bitmap, and takes the survivors (its root regions) to be
// live without marking them. So survivors come through slots as they are scanned, and the rest from
// the bitmap, on the marking thread, just before the Cleanup pause.
var g1 = &collector{
	name:    "G1",
	jdks:    []jvmversion.Range{jdk(8, 8), jdk(11, 11), jdk(17, 17), since(20)},
	heaps:   []string{"G1CollectedHeap"},
	tracers: map[Kind][]string{Full: {"SerialOldTracer", "G1FullGCTracer"}, Concurrent: {"G1OldTracer"}},
	rows: []row{
		{
			purpose: "know when survivors are being scanned", action: (*Engine).onRootRegionScan,
			site: firstOf(task("G1CMRootRegionScanTask"), task("CMRootRegionScanTask")),
		},
		objects(fillersHaveAClass, "survivors, as a cycle scans them", Concurrent, unchecked, rootRegionScan(allKlasses)),
		objects(fillersAreIntArrays, "survivors, as a cycle scans them", Concurrent, unchecked, rootRegionScan(butTypeArrays)),
		{
			jdks: fillersAreIntArrays, purpose: "surviving primitive arrays, less fillers", action: (*Engine).onSurvivingArray,
			site: rootRegionScan(typeArrays), object: 1, armed: during(Concurrent), alwaysInGo: true,
		},
		{
			jdks: oldFillersAreScanned, purpose: "know which young pause starts a cycle", action: (*Engine).onConcurrentStart,
			site: virtual("NoteStartOfMarkHRClosure", "NoteStartOfMarkHRClosure::do_heap_region"),
		},
		{
			jdks: oldFillersAreScanned, purpose: "tag the fillers of that pause", action: (*Engine).onFill,
			site: heapMethod("fill_with_dummy_object"), armed: inConcurrentStart,
		},
		scanAt(since(8), "old objects, before Cleanup", (*Engine).onCleanup, firstOf(
			virtual(g1CleanupOperation, "VM_G1PauseConcurrent::doit_prologue"),
			virtual("VM_G1Concurrent", "VM_G1Concurrent::doit_prologue"),
			virtual("VM_CGC_Operation", "VM_CGC_Operation::doit_prologue"))),

		markSweepRows[0], // JDK 8's full collection is Serial's
		scanAt(since(11), "objects, after a full collection's marking", (*Engine).onPrepareWorker, task("G1FullGCPrepareTask")),
		countsAsAdjusted(jdk(11, 17)),
		countsAsAdjusted(since(21)),
		scanAt(since(21), "the same, when nothing is compacted", (*Engine).onPauseWorker, task("G1FullGCResetMetadataTask")),

		{purpose: "turn our own request into a concurrent cycle", action: (*Engine).onCollect, site: heapMethod("collect")},
		{jdks: jdk(8, 8), purpose: stopAtExit.purpose, site: stopAtExit.site, action: (*Engine).onStopUnlessRequested},
		{jdks: since(11), purpose: stopAtExit.purpose, site: stopAtExit.site, action: (*Engine).onStop},
	},
	locate:       locateG1,
	begin:        (*Engine).beginG1,
	beforeYoung:  (*Engine).forgetYoungRegions,
	afterYoung:   (*Engine).stopTaggingFillers,
	scanUnit:     (*Engine).scanG1Region,
	requestCycle: (*Engine).requestG1Cycle,
}

// g1CleanupOperation is missing where one VM operation runs both Remark and Cleanup, by a closure.
const g1CleanupOperation = "VM_G1PauseCleanup"

// countsAsAdjusted saves a pass over the heap, since G1 reads every object then anyway. In these JDKs that
// phase follows whenever G1FullGCPrepareTask has run. Some vendors' closure is a template, and they do without.
func countsAsAdjusted(jdks jvmversion.Range) row {
	r := objects(jdks, "counts alone, as objects are adjusted", Full, unchecked, firstOf(dispatch(allKlasses, "G1AdjustClosure"), nowhere))
	r.onlyCounts = true
	return r
}

func rootRegionScan(selected klasses) site {
	return firstOf(
		dispatch(selected, "G1RootRegionScanClosure"),
		klassMethod(selected, "oop_oop_iterate_nv(oopDesc*, G1RootRegionScanClosure*)"))
}

// g1Heap is where G1 keeps what the scan needs.
type g1Heap struct {
	regions, regionCount mem.Address // the table of pointers to regions
	bottom, top, tag     mem.Address // offsets in a region; tag is 0 on JDK 8
	regionShift          mem.Address
	youngMask            uint32
	humongousMask        uint32
	archiveMask          uint32
	marks                [2]bitmap
	// Up to JDK 17 two bitmaps take turns. For each kind of pass, choice is where G1 points to the
	// one that holds its marks, and first is the value that stands for marks[0].
	choice [kinds]mem.Address
	first  mem.Address
	// The vtables of the closures that tell Remark from Cleanup, where one operation runs both.
	remark, cleanup mem.Address
	fullIsScanned   bool
	fillers         g1Fillers
	cycles          g1Cycles

	// oldAtStart has a bool for each region: whether it was old when the cycle began.
	oldAtStart       mem.Address
	isTaggingFillers bool
	// adjustCounts is set in a full collection whose scan leaves to the slots all that they will see.
	adjustCounts bool
}

func (h *g1Heap) reserveMemory() error {
	if h.regionCount == 0 {
		return nil
	}
	if h.oldAtStart = mem.Map(h.regionCount); h.oldAtStart == 0 {
		return errors.New("there is no memory for a table of G1's regions")
	}
	return nil
}

//go:nosplit
func (h *g1Heap) region(i mem.Address) mem.Address { return *mem.Index[mem.Address](h.regions, i) }

//go:nosplit
func (h *g1Heap) isYoung(region mem.Address) bool { return (region+h.tag).U32()&h.youngMask != 0 }

//go:nosplit
func (h *g1Heap) wasOld(i mem.Address) *bool { return mem.Index[bool](h.oldAtStart, i) }

//go:nosplit
func (e *Engine) beginG1(kind Kind) {
	h := &e.heap.g1
	h.adjustCounts = false
	if kind == Full {
		if h.fullIsScanned {
			e.offerScan(h.regionCount, false)
		}
		return
	}
	e.offerScan(h.regionCount, true)
	e.cycles.started.Add(1)
	// A failed evacuation later in the cycle can set marks in a young region, whose objects were
	// counted as survivors or are newer than the cycle. No young collection can start before this ends.
	for i := range h.regionCount {
		region := h.region(i)
		isUsed := region != 0 && (region+h.top).Word() > (region+h.bottom).Word()
		*h.wasOld(i) = isUsed && !h.isYoung(region) || h.tag == 0
	}
}

// forgetYoungRegions runs before each young collection of a cycle. Remark frees empty old regions,
// and on JDK 11 to 17 a failed evacuation of one that has since become young sets marks in the
// very bitmap that is scanned.
//
//go:nosplit
func (e *Engine) forgetYoungRegions() {
	h := &e.heap.g1
	if h.tag == 0 || h.choice[Concurrent] == 0 || !e.passIsSound() {
		return
	}
	for i := range h.regionCount {
		if wasOld := h.wasOld(i); *wasOld && h.isYoung(h.region(i)) {
			*wasOld = false
		}
	}
}

// onRootRegionScan runs the task itself, so as to know when it is over. A full collection does not
// wait for it before starting a pass. A young one does wait, inside its pause.
//
//go:nosplit
func (e *Engine) onRootRegionScan(frame *asm.Frame) {
	w := e.currentWorker()
	if w == nil {
		return
	}
	// The pause that started the cycle may not be quite over, and would seem to be waiting.
	w.watchSafepoints(e.jvm.suspendAll)
	for !w.Interrupted() && w.safepointIsWaiting() {
		mem.Yield()
	}
	e.pass.rootRegionThreads.Add(1)
	frame.CallOriginal()
	e.pass.rootRegionThreads.Add(-1)
	w.watchSafepoints(0)
}

//go:nosplit
func (e *Engine) onPrepareWorker(frame *asm.Frame) {
	for i := range e.slotCount {
		if e.slots[i%collectorSlots].onlyCounts && e.onlyCounts() {
			e.heap.g1.adjustCounts = true
		}
	}
	e.onPauseWorker(frame)
}

//go:nosplit
func (e *Engine) onCleanup(frame *asm.Frame) {
	if h := &e.heap.g1; h.cleanup == 0 || h.closureOf(mem.Address(frame.Args[0])) == h.cleanup {
		e.joinScan(Concurrent, true)
	}
}

// closureOf looks through an operation's fields for its closure, and returns that one's vtable.
// Both are locals of one frame of the marking thread, so only a pointer into that frame is followed.
//
//go:nosplit
func (h *g1Heap) closureOf(operation mem.Address) mem.Address {
	const fields, frameSize = 7, 2048
	for i := range mem.Address(fields) {
		field := *mem.Index[mem.Address](operation, i)
		isLocal := field-operation+frameSize < 2*frameSize && field%mem.WordSize == 0
		if isLocal && (field.Word() == h.cleanup || field.Word() == h.remark) {
			return field.Word()
		}
	}
	return 0
}

//go:nosplit
func (e *Engine) scanG1Region(w *Worker, i mem.Address) bool {
	h := &e.heap.g1
	region := h.region(i)
	if region == 0 || w.isConcurrent() && !*h.wasOld(i) {
		return true
	}
	bottom, top := (region + h.bottom).Word(), (region + h.top).Word()
	// Marking may pass over the closed regions of the class archive, where all is live.
	if tag := (region + h.tag).U32(); tag&h.archiveMask != 0 && tag&1 != 0 {
		for o := oop.Object(bottom); o < oop.Object(top); o += oop.Object(o.Size()) {
			e.visit(w, o, false)
		}
		return true
	}
	// A humongous object is adjusted region by region, through another table.
	if h.adjustCounts && !w.isConcurrent() && (region+h.tag).U32()&h.humongousMask == 0 {
		return true
	}
	marks := &h.marks[0]
	if choice := h.choice[e.pass.kind%kinds]; choice != 0 && choice.Word() != h.first {
		marks = &h.marks[1]
	}
	return e.scanRange(w, marks, bottom, top)
}
