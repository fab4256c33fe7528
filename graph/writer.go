package graph

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// Writer writes a graph file from streams that are already encoded. It keeps its first error for Finish.
type Writer struct {
	out     io.Writer
	encoder *zstd.Encoder
	frame   []byte
	chunks  uint32
	err     error
}

// NewWriter starts a file.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.encoder, w.err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(maxChunk), zstd.WithAllLitEntropyCompression(true))
	w.write(binary.LittleEndian.AppendUint32([]byte(Magic), formatVersion))
	return w
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

// Append adds whole varints to one of a segment's streams. Segments may have any numbers, and are read in
// parallel, so about a million objects in each is good. Pieces of 100 kB or more compress best.
func (w *Writer) Append(segment uint32, stream Stream, varints []byte) error {
	for len(varints) > 0 && w.err == nil {
		size := min(len(varints), maxChunk)
		for size > 0 && varints[size-1] >= 0x80 {
			size--
		}
		if size == 0 {
			w.err = errors.New("a stream was cut inside a number")
			break
		}
		w.writeChunk(chunkHead{Stream: stream, Segment: segment, Values: countVarints(varints[:size])}, varints[:size])
		varints = varints[size:]
	}
	return w.err
}

// countVarints counts the bytes that end a number, eight at a time.
func countVarints(data []byte) (count uint32) {
	for ; len(data) >= 8; data = data[8:] {
		count += uint32(bits.OnesCount64(^binary.LittleEndian.Uint64(data) & 0x8080808080808080))
	}
	for _, b := range data {
		count += uint32(^b >> 7)
	}
	return count
}

func (w *Writer) writeChunk(head chunkHead, data []byte) {
	if w.err != nil {
		return
	}
	w.frame = w.encoder.EncodeAll(data, w.frame[:0])
	head.Size, head.Stored = uint32(len(data)), uint32(len(w.frame))
	head.Checksum = head.checksum(w.frame)
	w.write(head.bytes())
	w.write(w.frame)
	w.chunks++
}

// Finish ends the file. Without it, the file does not open.
func (w *Writer) Finish(header Header, catalog Catalog) error {
	w.writeCatalog(catalog)
	headerJSON, err := json.Marshal(header)
	w.err = errors.Join(w.err, err)
	w.writeChunk(chunkHead{Stream: headerStream, Values: w.chunks}, headerJSON)
	return w.err
}

// writeCatalog encodes the lists an element at a time. All their JSON at once could take a hundred
// megabytes, in a JVM that is short of memory.
func (w *Writer) writeCatalog(catalog Catalog) {
	rest := catalog
	rest.Classes, rest.Fields, rest.Threads, rest.Roots = nil, nil, nil, nil
	start, err := json.Marshal(rest)
	w.err = errors.Join(w.err, err)
	text := bytes.NewBuffer(bytes.TrimSuffix(start, []byte("}")))
	writeList(w, text, "Classes", catalog.Classes)
	writeList(w, text, "Fields", catalog.Fields)
	writeList(w, text, "Threads", catalog.Threads)
	writeList(w, text, "Roots", catalog.Roots)
	text.WriteByte('}')
	for text.Len() > 0 {
		w.writeChunk(chunkHead{Stream: catalogStream}, text.Next(maxChunk))
	}
}

func writeList[T any](w *Writer, text *bytes.Buffer, key string, list []T) {
	encoder, separator := json.NewEncoder(text), `,"`+key+`":[`
	for i := 0; i < len(list) && w.err == nil; i++ {
		text.WriteString(separator)
		separator, w.err = ",", encoder.Encode(&list[i])
		for text.Len() >= maxChunk {
			w.writeChunk(chunkHead{Stream: catalogStream}, text.Next(maxChunk))
		}
	}
	if len(list) > 0 {
		text.WriteByte(']')
	}
}

// Write saves a graph, with the objects' numbers for their addresses.
func (g *Graph) Write(out io.Writer) error {
	const segmentObjects = 1 << 20
	w := NewWriter(out)
	for first := 1; first <= g.Len() && w.err == nil; first += segmentObjects {
		g.writeSegment(w, Object(first), Object(min(first+segmentObjects-1, g.Len())))
	}
	catalog := g.Catalog
	catalog.Classes, catalog.Threads, catalog.Roots = slices.Clone(g.Classes), slices.Clone(g.Threads), slices.Clone(g.Roots)
	catalog.handles(func(h *Handle) { h.Address = Address(h.Object) })
	return w.Finish(g.Header, catalog)
}

func (g *Graph) writeSegment(w *Writer, first, last Object) {
	addresses := streamBuffer{writer: w, segment: uint32(first), stream: AddressStream}
	records := streamBuffer{writer: w, segment: uint32(first), stream: RecordStream}
	var anchors Anchors
	for previous, o := Object(0), first; o <= last; previous, o = o, o+1 {
		addresses.putReference(previous, o)
		r := g.Record(o)
		records.put(uint64(r.Class))
		if g.shapes[r.Class].elementSize != 0 {
			records.put(uint64(g.Length(o)))
		}
		for slot, target := range r.Slots {
			value := uint64(Null)
			if target != 0 {
				value = anchors.Of(r.Class, uint32(slot)).Encode(Address(o), Address(target))
			}
			records.put(value)
		}
		from := o
		for _, target := range r.Tail {
			if records.putReference(from, target); target != 0 {
				from = target
			}
		}
		if g.shapes[r.Class].hasTail {
			records.put(EndOfTail)
		}
	}
	addresses.flush()
	records.flush()
}

type streamBuffer struct {
	writer  *Writer
	segment uint32
	stream  Stream
	varints []byte
}

func (b *streamBuffer) put(value uint64) {
	if b.varints = binary.AppendUvarint(b.varints, value); len(b.varints) > maxChunk-binary.MaxVarintLen64 {
		b.flush()
	}
}

func (b *streamBuffer) putReference(from, to Object) {
	if to == 0 {
		b.put(Null)
	} else {
		b.put(Distance(Address(from), Address(to)))
	}
}

func (b *streamBuffer) flush() {
	_ = b.writer.Append(b.segment, b.stream, b.varints) // Finish reports it
	b.varints = b.varints[:0]
}
