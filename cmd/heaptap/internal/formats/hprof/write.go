package hprof

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"

	"github.com/heaptap/heaptap/graph"
)

const (
	writtenIDSize = 8
	segmentSize   = 1 << 20
	// firstAddress is where the written heap starts. It suits any alignment.
	firstAddress = 1 << 32
	// emptyTrace is the serial number of the stack trace that objects and classes have.
	emptyTrace = 1
)

// WriteBytesPerObject is the memory that Write needs, besides the graph's own.
const WriteBytesPerObject = 8

// writer writes a dump. Its bufio.Writer keeps the first error.
type writer struct {
	*graph.Graph
	out     *bufio.Writer
	segment buffer

	// ids are addresses at which the objects would lie side by side, since readers infer the sizes from the gaps.
	ids        []id
	nextID     id
	symbols    map[string]id
	classes    []writtenClass
	classNamed map[string]graph.ClassID // the first of each name
	values     map[graph.Object][]byte  // the fields or elements of the few objects that have any
	unheld     []graph.Object           // targets of references for which a dump has no place
}

// Write writes a graph as a heap dump. Every value is zero, but for the names of threads.
// An array has its non-null elements first, since a graph does not know where they were.
func Write(out io.Writer, g *graph.Graph, progress func(done float64)) error {
	w := &writer{Graph: g, out: bufio.NewWriterSize(out, segmentSize)}
	w.symbols, w.classNamed, w.values = map[string]id{}, map[string]graph.ClassID{}, map[graph.Object][]byte{}
	w.ids, w.nextID = make([]id, g.Len()+1), firstAddress
	for o := range g.Objects() {
		if g.ClassOf(o) != 0 {
			w.ids[o] = w.newID(g.Size(o))
		}
	}
	w.write(buffer(magic + "2\x00").uint32(writtenIDSize).uint64(uint64(g.Time.UnixMilli())))
	w.planClasses()
	threads := w.threads()
	w.writeTraces(threads)

	for i := 1; i < len(w.classes); i++ {
		w.writeClass(graph.ClassID(i))
	}
	for o := range g.Objects() {
		if w.writeObject(o); len(w.segment) >= segmentSize {
			if err := w.endSegment(); err != nil {
				return err
			}
			progress(float64(o) / float64(g.Len()))
		}
	}
	w.writeRoots(threads)
	if err := w.endSegment(); err != nil {
		return err
	}
	w.record(tagHeapEnd, nil)
	return w.out.Flush()
}

func (w *writer) newID(size uint64) id {
	next := w.nextID
	w.nextID += id(alignUp(max(size, 1), uint64(max(w.Alignment, 8))))
	return next
}

// buffer appends numbers as a dump has them.
type buffer []byte

func (b buffer) byte(v byte) buffer     { return append(b, v) }
func (b buffer) uint16(v int) buffer    { return binary.BigEndian.AppendUint16(b, uint16(v)) }
func (b buffer) uint32(v uint32) buffer { return binary.BigEndian.AppendUint32(b, v) }
func (b buffer) uint64(v uint64) buffer { return binary.BigEndian.AppendUint64(b, v) }
func (b buffer) id(v id) buffer         { return b.uint64(uint64(v)) }
func (b buffer) zeros(n int) buffer     { return append(b, make([]byte, n)...) }

func (w *writer) write(data []byte) { _, _ = w.out.Write(data) }

func (w *writer) recordHead(tag byte, length uint64) {
	w.write(buffer(w.out.AvailableBuffer()).byte(tag).uint32(0).uint32(uint32(length)))
}

func (w *writer) record(tag byte, body []byte) {
	w.recordHead(tag, uint64(len(body)))
	w.write(body)
}

// symbol returns the id of a text, and writes it if it is new. All must be written before the first segment.
func (w *writer) symbol(text string) id {
	if w.symbols[text] == 0 {
		w.symbols[text] = id(len(w.symbols) + 1)
		w.record(tagUTF8, append(buffer(nil).id(w.symbols[text]), text...))
	}
	return w.symbols[text]
}

func (w *writer) endSegment() error {
	if len(w.segment) > 0 {
		w.record(tagHeapSegment, w.segment)
		w.segment = w.segment[:0]
	}
	_, err := w.out.Write(nil)
	return err
}

// endRecord keeps a segment from growing without bound between two sub-records.
func (w *writer) endRecord() {
	if len(w.segment) >= segmentSize {
		_ = w.endSegment() // Flush reports it
	}
}

func (w *writer) writeObject(o graph.Object) {
	r := w.Record(o)
	switch class := &w.classes[r.Class]; {
	case r.Class == 0, class.isMirror && w.Described(o) != 0:
	case class.elementType != 0:
		w.writeArray(o, r, class)
	default:
		w.segment = w.segment.byte(tagInstance).id(w.ids[o]).uint32(emptyTrace).id(class.id).uint32(uint32(class.fieldSize))
		start := len(w.segment)
		if w.segment = w.segment.zeros(class.fieldSize); class.isString {
			copy(w.segment[start:], w.values[o])
		}
		for slot, offset := range class.slotOffsets {
			if offset >= 0 {
				binary.BigEndian.PutUint64(w.segment[start+offset:], uint64(w.ids[r.Slots[slot]]))
			} else if r.Slots[slot] != 0 {
				w.unheld = append(w.unheld, r.Slots[slot])
			}
		}
	}
}

func (w *writer) writeArray(o graph.Object, r graph.Record, class *writtenClass) {
	// A record has at most 4 GB, so HotSpot too shortens a larger array.
	const largestHead = 1 + writtenIDSize + 4 + 4 + writtenIDSize
	elementSize := uint64(class.elementType.size(writtenIDSize))
	length := min(uint64(w.Length(o)), (math.MaxUint32-largestHead)/elementSize)
	size := length * elementSize
	if size >= segmentSize {
		_ = w.endSegment() // Flush reports it
	}
	elements := r.Tail[:min(uint64(len(r.Tail)), length)]
	if class.elementType == objectType {
		w.segment = w.segment.byte(tagObjectArray).id(w.ids[o]).uint32(emptyTrace).uint32(uint32(length)).id(class.id)
	} else {
		w.segment = w.segment.byte(tagPrimitiveArray).id(w.ids[o]).uint32(emptyTrace).uint32(uint32(length)).byte(byte(class.elementType))
		elements = nil
	}
	streamed := size >= segmentSize
	spill := func() {
		if streamed {
			w.write(w.segment)
			w.segment = w.segment[:0]
		}
	}
	if streamed {
		w.recordHead(tagHeapSegment, uint64(len(w.segment))+size)
	}
	for _, element := range elements {
		if w.segment, size = w.segment.id(w.ids[element]), size-elementSize; len(w.segment) >= segmentSize {
			spill()
		}
	}
	if class.elementType == byteType || class.elementType == charType {
		name := w.values[o][:min(uint64(len(w.values[o])), size)]
		w.segment, size = append(w.segment, name...), size-uint64(len(name))
	}
	for spill(); size > 0; spill() {
		zeros := min(size, segmentSize)
		w.segment, size = w.segment.zeros(int(zeros)), size-zeros
	}
}
