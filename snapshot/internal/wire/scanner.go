package wire

import (
	"bytes"
	"errors"
	"io"
	"math"
	"time"
)

const (
	jumpRead   = 1 << 10  // after passing over a large body, only the next head is wanted
	streamRead = 64 << 10 // small records are read many at a time

	// maxFalseStarts bounds the search for the next record in a file that is full of the magic number.
	maxFalseStarts = 10_000
)

// Record is a whole record. Its slices are valid until the scanner's next step.
type Record struct {
	Offset   int64
	Type     RecordType
	Chunk    uint32 // shared by a header and the records that depend on it
	Checksum uint32
	Sections []Section
	Values   Input // the rest of the head
}

// Time returns the time that most types of record start their values with, and the zero time for the others.
func (r *Record) Time() time.Time {
	switch values := r.Values; r.Type {
	case SnapshotRecord, WindowRecord, ReadingRecord, OutOfMemoryRecord, ExitRecord:
		return values.Time()
	}
	return time.Time{}
}

// Scanner finds the whole records of a file without reading their bodies.
type Scanner struct {
	from   io.ReaderAt
	size   int64
	End    int64 // of the last whole record
	Record Record
	Err    error

	SearchEnd   int64 // no record is looked for past this offset
	falseStarts int
	window      []byte
	windowAt    int64
	head        []byte
}

// NewScanner starts at offset at, in a file of the given size.
func NewScanner(from io.ReaderAt, at, size int64) *Scanner {
	return &Scanner{from: from, End: at, size: size, SearchEnd: size}
}

// Next moves to the next whole record. What lies between the old End and its offset is damaged.
func (s *Scanner) Next() bool {
	for at := s.End; at < s.SearchEnd && s.Err == nil && s.falseStarts < maxFalseStarts; at = s.search(at + 1) {
		if s.parse(at) {
			return true
		}
		s.falseStarts++
	}
	return false
}

// search returns the offset of the next magic number, or SearchEnd.
func (s *Scanner) search(at int64) int64 {
	for at < s.SearchEnd {
		data := s.peek(at, len(Magic))
		if data == nil {
			break
		}
		if i := bytes.Index(data, []byte(Magic)); i >= 0 {
			return at + int64(i)
		}
		at += int64(len(data) - len(Magic) + 1)
	}
	return s.SearchEnd
}

// peek returns at least n bytes from offset at, or nil if the file has fewer.
func (s *Scanner) peek(at int64, n int) []byte {
	if at+int64(n) > s.size {
		return nil
	}
	windowEnd := s.windowAt + int64(len(s.window))
	if at < s.windowAt || at+int64(n) > windowEnd {
		length := jumpRead
		if at >= s.windowAt && at <= windowEnd+jumpRead {
			length = min(max(4*len(s.window), length), streamRead)
		}
		s.window = Resize(s.window, int(min(int64(max(length, n)), s.size-at)))
		got, err := s.from.ReadAt(s.window, at)
		s.window, s.windowAt = s.window[:got], at
		if got < n {
			if !errors.Is(err, io.EOF) { // a file may be thinned while it is read
				s.Err = err
			}
			return nil
		}
	}
	return s.window[at-s.windowAt:]
}

// ReadAt spares a system call for what is in the window, as the sections of small records are.
func (s *Scanner) ReadAt(p []byte, at int64) (int, error) {
	if at >= s.windowAt && at+int64(len(p)) <= s.windowAt+int64(len(s.window)) {
		return copy(p, s.window[at-s.windowAt:]), nil
	}
	return s.from.ReadAt(p, at)
}

func (s *Scanner) parse(at int64) bool {
	frame := s.peek(at, frameSize)
	if frame == nil || string(frame[:len(Magic)]) != Magic {
		return false
	}
	headEnd := frameSize + int(le.Uint16(frame[headSizeAt:]))
	if headEnd > frameSize+maxHeadSize {
		return false
	}
	if frame = s.peek(at, headEnd); frame == nil {
		return false
	}
	sum := le.Uint32(frame[checksumAt:])
	if sum != checksum(frame[:checksumAt], frame[frameSize:headEnd]) {
		return false
	}
	if frame[versionAt] != formatVersion {
		s.Err = ErrVersion
		return false
	}
	s.head = append(s.head[:0], frame[frameSize:headEnd]...)
	s.Record = Record{
		Offset: at, Type: RecordType(frame[typeAt]), Chunk: le.Uint32(frame[chunkAt:]), Checksum: sum,
		Sections: s.Record.Sections[:0], Values: Input{data: s.head},
	}
	body := at + int64(headEnd)
	bodyEnd := body + int64(le.Uint32(frame[bodySizeAt:]))
	trailer := s.peek(bodyEnd, trailerSize)
	if trailer == nil || le.Uint32(trailer) != sum || !s.Record.parseSections(body, bodyEnd) {
		return false
	}
	s.End, s.SearchEnd = bodyEnd+trailerSize, s.size
	return true
}

func (r *Record) parseSections(at, bodyEnd int64) bool {
	in := &r.Values
	for range in.Count(4) {
		typ, stored, size, sum := in.Uint(), in.Uint(), in.Uint(), in.Uint()
		if typ > math.MaxUint8 || size > maxSectionSize || stored > uint64(bodyEnd-at) || size > stored*maxExpansion {
			return false
		}
		r.Sections = append(r.Sections, Section{at, uint32(stored), uint32(size), uint32(sum), SectionType(typ), nil})
		at += int64(stored)
	}
	return !in.Failed && at == bodyEnd
}

// Resize returns a slice of length n, in s's memory if that is large enough. Its content is stale.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+min(cap(s), n/8))
	}
	return s[:n]
}

// StartsWith reports whether the file begins with prefix, or ends inside it.
func StartsWith(data io.ReaderAt, prefix string) bool {
	start := make([]byte, len(prefix))
	n, _ := data.ReadAt(start, 0) // the scan that follows meets and reports the same error
	return string(start[:n]) == prefix[:n]
}
