package tracer

import (
	"math/bits"
	"sync/atomic"

	"github.com/heaptap/heaptap/internal/mem"
)

const (
	// A word of the bitmap covers 32 heap words. Its low half says which objects are marked, and its
	// high half which of those are pending: still to be scanned, and on no worker's stack.
	bytesPerMarkWord = 32 * mem.WordSize
	pendingShift     = 32
	// A stretch of heap has a summary, with a bit for each cache line of the bitmap that has a pending object.
	wordsPerLine = 8
	bytesPerLine = wordsPerLine * bytesPerMarkWord
	stretchSize  = 64 * bytesPerLine
	// unitShift is log2 of the bytes of heap that the writing takes at a time, and skips if none is marked.
	unitShift = 20
)

// marks is the tracer's own mark bitmap. Its methods take an object's offset from the start of the heap.
type marks struct {
	start, size mem.Address // of the heap
	words       mem.Address
	summaries   mem.Address
	units       mem.Address // a byte for each, set if it has a marked object
}

//go:nosplit
func (m *marks) word(offset mem.Address) *uint64 {
	return mem.Index[uint64](m.words, offset/bytesPerMarkWord)
}

//go:nosplit
func (m *marks) summary(offset mem.Address) *uint64 {
	return mem.Index[uint64](m.summaries, offset/stretchSize)
}

//go:nosplit
func markBit(offset mem.Address) uint64 { return 1 << (offset / mem.WordSize % 32) }

// prefetch takes a list of objects.
//
//go:nosplit
func (m *marks) prefetch(objects, n mem.Address) {
	const shift = 5 // a byte of the bitmap is 32 of the heap
	mem.Prefetch(objects, n, m.words-m.start>>shift, shift)
}

// claim marks an object, as pending or not, and reports whether it was unmarked.
//
//go:nosplit
func (m *marks) claim(offset mem.Address, pending, isShared bool) bool {
	word, bit := m.word(offset), markBit(offset)
	set := bit
	if pending {
		set |= bit << pendingShift
	}
	for {
		switch before := atomic.LoadUint64(word); {
		case before&bit != 0:
			return false
		case !isShared:
			*word = before | set
			return true
		case atomic.CompareAndSwapUint64(word, before, before|set):
			return true
		}
	}
}

// summarize follows a claim as pending. It reports whether the object is the first of its stretch,
// which must then be queued.
//
//go:nosplit
func (m *marks) summarize(offset mem.Address, isShared bool) (isFirst bool) {
	summary, bit := m.summary(offset), uint64(1)<<(offset/bytesPerLine%64)
	before := atomic.LoadUint64(summary)
	if !isShared {
		*summary = before | bit
	} else if before&bit == 0 {
		before = atomic.OrUint64(summary, bit)
	}
	return before == 0
}

// takePending moves a stretch's pending objects to a list, in address order, and returns its new end.
//
//go:nosplit
func (m *marks) takePending(stretch, list mem.Address, isShared bool) mem.Address {
	for lines := atomic.SwapUint64(m.summary(stretch), 0); lines != 0; lines &= lines - 1 {
		line := stretch + mem.Address(bits.TrailingZeros64(lines))*bytesPerLine
		for offset := line; offset < line+bytesPerLine; offset += bytesPerMarkWord {
			word := m.word(offset)
			pending := atomic.LoadUint64(word) >> pendingShift
			if !isShared {
				*word &^= pending << pendingShift
			} else if pending != 0 {
				atomic.AndUint64(word, ^(pending << pendingShift))
			}
			list = listObjects(list, m.start+offset, pending)
		}
	}
	return list
}

// listObjects adds an object to a list for each bit, of which the lowest stands for first.
//
//go:nosplit
func listObjects(list, first mem.Address, objects uint64) mem.Address {
	for ; objects != 0; objects &= objects - 1 {
		list = put(list, uint64(first)+uint64(bits.TrailingZeros64(objects))*mem.WordSize)
	}
	return list
}
