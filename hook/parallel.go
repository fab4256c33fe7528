package hook

import (
	"math/bits"

	"github.com/heaptap/heaptap/internal/mem"
)

// Parallel marks in a bitmap, so no header check applies. Since JDK 17 it marks object arrays
// without a slot, and they come from the phase that updates pointers.
var parallel = &collector{
	name:    "Parallel",
	jdks:    serial.jdks,
	heaps:   []string{"ParallelScavengeHeap"},
	tracers: map[Kind][]string{Full: {"ParallelOldTracer"}},
	rows: []row{
		{
			jdks: jdk(8, 8), purpose: "objects, as they are marked", action: (*Engine).onObject,
			site:   klassMethod(allKlasses, "oop_follow_contents(ParCompactionManager*, oopDesc*)"),
			object: 2, armed: during(Full),
		},
		objects(jdk(9, 11), "objects, as they are marked", Full, unchecked,
			klassMethod(allKlasses, "oop_pc_follow_contents(oopDesc*, ParCompactionManager*)")),
		{
			jdks: movesWhileUpdating, purpose: "objects, as they are marked", action: (*Engine).onObject,
			site:   dispatch(butObjectArrays, "PCIterateMarkAndPushClosure"),
			object: 1, armed: during(Full), unlessElements: true,
		},
		objects(since(23), "objects, as they are marked", Full, unchecked, firstOf(
			dispatch(butObjectArrays, "PCMarkAndPushClosure"),
			dispatch(butObjectArrays, "PCIterateMarkAndPushClosure"))),
		{
			jdks: movesWhileUpdating, purpose: "object arrays, as they are moved", action: (*Engine).onObject,
			site:   dispatch(objectArrays, "PCAdjustPointerClosure"),
			object: 1, armed: during(Full), unlessElements: true,
		},
		scanAt(movesWhileUpdating, "all objects instead, when elements are wanted", (*Engine).onPauseWorker, task("PSAdjustTask")),
		objects(since(23), "object arrays, as they are adjusted", Full, unchecked,
			dispatch(objectArrays, "PCAdjustPointerClosure")),
		{
			jdks: since(23), purpose: "object arrays, region by region", action: (*Engine).onArrayPart,
			site:   boundedDispatch(objectArrays, "PCAdjustPointerClosure"),
			object: 1, armed: during(Full), bounded: true,
		},
	},
	locate:     locateParallel,
	begin:      (*Engine).beginParallel,
	scanUnit:   (*Engine).scanParallel,
	nearlyFull: parallelOldShare,
}

// parallelOldShare is about the old generation's percentage of the heap. Once that is full, the
// GC overhead limit can end the JVM whatever the young generation has left.
const parallelOldShare = 65

// These JDKs move objects while they update pointers, so an array's elements cannot be followed then.
var movesWhileUpdating = jdk(17, 22)

// parallelUnit is the bytes of heap that a worker takes at a time.
const parallelUnit = 1 << 20

type parallelHeap struct {
	marks bitmap
	size  mem.Address // 0 where no scan is needed
}

func locateParallel(p *planner) {
	if movesWhileUpdating.Contains(p.Version) {
		start, words := p.reserved()
		shift := mem.Address(bits.TrailingZeros(uint(p.layout.Alignment)))
		// ParMarkBitMap starts with the range that it covers, and then its begin bits and their number.
		if m := p.Words(p.Symbol("PSParallelCompact::_mark_bitmap"), 4); m != nil &&
			p.Check(m[0] == start && m[1] == words && m[3] == words*mem.WordSize>>shift, "Parallel's mark bitmap does not cover the heap") {
			p.heap.parallel = parallelHeap{bitmap{words: m[2], start: start, shift: shift}, words * mem.WordSize}
		}
	}
}

//go:nosplit
func (e *Engine) beginParallel(Kind) {
	if size := e.heap.parallel.size; e.pass.Elements && size != 0 {
		e.offerScan((size+parallelUnit-1)/parallelUnit, false)
	}
}

//go:nosplit
func (e *Engine) scanParallel(w *Worker, unit mem.Address) bool {
	h, from := &e.heap.parallel, unit*parallelUnit
	return e.scanRange(w, &h.marks, h.marks.start+from, h.marks.start+min(from+parallelUnit, h.size))
}
