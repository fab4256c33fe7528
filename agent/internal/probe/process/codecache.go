package process

import (
	"bytes"
	"encoding/binary"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// codeCacheBytes sums the code cache's blocks that are in use. It takes no lock, so it fails if a
// compiler changes the block that it stands on.
func codeCacheBytes(q *vmvars.Query) (uint64, error) {
	var total mem.Address
	for _, heap := range codeHeaps(q) {
		total += usedBytes(q, heap)
	}
	return uint64(total), q.Err()
}

func codeHeaps(q *vmvars.Query) []mem.Address {
	if q.Has("CodeCache::_heap") {
		return []mem.Address{q.Word(q.Field("CodeCache::_heap"))}
	}
	const mostHeaps = 8
	list := q.Word(q.Field("CodeCache::_heaps"))
	count := q.Int(list + q.Field("GrowableArrayBase::_len", "GenericGrowableArray::_len"))
	return q.Words(q.Word(list+q.Field("GrowableArray<int>::_data")), int(min(count, mostHeaps)))
}

func usedBytes(q *vmvars.Query, heap mem.Address) (used mem.Address) {
	// The segment map has a byte for each segment, and this one past the last block.
	const unusedSegment = 0xFF
	low, high := q.Field("VirtualSpace::_low"), q.Field("VirtualSpace::_high")
	memory, segmentMap := heap+q.Field("CodeHeap::_memory"), q.Word(heap+q.Field("CodeHeap::_segmap")+low)
	start, shift := q.Word(memory+low), q.Int(heap+q.Field("CodeHeap::_log2_segment_size"))
	segments := (q.Word(memory+high) - start) >> shift
	if end := bytes.IndexByte(q.Bytes(segmentMap, int(segments)), unusedSegment); end >= 0 {
		segments = mem.Address(end)
	}

	lengthAt, usedAt := q.Field("HeapBlock::Header::_length"), q.Field("HeapBlock::Header::_used")
	header := make([]byte, max(lengthAt+4, usedAt+1))
	for at := mem.Address(0); at < segments; {
		_, err := q.Memory().ReadAt(header, int64(start+at<<shift))
		length := mem.Address(binary.LittleEndian.Uint32(header[lengthAt:]))
		if !q.Check(err == nil && length > 0 && length <= segments-at, "the code cache changed") {
			return 0
		}
		if header[usedAt] != 0 {
			used += length << shift
		}
		at += length
	}
	return used
}
