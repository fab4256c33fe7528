package graph

import (
	"encoding/binary"
	"hash/crc32"
)

// Extension ends the name of a graph file.
const Extension = ".hgraph"

// Magic starts a graph file. The format's version follows, in four bytes.
const Magic = "\x89HGRAPH\n"

const (
	formatVersion = 1
	preambleSize  = len(Magic) + 4
	maxChunk      = 512 << 10 // bytes, uncompressed
)

// Stream is a kind of data in a file. Each is cut into chunks, which may be interleaved.
type Stream uint8

// A file's objects are divided into segments, which can be written and read in parallel.
// Each segment has these two streams of unsigned varints.
const (
	// AddressStream has, for each object, the Distance from the one before it in the segment, or from 0.
	AddressStream Stream = iota + 1
	// RecordStream has, for each object: its ClassID; its length, if the class has an ElementSize; for each of the
	// class's Slots, Null or what its Anchor encodes; and, if the class HasTail, the tail and EndOfTail.
	// Each reference in a tail is Null, or the Distance from the last one that was not, or else from the object.
	RecordStream

	catalogStream // JSON
	headerStream  // JSON, in one chunk, which is the last
)

// The values that are no Distance.
const (
	Null      = 0
	EndOfTail = 1
)

// Distance encodes one address as seen from another. A GC thread may call it.
//
//go:nosplit
func Distance(from, to Address) uint64 {
	d := int64(to - from)
	return uint64(d<<1^d>>63) + 2
}

// plus is the inverse of Distance.
func (a Address) plus(distance uint64) Address {
	zigzag := distance - 2
	return a + Address(zigzag>>1^-(zigzag&1))
}

// Anchors holds the last target of each slot of each class, in one segment; some slots share an entry.
// Many objects refer to one shared object, or to neighbours of what the last of their class referred to.
// The zero value starts a segment.
type Anchors [1024]Anchor

// Of returns the anchor of a slot. A GC thread may call it.
//
//go:nosplit
func (a *Anchors) Of(class ClassID, slot uint32) *Anchor {
	return &a[(17*uint32(class)+slot)%uint32(len(a))]
}

// Anchor is the last target of a slot.
type Anchor Address

// Encode takes a target that is not null. It returns twice the Distance from the object, or 1 more than
// twice the Distance from the anchor. A GC thread may call it.
//
//go:nosplit
func (a *Anchor) Encode(object, target Address) uint64 {
	const oneByte = 0x80 // a target this near is mostly at the same distance each time, which compresses best
	near, far := 2*Distance(object, target), 2*Distance(Address(*a), target)+1
	*a = Anchor(target)
	if near >= oneByte {
		near = min(near, far)
	}
	return near
}

func (a *Anchor) decode(object Address, value uint64) Address {
	if value&1 != 0 {
		object = Address(*a)
	}
	*a = Anchor(object.plus(value >> 1))
	return Address(*a)
}

// chunkHead comes before each chunk's zstd frame.
type chunkHead struct {
	Stream   Stream
	Segment  uint32
	Size     uint32 // uncompressed
	Stored   uint32
	Values   uint32 // how many varints it has; in the header's chunk, how many chunks came before
	Checksum uint32 // of the fields above and the frame
}

var (
	chunkHeadSize = binary.Size(chunkHead{})
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
)

func (h chunkHead) bytes() []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, h) // fails only for a type of no fixed size
	return encoded
}

func (h chunkHead) checksum(frame []byte) uint32 {
	return crc32.Update(crc32.Checksum(h.bytes()[:chunkHeadSize-4], castagnoli), castagnoli, frame)
}
