package hook

import (
	"math/bits"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
)

// ZGC keeps a live map in each page. The maps are final, and no object has moved yet, when the
// relocation set is installed. A major cycle does that once for each generation.
var generationalZ = &collector{
	name:    "ZGC",
	jdks:    []jvmversion.Range{since(21)},
	heaps:   []string{"ZCollectedHeap"},
	tracers: map[Kind][]string{Concurrent: {"ZMajorTracer"}},
	rows: []row{
		scanAt(since(21), "objects, before a generation is relocated", (*Engine).onZGenerationMarked, task("ZRelocationSetInstallTask")),
		{
			purpose: "know which young collection is the major cycle's", action: (*Engine).onZMajorMarkStart,
			site: virtual("VM_ZMarkStartYoungAndOld", "VM_ZOperation::doit_prologue"),
		},
		stopAtExit,
	},
	locate:       locateGenerationalZ,
	begin:        (*Engine).beginGenerationalZ,
	scanUnit:     (*Engine).scanZ,
	requestCycle: forceIsConcurrent,

	stallsWhenFull: true,
}

// singleZ is ZGC with one generation. Its names start with X while the two kinds coexist.
func singleZ(prefix string, jdks jvmversion.Range) *collector {
	return &collector{
		name:         "ZGC",
		jdks:         []jvmversion.Range{jdks},
		heaps:        []string{prefix + "CollectedHeap"},
		tracers:      map[Kind][]string{Concurrent: {prefix + "Tracer"}},
		rows:         []row{scanAt(jdks, "objects, before relocation", (*Engine).onZMarked, task(prefix+"RelocationSetInstallTask")), stopAtExit},
		locate:       func(p *planner) { locateSingleZ(p, prefix) },
		begin:        (*Engine).beginSingleZ,
		scanUnit:     (*Engine).scanZ,
		requestCycle: forceIsConcurrent,

		stallsWhenFull: true,
	}
}

const (
	zYoung, zOld = 0, 1
	// zUnit is the page table entries that a worker takes at a time.
	zUnit = 512
)

// zHeap is where ZGC keeps what the scan needs.
type zHeap struct {
	table, granules, granuleShift mem.Address
	base                          mem.Address // where the bits that turn an offset into an address are
	allocator, keepPages, release mem.Address // the last two are its functions

	kind, sequence, start, extent, liveMap mem.Address // offsets in a page
	extentIsSize                           bool
	largeKind                              uint8

	cycles [2]mem.Address // where each generation keeps the number of its cycle
	owners [2]mem.Address // the generations; 0 where there is only one

	scanning     uint8  // the generation whose scan is on offer, or is the next to be
	youngOffered uint64 // the last pass whose young generation was offered for a scan
}

// Offsets in a live map, from its cycle number.
const (
	zLiveSegments = 16
	zLiveBits     = 32
	zLiveBitCount = 40
	zSegments     = 64
)

//go:nosplit
func (h *zHeap) units() mem.Address { return (h.granules + zUnit - 1) / zUnit }

//go:nosplit
func (e *Engine) beginSingleZ(Kind) {
	z := &e.heap.z
	z.scanning = zYoung
	e.offerScan(z.units(), true)
}

//go:nosplit
func (e *Engine) onZMarked(*asm.Frame) { e.joinScan(Concurrent, true) }

//go:nosplit
func (e *Engine) beginGenerationalZ(Kind) { e.heap.z.scanning = zYoung }

//go:nosplit
func (e *Engine) onZMajorMarkStart(*asm.Frame) {
	z := &e.heap.z
	e.lock.Acquire()
	if e.pass.open && z.scanning == zYoung {
		e.offerScan(z.units(), false)
		z.youngOffered = e.pass.Number
	}
	e.lock.Release()
}

//go:nosplit
func (e *Engine) onZGenerationMarked(frame *asm.Frame) {
	z := &e.heap.z
	// The task's first field points into its generation. The two generations lie side by side.
	const taskWords = 8
	generation, size := uint8(zYoung), max(z.owners[0], z.owners[1])-min(z.owners[0], z.owners[1])
	for i := range mem.Address(taskWords) {
		if *mem.Index[mem.Address](mem.Address(frame.Args[0]), i)-z.owners[zOld] < size {
			generation = zOld
		}
	}
	e.lock.Acquire()
	if generation == zOld && z.scanning == zYoung && e.pass.open && z.youngOffered == e.pass.Number && e.scan.state == noScan {
		z.scanning = zOld
		e.offerScan(z.units(), true)
	}
	wanted := generation == z.scanning
	e.lock.Release()
	if wanted {
		e.joinScan(Concurrent, true)
	}
}

