package snapshot

import (
	"cmp"
	"slices"
)

// Parts selects the rows of a snapshot to decode.
type Parts uint8

// The parts of a snapshot.
const (
	Classes Parts = 1 << iota
	References
	Holdings
	Sites
	Threads // Process.Threads and Process.Monitors

	AllParts = Classes | References | Holdings | Sites | Threads
)

// Entry is what a History knows of a snapshot without decoding it. It is immutable.
type Entry struct {
	Collection
	Index      int     // counts from 1
	Header     *Header // the same pointer for all snapshots of one process
	Objects    uint64  // the sum over its classes
	Bytes      uint64
	ClassCount int
	Heap       HeapSpace
	Refs       RefsMode
	Process    Process // without Threads and Monitors
	Agent      AgentStats

	run      *run
	offset   int64
	sections []section
}

// completeHeap stands in for the figures that a file lacks.
func (e *Entry) completeHeap() {
	e.Heap.Taken = cmp.Or(e.Heap.Taken, e.Bytes)
	if e.Header != nil {
		e.Heap.Capacity = cmp.Or(e.Heap.Capacity, e.Header.MaxHeap)
	}
}

// Load decodes the given parts of the snapshot. Rows that two snapshots of a file have in common
// come in the same order. An error matches [ErrDamaged].
func (e *Entry) Load(parts Parts) (*Snapshot, error) {
	s := new(Snapshot)
	if err := e.LoadInto(s, parts); err != nil {
		return nil, err
	}
	return s, nil
}

// LoadInto is like Load, but overwrites s and reuses the memory of its rows.
func (e *Entry) LoadInto(s *Snapshot, parts Parts) error {
	*s = Snapshot{
		Collection: e.Collection, Heap: e.Heap, Refs: e.Refs, Process: e.Process, Agent: e.Agent,
		Classes: s.Classes[:0], References: s.References[:0], Holdings: s.Holdings[:0],
	}
	if h := e.run.segment.history; h.source != nil {
		return h.source.Load(e.Index-1, s, parts, h.intern)
	}
	return e.run.load(s, e.sections, parts)
}

// Retain returns a copy of the entry that keeps its rows in memory, still compressed, so that
// loading it again reads nothing from the file.
func (e *Entry) Retain() *Entry {
	kept := *e
	kept.sections = slices.Clone(e.sections)
	for i, s := range kept.sections {
		if partReaders[s.typ].part != 0 {
			kept.sections[i].retain(e.run.segment.data)
		}
	}
	return &kept
}

var partReaders = map[sectionType]struct {
	part Parts
	read func(*tables, *input, *Snapshot)
}{
	classesSection:    {Classes, (*tables).readClasses},
	referencesSection: {References, (*tables).readReferences},
	holdingsSection:   {Holdings, (*tables).readHoldings},
	sitesSection:      {Sites, (*tables).readSites},
	threadsSection:    {Threads, (*tables).readThreads},
}

func (r *run) load(s *Snapshot, sections []section, parts Parts) error {
	t := r.definitions(parts)
	for _, sec := range sections {
		reader := partReaders[sec.typ]
		if parts&reader.part == 0 {
			continue
		}
		if err := r.segment.decode(sec, func(in *input) { reader.read(&t, in, s) }); err != nil {
			return r.segment.history.reportSection(r.segment, sec, err)
		}
	}
	return nil
}

func (t *tables) readClasses(in *input, s *Snapshot) {
	rows := resize(s.Classes, in.count(3))
	var id uint64
	for i := range rows {
		id += in.uint()
		rows[i].Class = t.class(id)
	}
	for i := range rows {
		rows[i].Objects = in.uint()
	}
	for i := range rows {
		rows[i].Bytes = in.size(rows[i].Objects)
	}
	s.Classes = rows
}

func (t *tables) readReferences(in *input, s *Snapshot) {
	rows := resize(s.References, in.count(4))
	var id uint64
	for i := range rows {
		id += in.uint()
		r, l := &rows[i], t.link(id)
		r.From, r.Field, r.To = t.class(uint64(l.from)), t.field(l.field), t.class(uint64(l.to))
	}
	for i := range rows {
		rows[i].Count = in.uint()
	}
	for i := range rows {
		rows[i].Bytes = in.size(rows[i].Count)
	}
	for i := range rows {
		rows[i].Samples = uint32(in.uint())
	}
	s.References = rows
}

func (t *tables) readHoldings(in *input, s *Snapshot) {
	rows := resize(s.Holdings, in.count(5))
	var id uint64
	for i := range rows {
		id += in.uint()
		r, l := &rows[i], t.link(id)
		r.From, r.Field = t.class(uint64(l.from)), t.field(l.field)
		r.Container, r.Content = t.class(uint64(l.container)), t.class(uint64(l.to))
	}
	for i := range rows {
		rows[i].Count = in.uint()
	}
	for i := range rows {
		rows[i].Bytes = in.size(rows[i].Count)
	}
	for i := range rows {
		rows[i].Entries = in.uint()
	}
	for i := range rows {
		rows[i].Truncated = in.bool()
	}
	s.Holdings = rows
}

func (t *tables) readSites(in *input, s *Snapshot) {
	s.Sites = readRows(in, 9, func() Site {
		return Site{
			Kind: SiteKind(in.uint()), Class: t.string(in.uint()), Thread: t.string(in.uint()),
			Objects: in.uint(), Bytes: in.uint(), LiveObjects: in.uint(), LiveBytes: in.uint(), Exact: in.bool(),
			Stack: readRows(in, 1, func() string { return t.string(in.uint()) }),
		}
	})
}

func (t *tables) readThreads(in *input, s *Snapshot) {
	s.Process.Threads = readRows(in, 2, func() ThreadCount {
		return ThreadCount{Pattern: t.string(in.uint()), Live: in.uint()}
	})
	s.Process.Monitors = readRows(in, 3, func() MonitorWait {
		return MonitorWait{Class: t.string(in.uint()), Count: in.uint(), Wait: in.duration()}
	})
}

// readRows reads a count and that many rows of at least minSize bytes.
func readRows[R any](in *input, minSize int, read func() R) []R {
	rows := resize([]R(nil), in.count(minSize))
	for i := range rows {
		rows[i] = read()
	}
	return rows
}
