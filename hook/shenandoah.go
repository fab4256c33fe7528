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
		scanAt(since(17), "objects, after marking", (*Engine).onShenandoahMarked, task("ShenandoahReferenceProcessorTask")),
		stopAtExit,
	},
	locate:     locateShenandoah,
	begin:      (*Engine).beginShenandoahCollection,
	beginsLate: true,
	scanUnit:   (*Engine).scanShenandoahRegion,
}

type shenandoahHeap struct {
	regions, regionCount mem.Address
	state, bottom, top   mem.Address // offsets in a region
	withoutObjects       uint32      // a bit for each state in which no object starts in a region
	marks                bitmap
	inPause              mem.Address
	global, globalSize   mem.Address // in generational mode, the generation that spans the heap

	hadPass bool // the running collection has had its pass
}

func locateShenandoah(p *planner) {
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
	p.heap.shenandoah = h
}

//go:nosplit
func (e *Engine) beginShenandoahCollection(Kind) {
	h := &e.heap.shenandoah
	h.hadPass = false
	if h.global != 0 {
		e.running[Concurrent].Kind = Young // until it proves to be global
	}
}

//go:nosplit
func (e *Engine) onShenandoahMarked(frame *asm.Frame) {
	h := &e.heap.shenandoah
	if h.global != 0 && !h.isGlobal(mem.Address(frame.Args[0])) {
		return
	}
	inPause, c := h.inPause.U8() != 0, &e.running[Concurrent]
	e.lock.Acquire()
	if !h.hadPass && c.start != 0 {
		if c.Kind = Concurrent; inPause {
			c.Kind = Full
		}
		// Shenandoah starts its own cycles as late as it can, and finishes one that is delayed in a pause.
		sitsOut := !inPause && mem.Equal(c.cause.CText(), "Concurrent GC") && e.canSpareScan()
		if !sitsOut && e.beginPass(Concurrent) {
			e.offerScan(h.regionCount, true)
		}
	}
	h.hadPass = true
	e.lock.Release()
	e.joinScan(Concurrent, !inPause)
}

// isGlobal reports whether a task works for the global generation: both then point to that
// generation's reference processor.
//
//go:nosplit
func (h *shenandoahHeap) isGlobal(task mem.Address) bool {
	const firstField, taskWords, lowestPointer = 3, 5, 1 << 16
	for i := mem.Address(firstField); i < taskWords; i++ {
		field := *mem.Index[mem.Address](task, i)
		for j := range h.globalSize / mem.WordSize {
			if field >= lowestPointer && field == *mem.Index[mem.Address](h.global, j) {
				return true
			}
		}
	}
	return false
}

//go:nosplit
func (e *Engine) scanShenandoahRegion(w *Worker, i mem.Address) bool {
	h := &e.heap.shenandoah
	region := *mem.Index[mem.Address](h.regions, i)
	if h.withoutObjects>>((region+h.state).U32()%32)&1 != 0 {
		return true
	}
	return e.scanRange(w, &h.marks, (region + h.bottom).Word(), (region + h.top).Word())
}
