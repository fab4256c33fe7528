package snapshot

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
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
	Calls

	AllParts = Classes | References | Holdings | Sites | Threads | Calls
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

	chunk    *chunk
	offset   int64
	sections []wire.Section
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
	if h := e.chunk.segment.history; h.source != nil {
		return h.source.Load(e.Index-1, s, parts, h.intern)
	}
	return e.chunk.load(s, e.sections, parts)
}

// Retain returns a copy of the entry that keeps its rows in memory, still compressed, so that
// loading it again reads nothing from the file.
func (e *Entry) Retain() *Entry {
	retained := *e
	retained.sections = slices.Clone(e.sections)
	for i, s := range retained.sections {
		if partReaders[s.Type].part != 0 {
			retained.sections[i].Retain(e.chunk.segment.data)
		}
	}
	return &retained
}