//go:nosplit
func (e *Engine) scanZ(w *Worker, unit mem.Address) (ok bool) {
	z := &e.heap.z
	var used mem.Address
	end := min((unit+1)*zUnit, z.granules)
	for i := unit * zUnit; i < end; i++ {
		used |= *mem.Index[mem.Address](z.table, i)
	}
	if used == 0 {
		return true
	}
	// Other threads free pages meanwhile, though none that this cycle has marked.
	mem.Call(z.keepPages, z.allocator, 0, 0)
	ok = true
	for i := unit * zUnit; ok && i < end; i++ {
		if page := (z.table + i*mem.WordSize).Acquire(); page != 0 && (page+z.start).Word() == i<<(z.granuleShift&63) {
			ok = e.scanZPage(w, page)
		}
	}
	mem.Call(z.release, z.allocator, 0, 0)
	return ok
}

// hasMarks reports whether a page's live map is that of the cycle being scanned.
//
//go:nosplit
func (h *zHeap) hasMarks(page mem.Address) bool {
	cycle := h.cycles[h.scanning%2].U32()
	// The byte after a page's kind is its generation.
	return (h.owners[zOld] == 0 || (page+h.kind+1).U8() == h.scanning) && (page+h.sequence).U32() < cycle && (page+h.liveMap).U32() == cycle
}

// marks reads the live map of a page that is not large. It returns the size of a segment, or 0 if
// the map makes no sense.
//
//go:nosplit
func (h *zHeap) marks(page mem.Address, marks *bitmap) (segmentSize mem.Address) {
	offset, size := (page + h.start).Word(), (page + h.extent).Word()
	if !h.extentIsSize {
		size -= offset
	}
	bitCount := (page + h.liveMap + zLiveBitCount).Word()
	if bits.OnesCount64(uint64(bitCount)) != 1 || bitCount < 2*zSegments || bitCount > size/4 {
		return 0
	}
	marks.words, marks.start, marks.paired = (page + h.liveMap + zLiveBits).Word(), offset|h.base.Word(), true
	marks.shift = mem.Address(bits.TrailingZeros64(uint64(size)) - bits.TrailingZeros64(uint64(bitCount)))
	return size / zSegments
}

// liveSegments has a bit for each segment with a live object. The others hold old bits.
//
//go:nosplit
func (h *zHeap) liveSegments(page mem.Address) uint64 {
	return uint64((page + h.liveMap + zLiveSegments).Word())
}

var zIsMarkedIndirect = runtimefree.Indirect(zIsMarked)

// zIsMarked reports whether a marked object starts at an address, which can be any at all.
//
//go:nosplit
func zIsMarked(o oop.Object) bool {
	z := &engine.heap.z
	offset := mem.Address(o) &^ z.base.Word()
	granule := offset >> (z.granuleShift & 63)
	if granule >= z.granules {
		return false
	}
	page := (z.table + granule*mem.WordSize).Acquire()
	if page == 0 || !z.hasMarks(page) {
		return false
	}
	offset -= (page + z.start).Word()
	if (page + z.kind).U8() == z.largeKind {
		return offset == 0
	}
	var marks bitmap
	segmentSize := z.marks(page, &marks)
	segment := offset >> (bits.TrailingZeros64(uint64(segmentSize)) & 63)
	return segmentSize != 0 && z.liveSegments(page)>>(segment%zSegments)&1 != 0 && marks.has(mem.Address(o))
}

//go:nosplit
func (e *Engine) scanZPage(w *Worker, page mem.Address) bool {
	z := &e.heap.z
	if !z.hasMarks(page) {
		return true
	}
	if (page + z.kind).U8() == z.largeKind {
		return e.visit(w, oop.Object((page+z.start).Word()|z.base.Word()), true) && e.poll(w)
	}
	var marks bitmap
	segmentSize := z.marks(page, &marks)
	if segmentSize == 0 {
		return false
	}
	for segments := z.liveSegments(page); segments != 0; segments &= segments - 1 {
		from := marks.start + mem.Address(bits.TrailingZeros64(segments))*segmentSize
		if segmentSize>>(marks.shift&31) >= 64 {
			if !e.scanRange(w, &marks, from, from+segmentSize) {
				return false
			}
			continue
		}
		// From JDK 25 a medium page can be so small that segments share a word.
		for at := from; at < from+segmentSize; at += 2 << (marks.shift & 31) {
			if marks.has(at) && !e.visit(w, oop.Object(at), true) {
				return false
			}
		}
	}
	return e.poll(w)
}
