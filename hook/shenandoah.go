package hook

import (
	"math/bits"
	"slices"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
)

// Shenandoah processes references straight after marking, in concurrent, degenerated and full
// collections alike, and frees nothing until that is done.
var shenandoah = &collector{
	name:    "Shenandoah",
	jdks:    []jvmversion.Range{jdk(17, 17), since(20)},
	heaps:   []string{"ShenandoahGenerationalHeap", "ShenandoahHeap"},
	tracers: map[Kind][]string{Concurrent: {"ShenandoahTracer"}},
	rows: []row{
		walkAt(since(17), "objects, after marking", onShenandoahMarked, task("ShenandoahReferenceProcessorTask")),
		stopAtExit,
	},
	locate:     locateShenandoah,
	begin:      beginShenandoahCollection,
	beginsLate: true,
	walk:       walkShenandoah,
}

type shenandoahHeap struct {
	regions, regionCount mem.Address
	state, bottom, top   mem.Address // offsets in a region
	withoutObjects       uint32      // a bit for each state in which no object starts in a region
	marks                bitmap
	inPause              mem.Address
	global, globalSize   mem.Address // in generational mode, the generation that spans the heap
}

var shen shenandoahHeap

func locateShenandoah(p *planner) func() {
	heap := p.jvm.heap
	h := shenandoahHeap{
		regions:     p.Word(heap + p.Field("ShenandoahHeap::_regions")),
		regionCount: p.Word(heap + p.Field("ShenandoahHeap::_num_regions")),
		state:       p.Field("ShenandoahHeapRegion::_state"),
		bottom:      p.Field("ShenandoahHeapRegion::_bottom"),
		top:         p.Field("ShenandoahHeapRegion::_top"),
		inPause:     heap + p.Field("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"),
	}
	for _, state := range []string{"empty_uncommitted", "empty_committed", "humongous_cont", "trash"} {
		h.withoutObjects |= 1 << p.Constant("ShenandoahHeapRegion::_"+state)
	}
	if p.heapClasses[0] == "ShenandoahGenerationalHeap" {
		h.global, h.globalSize = p.Word(heap+p.Field("ShenandoahHeap::_global_generation")), p.Size("ShenandoahGeneration")
	}
	p.layout.Evacuates, p.layout.ForwardedHeaders = true, p.Enabled("UseCompactObjectHeaders")

	start, words := p.reserved()
	p.Check(h.regionCount*p.Word(p.Field("ShenandoahHeapRegion::RegionSizeBytes")) == words*mem.WordSize &&
		p.Word(p.Word(h.regions)+h.bottom) == start, "Shenandoah's regions do not cover the heap")
	// The marking context starts with a shift, the heap's start and size, the bits and their number.
	shift := mem.Address(bits.TrailingZeros(uint(p.layout.Alignment)))
	for _, f := range p.pointees(p.Size("ShenandoahHeap"), 5) {
		if uint32(f[0]) == uint32(shift-3) && slices.Equal(f[1:3], []mem.Address{start, words}) && f[4] == 2*words*mem.WordSize>>shift {
			h.marks = bitmap{words: f[3], start: start, shift: shift - 1, paired: true}
		}
	}
	p.Check(h.marks.words != 0, "Shenandoah's mark bitmap was not found")
	return func() { shen = h }
}

// shenandoahMarked is set once the running collection has had its pass.
var shenandoahMarked bool

//go:nosplit
func beginShenandoahCollection(Kind) {
	shenandoahMarked = false
	if shen.global != 0 {
		running[Concurrent].Kind = Young // until it proves to be global
	}
}

//go:nosplit
func onShenandoahMarked(frame *asm.Frame) {
	if shen.global != 0 && !isGlobal(mem.Address(frame.Args[0])) {
		return
	}
	inPause, c := shen.inPause.U8() != 0, &running[Concurrent]
	pass.lock.Acquire()
	if !shenandoahMarked && c.start != 0 && beginPass(Concurrent) {
		offerWalk(shen.regionCount, true)
		if c.Kind = Concurrent; inPause {
			c.Kind = Full
		}
	}
	shenandoahMarked = true
	pass.lock.Release()
	joinWalk(Concurrent, !inPause)
}

// isGlobal reports whether a task works for the global generation: both then point to that
// generation's reference processor.
//
//go:nosplit
func isGlobal(task mem.Address) bool {
	const firstField, taskWords, lowestPointer = 3, 5, 1 << 16
	for i := mem.Address(firstField); i < taskWords; i++ {
		field := *mem.Index[mem.Address](task, i)
		for j := range shen.globalSize / mem.WordSize {
			if field >= lowestPointer && field == *mem.Index[mem.Address](shen.global, j) {
				return true
			}
		}
	}
	return false
}

//go:nosplit
func walkShenandoah(w *Worker, i mem.Address) bool {
	region := *mem.Index[mem.Address](shen.regions, i)
	if shen.withoutObjects>>((region+shen.state).U32()%32)&1 != 0 {
		return true
	}
	return w.scan(&shen.marks, (region + shen.bottom).Word(), (region + shen.top).Word())
}
