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
			jdks: jdk(8, 8), purpose: "objects, as they are marked", action: onObject, object: 2, during: Full,
			site: klassMethod(allKlasses, "oop_follow_contents(ParCompactionManager*, oopDesc*)"),
		},
		objects(jdk(9, 11), "objects, as they are marked", Full, unchecked,
			klassMethod(allKlasses, "oop_pc_follow_contents(oopDesc*, ParCompactionManager*)")),
		{
			jdks: movesWhileUpdating, purpose: "objects, as they are marked", action: onObject, object: 1, during: Full, blind: true,
			site: dispatch(butObjectArrays, "PCIterateMarkAndPushClosure"),
		},
		objects(jdk(23, 23), "objects, as they are marked", Full, unchecked,
			dispatch(butObjectArrays, "PCIterateMarkAndPushClosure")),
		objects(since(24), "objects, as they are marked", Full, unchecked,
			dispatch(butObjectArrays, "PCMarkAndPushClosure")),
		{
			jdks: movesWhileUpdating, purpose: "object arrays, as they are moved", action: onObject, object: 1, during: Full, blind: true,
			site: dispatch(objectArrays, "PCAdjustPointerClosure"),
		},
		walkAt(movesWhileUpdating, "all objects instead, when elements are wanted", onPauseWorker, task("PSAdjustTask")),
		objects(since(23), "object arrays, as they are adjusted", Full, unchecked,
			dispatch(objectArrays, "PCAdjustPointerClosure")),
		{
			jdks: since(23), purpose: "object arrays, region by region", action: onArrayPart, object: 1, during: Full, bounded: true,
			site: boundedDispatch(objectArrays, "PCAdjustPointerClosure"),
		},
	},
	locate: locateParallel,
	begin:  beginParallel,
	walk:   walkParallel,
}

// These JDKs move objects while they update pointers, so an array's elements cannot be followed then.
var movesWhileUpdating = jdk(17, 22)

// parallelUnit is the bytes of heap that a worker takes at a time.
const parallelUnit = 1 << 20

type parallelHeap struct {
	marks bitmap
	size  mem.Address // 0 where no walk is needed
}

var ps parallelHeap

func locateParallel(p *planner) func() {
	var found parallelHeap
	if movesWhileUpdating.Contains(p.Version) {
		start, words := p.reserved()
		shift := mem.Address(bits.TrailingZeros(uint(p.layout.Alignment)))
		// ParMarkBitMap starts with the range that it covers, and then its begin bits and their number.
		if m := p.Words(p.Symbol("PSParallelCompact::_mark_bitmap"), 4); m != nil &&
			p.Check(m[0] == start && m[1] == words && m[3] == words*mem.WordSize>>shift, "Parallel's mark bitmap does not cover the heap") {
			found = parallelHeap{bitmap{words: m[2], start: start, shift: shift}, words * mem.WordSize}
		}
	}
	return func() { ps = found }
}

//go:nosplit
func beginParallel(Kind) {
	if pass.Elements && ps.size != 0 {
		offerWalk((ps.size+parallelUnit-1)/parallelUnit, false)
	}
}

//go:nosplit
func walkParallel(w *Worker, unit mem.Address) bool {
	from := unit * parallelUnit
	return w.scan(&ps.marks, ps.marks.start+from, ps.marks.start+min(from+parallelUnit, ps.size))
}
