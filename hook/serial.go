package hook

import "github.com/heaptap/heaptap/jvmversion"

// Serial's full collection shows each live object to a slot as it marks it. Since JDK 9 it marks
// object arrays without one, so those come from the later phase that adjusts pointers. There the
// header check would be wrong, as an object that stays in place has lost its mark, and it is not
// needed: the only dead objects in that phase are fillers, which are never object arrays.
var markSweepRows = []row{
	objects(jdk(8, 8), "objects, as they are marked", Full, headerMark,
		klassMethod(allKlasses, "oop_follow_contents(oopDesc*)")),
	objects(since(9), "objects, as they are marked", Full, headerMark, firstOf(
		dispatch(butObjectArrays, "MarkAndPushClosure"),
		klassMethod(butObjectArrays, "oop_oop_iterate_nv(oopDesc*, MarkAndPushClosure*)"))),
	objects(jdk(9, 9), "object arrays, as they are adjusted", Full, unchecked,
		klassMethod(objectArrays, "oop_ms_adjust_pointers(oopDesc*)")),
	objects(since(10), "object arrays, as they are adjusted", Full, unchecked, firstOf(
		dispatch(objectArrays, "AdjustPointerClosure"),
		klassMethod(objectArrays, "oop_oop_iterate_nv(oopDesc*, AdjustPointerClosure*)"))),
}

var serial = &collector{
	name:    "Serial",
	jdks:    []jvmversion.Range{jdk(8, 11), jdk(17, 17), since(20)},
	heaps:   []string{"SerialHeap", "GenCollectedHeap"},
	tracers: map[Kind][]string{Full: {"SerialOldTracer"}},
	rows:    markSweepRows,
}

// markSweep is Parallel with -XX:-UseParallelOldGC, whose full collection is Serial's.
var markSweep = &collector{
	name:       "Parallel",
	jdks:       []jvmversion.Range{jdk(8, 11)},
	heaps:      []string{"ParallelScavengeHeap"},
	flag:       "-UseParallelOldGC",
	tracers:    serial.tracers,
	nearlyFull: parallelOldShare,
	rows:       markSweepRows,
}
