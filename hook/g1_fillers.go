package hook

import (
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// A cycle scans its root regions object by object, so it also meets the fillers that cover the
// gaps which the copying left. Before JDK 19 those are int arrays with a new object's header.
//
// In a survivor region that header gives them away, since whatever was copied there has an age.
// From JDK 12 the objects that the cycle's first pause promoted are root regions too, and those
// can have age 0. Among them G1 makes three kinds of filler:
//   - at the end of each promotion buffer. These come through a virtual function, and are tagged;
//   - at the end of a full region, which notes where that filler starts;
//   - after the last promoted object, up to the end of its card.
var (
	fillersAreIntArrays  = jdk(8, 18)
	fillersHaveAClass    = since(19)
	oldFillersAreScanned = jdk(12, 18)
)

// fillerTag is a bit that no header of these JDKs uses: it is above the hash, and above any address.
const fillerTag = 1 << 63

type g1Fillers struct {
	ageAndLock, unlocked mem.Address // of a header
	preDummyTop          mem.Address // the offset in a region of where its last filler starts
}

func locateG1Fillers(p *planner, h *g1Heap) g1Fillers {
	f := g1Fillers{
		ageAndLock: mem.Address(p.Constant("markWord::age_mask_in_place", "markOopDesc::age_mask_in_place")) | p.layout.LockMask,
		unlocked:   mem.Address(p.Constant("markWord::unlocked_value", "markOopDesc::unlocked_value")),
	}
	if oldFillersAreScanned.Contains(p.Version) {
		// VMStructs has only the type. Before it come the region's index, its remembered set and this.
		const indexSize = 4
		f.preDummyTop = h.tag - indexSize - 2*mem.WordSize
		start, words := p.reserved()
		first := p.Word(h.regions)
		top := p.Word(first + f.preDummyTop)
		p.Check(p.Int(first+h.tag-indexSize) == 0 && (top == 0 || top-start < words*mem.WordSize), "G1's regions have an unknown layout")
	}
	return f
}

// onConcurrentStart is called for each region, before the pause that starts a cycle copies anything.
//
//go:nosplit
func (e *Engine) onConcurrentStart(*asm.Frame) {
	if h := &e.heap.g1; !h.isTaggingFillers {
		h.isTaggingFillers = true
		e.armFillerSlot(true)
	}
}

//go:nosplit
func (e *Engine) stopTaggingFillers() {
	if h := &e.heap.g1; h.isTaggingFillers {
		h.isTaggingFillers = false
		e.armFillerSlot(false)
	}
}

//go:nosplit
func (e *Engine) armFillerSlot(armed bool) {
	for i := range e.slotCount {
		if e.slots[i%collectorSlots].armed == inConcurrentStart {
			asm.Slots[i%asm.MaxSlots].Arm(armed)
		}
	}
}

// onFill receives fill_with_dummy_object(heap, start, end, zap), whose last argument only a debug
// build reads. The tag is our one write to the Java heap, and goes to an object that was never alive.
//
//go:nosplit
func (e *Engine) onFill(frame *asm.Frame) {
	start, end := mem.Address(frame.Args[1]), mem.Address(frame.Args[2])
	frame.CallOriginal()
	if start < end {
		*mem.At[uint64](start) |= fillerTag
	}
}

//go:nosplit
func (e *Engine) onSurvivingArray(frame *asm.Frame) {
	if !e.heap.g1.isFiller(mem.Address(frame.Args[1])) {
		e.onObject(frame)
	}
}

// isFiller reports whether a primitive array in a root region is a filler.
//
//go:nosplit
func (h *g1Heap) isFiller(array mem.Address) bool {
	f, header := &h.fillers, array.Word()
	if header&f.ageAndLock != f.unlocked {
		return false
	}
	region := h.region((array - h.marks[0].start) >> (h.regionShift & 63))
	if f.preDummyTop == 0 || h.isYoung(region) {
		return true
	}
	return header&fillerTag != 0 || array == (region+f.preDummyTop).Word() || padsLastCard(oop.Object(array), (region+h.top).Word())
}

// padsLastCard reports whether an array is the filler up to the end of a card, or one word past it
// where the gap was too small for an object. A real array so small is never the last in its region:
// it is copied into a promotion buffer, which ends with a filler.
//
//go:nosplit
func padsLastCard(array oop.Object, top mem.Address) bool {
	const cardSize = 512
	size := mem.Address(array.Size())
	return size < cardSize && mem.Address(array)+size == top && top%cardSize <= mem.WordSize && mem.Equal(array.Klass().Name(), "[I")
}
