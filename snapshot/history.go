package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// History is the records of a file, a rotated set or an archive, in the order of writing.
// It holds an index and the names; rows are decoded on request. It is safe for concurrent use.
type History struct {
	name   string
	texts  []Text
	source Source // nil unless it was imported

	mu       sync.Mutex
	onDisk   bool // and so it can grow
	segments []*segment
	opened   int // segments so far
	count    int // snapshots so far
	headers  map[Header]*Header
	names    names
}

// Damage is a stretch of a file that was skipped. As an error it matches [ErrDamaged].
type Damage struct {
	File   string
	Offset int64
	Length int64
	Reason string
}

func (d Damage) Error() string {
	return fmt.Sprintf("%s: skipped %d bytes at offset %d: %s", d.File, d.Length, d.Offset, d.Reason)
}

// Unwrap returns ErrDamaged.
func (Damage) Unwrap() error { return ErrDamaged }

func (h *History) newSegment(name string, data io.ReaderAt) *segment {
	h.opened++
	return &segment{history: h, name: name, data: data, number: h.opened, chunks: map[uint32]*chunk{}, damage: map[int64]Damage{}}
}

// header returns the one pointer for all chunks of a process.
func (h *History) header(header Header) *Header {
	if h.headers == nil {
		h.headers = map[Header]*Header{}
	}
	if h.headers[header] == nil {
		h.headers[header] = &header
	}
	return h.headers[header]
}

// Name returns the path or name that the History was opened with.
func (h *History) Name() string { return h.name }

// Entries returns the snapshots, oldest first, in a new slice.
func (h *History) Entries() []*Entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	var entries []*Entry
	for _, g := range h.segments {
		entries = append(entries, g.entries...)
	}
	return entries
}

// Snapshots decodes the given parts of each snapshot in turn. It leaves out those that turn out
// to be damaged, which Damage then lists. The Snapshot is overwritten by the next step.
func (h *History) Snapshots(parts Parts) iter.Seq2[*Entry, *Snapshot] {
	return func(yield func(*Entry, *Snapshot) bool) {
		var s Snapshot
		for _, e := range h.Entries() {
			if e.LoadInto(&s, parts) == nil && !yield(e, &s) {
				return
			}
		}
	}
}

// StableNames returns the stable names of the classes decoded so far, by [Class.Index].
// The caller must not change it. Index 0 is [LostName].
func (h *History) StableNames() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.names.stable)
}

// Cursor is a place in a History. Its zero value is the start.
type Cursor struct {
	segment int
	offset  int64
}

// Collections visits the collections after from that have no snapshot, and returns the place
// from which to go on after a Refresh.
func (h *History) Collections(from Cursor, visit func(*Header, Collection)) Cursor {
	var batch []Collection
	return h.rescan(from, wire.CollectionsRecord, func(c *chunk, scan *wire.Scanner) {
		for _, s := range scan.Record.Sections {
			if s.Type != wire.CollectionsSection {
				continue
			}
			err := s.Decode(scan, func(in *wire.Input) {
				batch = wire.Resize(batch, in.Count(minCollectionSize))
				previous := &Collection{}
				for i := range batch {
					batch[i] = readCollection(in, previous)
					previous = &batch[i]
				}
			})
			if err != nil {
				_ = h.reportSection(c.segment, s, err)
				continue
			}
			for _, collection := range batch {
				visit(c.header, collection)
			}
		}
	})
}

// Event is a collection with its process, and with its snapshot if it has one.
type Event struct {
	Collection
	Header *Header
	Entry  *Entry
}

// Timeline yields every collection, with or without a snapshot, oldest first.
func (h *History) Timeline() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		entries, wanted := h.Entries(), true
		yieldEntry := func() {
			e := entries[0]
			entries, wanted = entries[1:], yield(Event{e.Collection, e.Header, e})
		}
		h.Collections(Cursor{}, func(header *Header, c Collection) {
			for wanted && len(entries) > 0 && !entries[0].Time.After(c.Time) {
				yieldEntry()
			}
			wanted = wanted && yield(Event{Collection: c, Header: header})
		})
		for wanted && len(entries) > 0 {
			yieldEntry()
		}
	}
}

