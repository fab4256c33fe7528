package snapshot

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
	o.uints(p.RSS, p.Metaspace, p.CompiledCode, p.OffHeap, p.ClassesLoaded, p.ClassesUnloaded, p.ThreadsStarted, p.ThreadsLive)
	o.int(int64(a.WalkTime))
	o.int(int64(a.WriteTime))
	o.uints(a.Dropped, a.Abandoned)
}

func (in *input) summary(e *Entry) {
	e.Collection = in.collection(&Collection{})
	e.Refs, e.Objects, e.Bytes, e.ClassCount = RefsMode(in.uint()), in.uint(), in.uint(), int(min(in.uint(), maxRows))
	p, a := &e.Process, &e.Agent
	in.uints(&p.RSS, &p.Metaspace, &p.CompiledCode, &p.OffHeap, &p.ClassesLoaded, &p.ClassesUnloaded, &p.ThreadsStarted, &p.ThreadsLive)
	a.WalkTime, a.WriteTime = in.duration(), in.duration()
	in.uints(&a.Dropped, &a.Abandoned)
}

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
