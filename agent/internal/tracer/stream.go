package tracer

import (
	"math/bits"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

const (
	// packAt is how many numbers a stream collects before it packs them. One object can add maxSlots more.
	packAt = 1024
	// catalogStream is the tracer's own, beside those of a graph file.
	catalogStream graph.Stream = 0
)

// stream collects numbers, packs them as varints, and sends those a block at a time.
type stream struct {
	count, size mem.Address
	segment     uint32
	kind        graph.Stream
	numbers     [2*packAt + maxSlots]uint64
	packed      [blockSize]byte
}

//go:nosplit
func (s *stream) add(number uint64) {
	*mem.Index[uint64](mem.Of(&s.numbers), s.count) = number
	s.count++
}

// end returns where the next number goes, for a loop that keeps that in a register with put.
//
//go:nosplit
func (s *stream) end() mem.Address { return mem.Of(&s.numbers) + s.count*mem.WordSize }

//go:nosplit
func (s *stream) setEnd(end mem.Address) { s.count = (end - mem.Of(&s.numbers)) / mem.WordSize }

//go:nosplit
func put(at mem.Address, number uint64) mem.Address {
	*mem.At[uint64](at) = number
	return at + mem.WordSize
}

//go:nosplit
func (s *stream) addRecord(t *tracing, tag, first, second uint64) {
	if s.count >= packAt {
		packIndirect(s, t)
	}
	s.add(tag)
	s.add(first)
	s.add(second)
}

// addText adds a length, and a text of up to 64 KB.
//
//go:nosplit
func (s *stream) addText(t *tracing, text string) {
	s.add(uint64(len(text)))
	packIndirect(s, t)
	if s.size+mem.Address(len(text)) > blockSize {
		sendIndirect(s, t)
	}
	for i := range len(text) {
		*mem.Index[byte](mem.Of(&s.packed), s.size+mem.Address(i)) = text[i]
	}
	s.size += mem.Address(len(text))
}

var packIndirect = runtimefree.Indirect((*stream).pack)

//go:nosplit
func (s *stream) pack(t *tracing) {
	for done := mem.Address(0); done < s.count; {
		n := min(s.count-done, packAt)
		if s.size+n*mem.WordSize > blockSize {
			sendIndirect(s, t)
		}
		start := mem.Of(&s.packed)
		s.size = packVarints(start+s.size, mem.Of(&s.numbers)+done*mem.WordSize, n) - start
		done += n
	}
	s.count = 0
}

// packVarints encodes n numbers of up to 56 bits, and returns the end. It writes a whole word for each.
//
//go:nosplit
func packVarints(to, numbers, n mem.Address) mem.Address {
	for i := range n {
		v := *mem.Index[uint64](numbers, i)
		if v < 0x80 {
			*mem.At[uint8](to) = uint8(v)
			to++
			continue
		}
		// Spread the groups of seven bits over bytes, and flag all those below the last that is not 0.
		v = v&0x0fffffff | v>>28<<32
		v = v&0x00003fff00003fff | v&0x0fffc0000fffc000<<2
		v = v&0x007f007f007f007f | v&0x3f803f803f803f80<<1
		last := uint(bits.Len64(v|1)-1) &^ 7
		*mem.At[uint64](to) = v | 0x8080808080808080&(1<<(last&63)-1)
		to += mem.Address(last/8 + 1)
	}
	return to
}

// flush sends all that the stream has.
//
//go:nosplit
func (s *stream) flush(t *tracing) {
	packIndirect(s, t)
	sendIndirect(s, t)
}

var sendIndirect = runtimefree.Indirect((*stream).send)

// send copies the packed bytes to the ring. If the trace stops while that is full, they are dropped.
//
//go:nosplit
func (s *stream) send(t *tracing) {
	size := min(s.size, blockSize)
	if s.size = 0; size == 0 {
		return
	}
	number := t.ring().sent.Add(1) - 1
	if !t.awaitBlock(number) {
		return
	}
	b := t.ring().block(number)
	b.size, b.segment, b.stream = uint32(size), s.segment, s.kind
	copy(b.data[:size], s.packed[:])
	b.filled.Store(number + 1)
}
