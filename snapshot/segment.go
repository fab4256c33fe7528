package snapshot

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// foreignSearch is how far into a file a first record is looked for, in case its start is damaged.
const foreignSearch = 1 << 20

// segment is the index of one file. The History's lock guards what changes.
type segment struct {
	history *History
	name    string
	data    io.ReaderAt
	file    *os.File // nil if data is in memory
	info    fs.FileInfo
	number  int // rises with each segment that the History opens

	size     int64  // when it was last scanned
	end      int64  // of the last whole record
	checksum uint32 // of that record
	chunks   map[uint32]*chunk
	entries  []*Entry
	outlines []*outline
	damage   map[int64]Damage // by offset
}

// scan indexes the records that were appended since the last scan, and returns their entries.
func (g *segment) scan(size int64) ([]*Entry, error) {
	known := len(g.entries)
	s := wire.NewScanner(g.data, g.end, size)
	maybeForeign := g.end == 0 && !wire.StartsWith(g.data, wire.Magic)
	if maybeForeign {
		s.SearchEnd = min(size, foreignSearch)
	}
	for s.Next() {
		r := &s.Record
		if r.Offset > g.end {
			g.report(g.end, r.Offset-g.end, "no whole record")
		}
		if g.index(r); r.Values.Failed {
			g.report(r.Offset, s.End-r.Offset, "a malformed record")
		}
		g.end, g.checksum = s.End, r.Checksum
	}
	if s.Err == nil && maybeForeign && g.end == 0 {
		s.Err = ErrForeign
	}
	if s.Err != nil {
		return g.entries[known:], fmt.Errorf("%s: %w", g.name, s.Err)
	}
	g.size = size
	return g.entries[known:], nil
}

func (g *segment) index(r *wire.Record) {
	current := g.chunks[r.Chunk]
	if current == nil || r.Type == wire.HeaderRecord {
		var header Header // stays empty if the header record is lost
		if r.Type == wire.HeaderRecord {
			header = readHeader(&r.Values)
		}
		current = &chunk{segment: g, header: g.history.header(header)}
		g.chunks[r.Chunk] = current
	}
	for _, s := range r.Sections {
		if s.Type >= wire.ClassDefinitions && s.Type <= wire.LinkDefinitions {
			current.defined[s.Type] = append(current.defined[s.Type], s)
		}
	}
	outline := g.outlineOf(current.header)
	if r.Type != wire.SnapshotRecord {
		outline.add(current, r)
		return
	}
	e := &Entry{Header: current.header, chunk: current, offset: r.Offset, sections: slices.Clone(r.Sections)}
	if readSummary(&r.Values, e); !r.Values.Failed {
		g.history.count++
		e.Index = g.history.count
		e.completeHeap()
		g.entries = append(g.entries, e)
		outline.addEntry(e)
	}
}

// intact reports whether the file still has the last record that was indexed.
func (g *segment) intact() bool {
	return g.end == 0 || wire.EndsAt(g.data, g.end, g.checksum)
}

// rewind forgets the records that a truncation has removed.
func (g *segment) rewind(size int64) {
	s := wire.NewScanner(g.data, 0, min(size, g.end))
	g.end, g.size, g.outlines = 0, 0, nil
	for s.Next() && g.chunks[s.Record.Chunk] != nil {
		of := g.chunks[s.Record.Chunk]
		g.outlineOf(of.header).add(of, &s.Record)
		g.end, g.checksum = s.End, s.Record.Checksum
	}
	g.entries = slices.DeleteFunc(g.entries, func(e *Entry) bool { return e.offset >= g.end })
	for id, r := range g.chunks {
		if g.end == 0 {
			delete(g.chunks, id)
		}
		for typ := range r.defined {
			r.defined[typ] = slices.DeleteFunc(r.defined[typ], func(s wire.Section) bool { return s.Offset >= g.end })
			r.decoded[typ] = min(r.decoded[typ], len(r.defined[typ]))
		}
	}
}

// forgetThinned drops the damage in the part of a rotated file that has been cut off since its scan.
func (g *segment) forgetThinned() {
	if len(g.damage) == 0 || g.file == nil {
		return
	}
	if _, err := fileset.StatIfNamed(g.file, SetPath(g.name)); err == nil {
		return // the current file is never thinned
	}
	if info, err := g.file.Stat(); err == nil {
		maps.DeleteFunc(g.damage, func(offset int64, _ Damage) bool { return offset >= info.Size() })
	}
}

func (g *segment) report(offset, length int64, reason string) {
	g.damage[offset] = Damage{File: g.name, Offset: offset, Length: length, Reason: reason}
}

// reportSection records the error that decode returned.
func (g *segment) reportSection(s wire.Section, err error) {
	g.report(s.Offset, int64(s.Stored), fmt.Sprintf("a section of %s %v", s.Type, err))
}