// Windows returns the allocation windows, oldest first.
func (h *History) Windows() []Window {
	var windows []Window
	h.rescan(Cursor{}, wire.WindowRecord, func(c *chunk, scan *wire.Scanner) {
		var s Snapshot
		if w := readWindow(&scan.Record.Values); !scan.Record.Values.Failed && c.load(&s, scan.Record.Sections, Sites) == nil {
			w.Sites, w.Header = s.Sites, c.header
			windows = append(windows, w)
		}
	})
	return windows
}

// Verify checks every section, so that Damage is complete. Without it, damage inside a record's
// body shows only once that part is decoded.
func (h *History) Verify() {
	h.rescan(Cursor{}, anyRecord, func(c *chunk, scan *wire.Scanner) {
		for _, s := range scan.Record.Sections {
			if err := s.Decode(scan, nil); err != nil {
				_ = h.reportSection(c.segment, s, err)
			}
		}
	})
}

const anyRecord wire.RecordType = 0

// rescan visits the indexed part of the files again, which spares an index of the many small records.
func (h *History) rescan(from Cursor, typ wire.RecordType, visit func(*chunk, *wire.Scanner)) Cursor {
	h.mu.Lock()
	segments := slices.Clone(h.segments)
	h.mu.Unlock()
	for _, g := range segments {
		if g.number < from.segment {
			continue
		} else if g.number > from.segment {
			from = Cursor{segment: g.number}
		}
		h.mu.Lock()
		end, chunks := g.end, maps.Clone(g.chunks)
		h.mu.Unlock()
		s := wire.NewScanner(g.data, from.offset, end)
		for s.Next() {
			if c := chunks[s.Record.Chunk]; c != nil && (typ == anyRecord || typ == s.Record.Type) {
				visit(c, s)
			}
		}
		if s.Err != nil {
			h.mu.Lock()
			g.report(s.End, end-s.End, s.Err.Error())
			h.mu.Unlock()
		}
		from.offset = end
	}
	return from
}

func (h *History) reportSection(g *segment, s wire.Section, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	g.reportSection(s, err)
	return g.damage[s.Offset]
}

// Damage lists what has been skipped so far. A record that is being written is not damage,
// nor is one that the writer has thinned out meanwhile.
func (h *History) Damage() []Damage {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []Damage
	for _, g := range h.segments {
		g.forgetThinned()
		all = append(all, slices.SortedFunc(maps.Values(g.damage), func(a, b Damage) int { return cmp.Compare(a.Offset, b.Offset) })...)
		if g.end < g.size && (g.file == nil || !fileset.Locked(g.file)) {
			all = append(all, Damage{File: g.name, Offset: g.end, Length: g.size - g.end, Reason: "the file is cut short or its end is damaged"})
		}
	}
	return all
}

// Writing reports whether a process still has the newest file open for writing.
func (h *History) Writing() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.segments) == 0 {
		return false
	}
	newest := h.segments[len(h.segments)-1]
	return newest.file != nil && fileset.Locked(newest.file)
}

// PublishedDropped returns what the newest file's writer last gave to [Writer.PublishDropped], or 0.
func (h *History) PublishedDropped() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.segments); n > 0 && h.segments[n-1].file != nil {
		return fileset.PublishedCount(h.segments[n-1].file)
	}
	return 0
}

// Close closes the files. Entries cannot be loaded afterwards.
func (h *History) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	if h.source != nil {
		err = h.source.Close()
	}
	for _, g := range h.segments {
		if g.file != nil {
			err = errors.Join(err, g.file.Close())
		}
	}
	h.segments, h.onDisk = nil, false
	return err
}
