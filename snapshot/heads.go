package snapshot

import (
	"time"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// The values that a record keeps in its head, each with its encoding beside its decoding.
// A reader ignores what follows the values that it knows, so new ones go at the end.

func writeHeader(o *wire.Output, h *Header) {
	o.Int(int64(h.PID))
	o.Time(h.Started)
	o.Uint(h.MaxHeap)
	for _, s := range []string{h.Host, h.Main, h.JVM, h.Version, h.Collector, h.Agent} {
		o.HeadText(s)
	}
}

func readHeader(in *wire.Input) Header {
	return Header{
		PID: int(in.Int()), Started: in.Time(), MaxHeap: in.Uint(),
		Host: in.Text(), Main: in.Text(), JVM: in.Text(), Version: in.Text(),
		Collector: in.Text(), Agent: in.Text(),
	}
}

// writeCollection writes c with its time relative to base, in nanoseconds.
func writeCollection(o *wire.Output, c *Collection, base int64) {
	o.Int(wire.Nanos(c.Time) - base)
	o.Uint(uint64(c.Kind))
	o.HeadText(c.Cause)
	o.Int(int64(c.Duration))
	o.Uints(c.UsedBefore, c.UsedAfter, c.Committed)
	o.Bool(c.Abandoned)
}

const minCollectionSize = 8

// readCollection reads the collection after previous, and shares its cause where that is the same.
func readCollection(in *wire.Input, previous *Collection) Collection {
	c := Collection{Time: wire.FromNanos(wire.Nanos(previous.Time) + in.Int()), Kind: Kind(in.Uint()), Cause: previous.Cause}
	if cause := in.Bytes(); string(cause) != c.Cause {
		c.Cause = string(cause)
	}
	c.Duration, c.UsedBefore, c.UsedAfter, c.Committed = in.Duration(), in.Uint(), in.Uint(), in.Uint()
	c.Abandoned = in.Bool()
	return c
}

func writeSummary(o *wire.Output, s *Snapshot) {
	var objects, bytes uint64
	for _, row := range s.Classes {
		objects += row.Objects
		bytes += row.Bytes
	}
	writeCollection(o, &s.Collection, 0)
	o.Uints(uint64(s.Refs), objects, bytes, uint64(len(s.Classes)))
	p, a := &s.Process, &s.Agent
	writeFigures(o, p.firstFigures())
	o.Int(int64(a.WalkTime))
	o.Int(int64(a.WriteTime))
	o.Uints(a.Dropped, a.Abandoned, s.Heap.Taken, s.Heap.Capacity)
	writeLaterFigures(o, p)
}

func readSummary(in *wire.Input, e *Entry) {
	e.Collection = readCollection(in, &Collection{})
	e.Refs, e.Objects, e.Bytes, e.ClassCount = RefsMode(in.Uint()), in.Uint(), in.Uint(), int(min(in.Uint(), wire.MaxRows))
	p, a := &e.Process, &e.Agent
	in.Uints(p.firstFigures()...)
	a.WalkTime, a.WriteTime = in.Duration(), in.Duration()
	in.Uints(&a.Dropped, &a.Abandoned)
	in.Optional(&e.Heap.Taken, &e.Heap.Capacity)
	readLaterFigures(in, p)
}

// firstFigures are those that every snapshot record has.
func (p *Process) firstFigures() []*uint64 {
	return []*uint64{&p.RSS, &p.Metaspace, &p.CompiledCode, &p.OffHeap, &p.ClassesLoaded, &p.ClassesUnloaded, &p.ThreadsStarted, &p.ThreadsLive}
}

// laterFigures end a head, and an older file lacks some or all of them.
func (p *Process) laterFigures(cpuNanos *uint64) []*uint64 {
	l := &p.Limits
	return []*uint64{
		&p.Allocated, cpuNanos, &p.Cgroup, &p.HeapCommitted, &p.HeapResident, &p.ClassSpace, &p.DirectBuffers, &p.MappedBuffers, &p.Descriptors,
		&l.RSS, &l.Cgroup, &l.Metaspace, &l.ClassSpace, &l.CompiledCode, &l.DirectBuffers, &l.Threads, &l.Descriptors, &l.MilliCPUs,
		&p.MetaspaceTaken, &p.ClassSpaceTaken,
	}
}

func writeFigures(o *wire.Output, figures []*uint64) {
	for _, figure := range figures {
		o.Uint(*figure)
	}
}

func writeLaterFigures(o *wire.Output, p *Process) {
	cpuNanos := uint64(p.CPUTime)
	writeFigures(o, p.laterFigures(&cpuNanos))
}

func readLaterFigures(in *wire.Input, p *Process) {
	var cpuNanos uint64
	in.Optional(p.laterFigures(&cpuNanos)...)
	p.CPUTime = time.Duration(cpuNanos)
}

func writeReading(o *wire.Output, r *Reading) {
	o.Time(r.Time)
	writeFigures(o, r.Process.firstFigures())
	writeLaterFigures(o, &r.Process)
}

func readReading(in *wire.Input) Reading {
	r := Reading{Time: in.Time()}
	in.Uints(r.Process.firstFigures()...)
	readLaterFigures(in, &r.Process)
	return r
}

func writeOutOfMemory(o *wire.Output, e OutOfMemory) {
	o.Time(e.Time)
	o.Uint(uint64(e.Resource))
	o.HeadText(e.Message)
}

func readOutOfMemory(in *wire.Input) OutOfMemory {
	return OutOfMemory{Time: in.Time(), Resource: Resource(in.Uint()), Message: in.Text()}
}

func writeExit(o *wire.Output, e Exit) {
	o.Time(e.Time)
	o.Bool(e.Detached)
}

func readExit(in *wire.Input) Exit { return Exit{Time: in.Time(), Detached: in.Bool()} }

func writeWindow(o *wire.Output, w *Window) {
	o.Time(w.From)
	o.Time(w.To)
	o.Uints(w.MinSize, w.MaxSize, w.Objects, w.Bytes)
	o.Bool(w.Exact)
}

func readWindow(in *wire.Input) Window {
	return Window{
		From: in.Time(), To: in.Time(), MinSize: in.Uint(), MaxSize: in.Uint(),
		Objects: in.Uint(), Bytes: in.Uint(), Exact: in.Bool(),
	}
}
