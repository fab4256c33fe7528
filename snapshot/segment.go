package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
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
	runs     map[uint32]*run
	entries  []*Entry
	outlines []*outline
	damage   map[int64]Damage // by offset
}

// openRegular does not hang on a named pipe, as os.Open does.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: %w, nor a regular file", path, ErrForeign)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// startsWith reports whether the file begins with prefix, or ends inside it.
func startsWith(data io.ReaderAt, prefix string) bool {
	start := make([]byte, len(prefix))
	n, _ := data.ReadAt(start, 0) // the scan that follows meets and reports the same error
	return string(start[:n]) == prefix[:n]
}

// scan indexes the records that were appended since the last scan, and returns their entries.
func (g *segment) scan(size int64) ([]*Entry, error) {
	known := len(g.entries)
	s := newScanner(g.data, g.end, size)
	doubtful := g.end == 0 && !startsWith(g.data, magic)
	if doubtful {
		s.searchEnd = min(size, foreignSearch)
	}
	for s.next() {
		r := &s.record
		if r.offset > g.end {
			g.report(g.end, r.offset-g.end, "no whole record")
		}
		if g.index(r); r.values.failed {
			g.report(r.offset, s.at-r.offset, "a malformed record")
		}
		g.end, g.checksum = s.at, r.checksum
	}
	if s.err == nil && doubtful && g.end == 0 {
		s.err = ErrForeign
	}
	if s.err != nil {
		return g.entries[known:], fmt.Errorf("%s: %w", g.name, s.err)
	}
	g.size = size
	return g.entries[known:], nil
}

func (g *segment) index(r *record) {
	current := g.runs[r.run]
	if current == nil || r.typ == headerRecord {
		var header Header // stays empty if the header record is lost
		if r.typ == headerRecord {
			header = r.values.header()
		}
		current = &run{segment: g, header: g.history.header(header)}
		g.runs[r.run] = current
	}
	for _, s := range r.sections {
		if s.typ >= classDefinitions && s.typ <= linkDefinitions {
			current.defined[s.typ] = append(current.defined[s.typ], s)
		}
	}
	outline := g.outlineOf(current.header)
	if r.typ != snapshotRecord {
		outline.add(r)
		return
	}
	e := &Entry{Header: current.header, run: current, offset: r.offset, sections: slices.Clone(r.sections)}
	if r.values.summary(e); !r.values.failed {
		g.history.count++
		e.Index = g.history.count
		e.completeHeap()
		g.entries = append(g.entries, e)
		outline.addEntry(e)
	}
}

// intact reports whether the file still has the last record that was indexed.
func (g *segment) intact() bool {
	if g.end == 0 {
		return true
	}
	var trailer [trailerSize]byte
	n, _ := g.data.ReadAt(trailer[:], g.end-trailerSize)
	return n == trailerSize && le.Uint32(trailer[:]) == g.checksum
}

// rewind forgets the records that a truncation has removed.
func (g *segment) rewind(size int64) {
	s := newScanner(g.data, 0, min(size, g.end))
	g.end, g.size, g.outlines = 0, 0, nil
	for s.next() && g.runs[s.record.run] != nil {
		g.outlineOf(g.runs[s.record.run].header).add(&s.record)
		g.end, g.checksum = s.at, s.record.checksum
	}
	g.entries = slices.DeleteFunc(g.entries, func(e *Entry) bool { return e.offset >= g.end })
	for id, r := range g.runs {
		if g.end == 0 {
			delete(g.runs, id)
		}
		for typ := range r.defined {
			r.defined[typ] = slices.DeleteFunc(r.defined[typ], func(s section) bool { return s.offset >= g.end })
			r.decoded[typ] = min(r.decoded[typ], len(r.defined[typ]))
		}
	}
}

// forgetThinned drops the damage in the part of a rotated file that has been cut off since its scan.
func (g *segment) forgetThinned() {
	if len(g.damage) == 0 || g.file == nil {
		return
	}
	if _, err := statIfNamed(g.file, SetPath(g.name)); err == nil {
		return // the current file is never thinned
	}
	if info, err := g.file.Stat(); err == nil {
		maps.DeleteFunc(g.damage, func(offset int64, _ Damage) bool { return offset >= info.Size() })
	}
}

func (g *segment) report(offset, length int64, reason string) {
	g.damage[offset] = Damage{File: g.name, Offset: offset, Length: length, Reason: reason}
}
