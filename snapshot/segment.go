package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/klauspost/compress/zstd"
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
		current = &run{segment: g, header: g.history.names.header(header)}
		g.runs[r.run] = current
	}
	for _, s := range r.sections {
		if s.typ >= classDefinitions && s.typ <= linkDefinitions {
			current.unread[s.typ] = append(current.unread[s.typ], s)
		}
	}
	if r.typ != snapshotRecord {
		return
	}
	e := &Entry{Header: current.header, run: current, offset: r.offset, sections: slices.Clone(r.sections)}
	if r.values.summary(e); !r.values.failed {
		g.history.count++
		e.Index = g.history.count
		g.entries = append(g.entries, e)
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
	g.end, g.size = 0, 0
	for s.next() && g.runs[s.record.run] != nil {
		g.end, g.checksum = s.at, s.record.checksum
	}
	g.entries = slices.DeleteFunc(g.entries, func(e *Entry) bool { return e.offset >= g.end })
	for id, r := range g.runs {
		if g.end == 0 {
			delete(g.runs, id)
		}
		for typ := range r.unread {
			r.unread[typ] = slices.DeleteFunc(r.unread[typ], func(s section) bool { return s.offset >= g.end })
		}
	}
}

func (g *segment) report(offset, length int64, reason string) {
	g.damage[offset] = Damage{File: g.name, Offset: offset, Length: length, Reason: reason}
}

var decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxSectionSize))
})

type buffers struct{ stored, raw []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// decode checks a section and hands its content to read, which must not keep it.
// With a nil read it only checks. It needs no lock.
func (g *segment) decode(s section, read func(*input)) error { return decodeSection(g.data, s, read) }

func decodeSection(from io.ReaderAt, s section, read func(*input)) error {
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	b.stored = resize(b.stored, int(s.stored))
	if s.retained != nil {
		copy(b.stored, s.retained)
	} else if n, err := from.ReadAt(b.stored, s.offset); n < len(b.stored) {
		return fmt.Errorf("cannot be read (%w)", err)
	}
	if checksum(b.stored) != s.checksum {
		return errors.New("has a wrong checksum")
	}
	if read == nil {
		return nil
	}
	in := input{data: b.stored}
	if s.stored != s.size {
		decoder, err := decompressor()
		if err != nil {
			return err
		}
		b.raw = resize(b.raw, int(s.size)+decoderSlack)
		if in.data, err = decoder.DecodeAll(b.stored, b.raw[:0:len(b.raw)]); err != nil {
			return fmt.Errorf("cannot be decompressed (%w)", err)
		}
	}
	if read(&in); in.failed {
		return errors.New("is malformed")
	}
	return nil
}

// decoderSlack lets zstd use its faster loop, which may write past the end of its output.
const decoderSlack = 64

// reportSection records the error that decode returned.
func (g *segment) reportSection(s section, err error) {
	g.report(s.offset, int64(s.stored), fmt.Sprintf("a section of %s %v", s.typ, err))
}

func (t sectionType) String() string {
	names := [...]string{
		classDefinitions: "class names", fieldDefinitions: "field names", stringDefinitions: "stack frames",
		linkDefinitions: "links", classesSection: "class counts", referencesSection: "references",
		holdingsSection: "holdings", sitesSection: "allocation sites", threadsSection: "threads", collectionsSection: "collections",
	}
	if t == 0 || int(t) >= len(names) {
		return "unknown data"
	}
	return names[t]
}
