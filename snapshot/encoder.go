package snapshot

import (
	"io"
	"math/rand/v2"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// maxID is the ID after which an encoder starts a new chunk, which keeps its bit sets small.
const maxID = 1 << 24

// Encoder writes the records of one process to a stream, each in one Write. The first is
// preceded by the header. It is not safe for concurrent use. To write a file, use a [Writer].
type Encoder struct {
	to       io.Writer
	header   Header
	nameMark uint64 // see Restarts.nameMark; 0 if somebody chose the file's name

	chunk   uint32 // marks the records that share a header and definitions; 0 before the first
	classes wire.Dictionary[*Class]
	fields  wire.Dictionary[*Field]
	strings wire.Dictionary[string]
	links   wire.Dictionary[link]

	record wire.Builder
	out    wire.Output
}

// NewEncoder returns an Encoder that has not yet written anything.
func NewEncoder(to io.Writer, header Header) *Encoder {
	return &Encoder{to: to, header: header}
}

// WriteSnapshot writes s, and the names in it that are new. It neither changes nor keeps s,
// but it recognises classes and fields by their pointers.
func (e *Encoder) WriteSnapshot(s *Snapshot) error {
	return e.write(wire.SnapshotRecord, func() {
		writeSummary(&e.record.Head, s)
		e.addClasses(s.Classes)
		e.addReferences(s.References)
		e.addHoldings(s.Holdings)
		e.addSites(s.Sites)
		e.addThreads(&s.Process)
		e.addCalls(s.Calls)
	})
}

// WriteCollections writes a batch of the collections that have no snapshot.
func (e *Encoder) WriteCollections(batch []Collection) error {
	if len(batch) == 0 {
		return nil
	}
	return e.write(wire.CollectionsRecord, func() {
		e.record.Section(wire.CollectionsSection, len(batch), func(o *wire.Output) {
			o.Count(len(batch))
			var previous int64
			for i := range batch {
				writeCollection(o, &batch[i], previous)
				previous = wire.Nanos(batch[i].Time)
			}
		})
	})
}

// WriteWindow writes the totals of an allocation window.
func (e *Encoder) WriteWindow(w *Window) error {
	return e.write(wire.WindowRecord, func() {
		writeWindow(&e.record.Head, w)
		e.addSites(w.Sites)
	})
}

// WriteReading writes the state of the process between two snapshots.
func (e *Encoder) WriteReading(r *Reading) error {
	return e.write(wire.ReadingRecord, func() { writeReading(&e.record.Head, r) })
}

// WriteOutOfMemory writes that the JVM ran out of memory.
func (e *Encoder) WriteOutOfMemory(event OutOfMemory) error {
	return e.write(wire.OutOfMemoryRecord, func() { writeOutOfMemory(&e.record.Head, event) })
}

// WriteExit writes that the agent has stopped.
func (e *Encoder) WriteExit(event Exit) error {
	return e.write(wire.ExitRecord, func() { writeExit(&e.record.Head, event) })
}

// restart makes the next record begin a new chunk, which depends on nothing written before.
func (e *Encoder) restart() {
	*e = Encoder{to: e.to, header: e.header, nameMark: e.nameMark, record: e.record, out: e.out}
}

func (e *Encoder) write(typ wire.RecordType, fill func()) error {
	if max(e.classes.Written, e.fields.Written, e.strings.Written, e.links.Written) > maxID {
		e.restart()
	}
	e.out = e.out[:0]
	chunk := e.chunk
	if chunk == 0 {
		chunk = rand.Uint32() | 1
		e.record.Reset()
		writeHeader(&e.record.Head, &e.header)
		e.record.Head.Uint(e.nameMark)
		e.out = e.record.AppendTo(e.out, wire.HeaderRecord, chunk)
	}
	e.record.Reset()
	fill()
	e.addDefinitions()
	err := e.record.Err
	if err == nil {
		e.out = e.record.AppendTo(e.out, typ, chunk)
		_, err = e.to.Write(e.out)
	}
	if err == nil {
		e.chunk = chunk
	}
	e.classes.EndRecord(err == nil)
	e.fields.EndRecord(err == nil)
	e.strings.EndRecord(err == nil)
	e.links.EndRecord(err == nil)
	return err
}
