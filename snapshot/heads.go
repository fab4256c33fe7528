package snapshot

import "time"

// The values that a record keeps in its head, each with its encoding beside its decoding.
// A reader ignores what follows the values that it knows, so new ones go at the end.

func (o *output) header(h *Header) {
	o.int(int64(h.PID))
	o.time(h.Started)
	o.uint(h.MaxHeap)
	for _, s := range []string{h.Host, h.Main, h.JVM, h.Version, h.Collector, h.Agent} {
		o.headString(s)
	}
}

func (in *input) header() Header {
	return Header{
		PID: int(in.int()), Started: in.time(), MaxHeap: in.uint(),
		Host: in.string(), Main: in.string(), JVM: in.string(), Version: in.string(),
		Collector: in.string(), Agent: in.string(),
	}
}

// collection writes c with its time relative to base, in nanoseconds.
func (o *output) collection(c *Collection, base int64) {
	o.int(nanos(c.Time) - base)
	o.uint(uint64(c.Kind))
	o.headString(c.Cause)
	o.int(int64(c.Duration))
	o.uints(c.UsedBefore, c.UsedAfter, c.Committed)
	o.bool(c.Abandoned)
}

const minCollectionSize = 8

// collection reads the collection after previous, and shares its cause where that is the same.
func (in *input) collection(previous *Collection) Collection {
	c := Collection{Time: fromNanos(nanos(previous.Time) + in.int()), Kind: Kind(in.uint()), Cause: previous.Cause}
	if cause := in.bytes(); string(cause) != c.Cause {
		c.Cause = string(cause)
	}
	c.Duration, c.UsedBefore, c.UsedAfter, c.Committed = in.duration(), in.uint(), in.uint(), in.uint()
	c.Abandoned = in.bool()
	return c
}

func (o *output) summary(s *Snapshot) {
	var objects, bytes uint64
	for _, row := range s.Classes {
		objects += row.Objects
		bytes += row.Bytes
	}
	o.collection(&s.Collection, 0)
	o.uints(uint64(s.Refs), objects, bytes, uint64(len(s.Classes)))
	p, a := &s.Process, &s.Agent
	o.figures(p.firstFigures())
	o.int(int64(a.WalkTime))
	o.int(int64(a.WriteTime))
	o.uints(a.Dropped, a.Abandoned, s.Heap.Taken, s.Heap.Capacity)
	o.laterFigures(p)
}

func (in *input) summary(e *Entry) {
	e.Collection = in.collection(&Collection{})
	e.Refs, e.Objects, e.Bytes, e.ClassCount = RefsMode(in.uint()), in.uint(), in.uint(), int(min(in.uint(), maxRows))
	p, a := &e.Process, &e.Agent
	in.uints(p.firstFigures()...)
	a.WalkTime, a.WriteTime = in.duration(), in.duration()
	in.uints(&a.Dropped, &a.Abandoned)
	in.optional(&e.Heap.Taken, &e.Heap.Capacity)
	in.laterFigures(p)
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
	}
}

func (o *output) figures(figures []*uint64) {
	for _, figure := range figures {
		o.uint(*figure)
	}
}

func (o *output) laterFigures(p *Process) {
	cpuNanos := uint64(p.CPUTime)
	o.figures(p.laterFigures(&cpuNanos))
}

func (in *input) laterFigures(p *Process) {
	var cpuNanos uint64
	in.optional(p.laterFigures(&cpuNanos)...)
	p.CPUTime = time.Duration(cpuNanos)
}

func (o *output) reading(r *Reading) {
	o.time(r.Time)
	o.figures(r.Process.firstFigures())
	o.laterFigures(&r.Process)
}

func (in *input) reading() Reading {
	r := Reading{Time: in.time()}
	in.uints(r.Process.firstFigures()...)
	in.laterFigures(&r.Process)
	return r
}

func (o *output) outOfMemory(e OutOfMemory) {
	o.time(e.Time)
	o.uint(uint64(e.Resource))
	o.headString(e.Message)
}

func (in *input) outOfMemory() OutOfMemory {
	return OutOfMemory{Time: in.time(), Resource: Resource(in.uint()), Message: in.string()}
}

func (o *output) exit(e Exit) {
	o.time(e.Time)
	o.bool(e.Detached)
}

func (in *input) exit() Exit { return Exit{Time: in.time(), Detached: in.bool()} }

func (o *output) window(w *Window) {
	o.time(w.From)
	o.time(w.To)
	o.uints(w.MinSize, w.MaxSize, w.Objects, w.Bytes)
	o.bool(w.Exact)
}

func (in *input) window() Window {
	return Window{
		From: in.time(), To: in.time(), MinSize: in.uint(), MaxSize: in.uint(),
		Objects: in.uint(), Bytes: in.uint(), Exact: in.bool(),
	}
}
