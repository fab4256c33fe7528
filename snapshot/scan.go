package snapshot

import (
	"bytes"
	"errors"
	"io"
	"math"
)

const (
	jumpRead   = 1 << 10  // after passing over a large body, only the next head is wanted
	streamRead = 64 << 10 // small records are read many at a time

	// maxFalseStarts bounds the search for the next record in a file that is full of the magic number.
	maxFalseStarts = 10_000
)

// record is a whole record. Its slices are valid until the scanner's next step.
type record struct {
	offset   int64
	typ      recordType
	run      uint32
	checksum uint32
	sections []section
	values   input // the rest of the head
}

// scanner finds the whole records of a file without reading their bodies.
type scanner struct {
	from   io.ReaderAt
	size   int64
	at     int64 // the end of the last whole record
	record record
	err    error

	searchEnd   int64 // no record is looked for past this offset
	falseStarts int
	window      []byte
	windowAt    int64
	head        []byte
}

func newScanner(from io.ReaderAt, at, size int64) *scanner {
	return &scanner{from: from, at: at, size: size, searchEnd: size}
}

// next moves to the next whole record. What lies between the old s.at and its offset is damaged.
func (s *scanner) next() bool {
	for at := s.at; at < s.searchEnd && s.err == nil && s.falseStarts < maxFalseStarts; at = s.search(at + 1) {
		if s.parse(at) {
			return true
		}
		s.falseStarts++
	}
	return false
}

// search returns the offset of the next magic number, or s.searchEnd.
func (s *scanner) search(at int64) int64 {
	for at < s.searchEnd {
		data := s.peek(at, len(magic))
		if data == nil {
			break
		}
		if i := bytes.Index(data, []byte(magic)); i >= 0 {
			return at + int64(i)
		}
		at += int64(len(data) - len(magic) + 1)
	}
	return s.searchEnd
}

// peek returns at least n bytes from offset at, or nil if the file has fewer.
func (s *scanner) peek(at int64, n int) []byte {
	if at+int64(n) > s.size {
		return nil
	}
	windowEnd := s.windowAt + int64(len(s.window))
	if at < s.windowAt || at+int64(n) > windowEnd {
		length := jumpRead
		if at >= s.windowAt && at <= windowEnd+jumpRead {
			length = min(max(4*len(s.window), length), streamRead)
		}
		s.window = resize(s.window, int(min(int64(max(length, n)), s.size-at)))
		got, err := s.from.ReadAt(s.window, at)
		s.window, s.windowAt = s.window[:got], at
		if got < n {
			if !errors.Is(err, io.EOF) { // a file may be thinned while it is read
				s.err = err
			}
			return nil
		}
	}
	return s.window[at-s.windowAt:]
}

// ReadAt spares a system call for what is in the window, as the sections of small records are.
func (s *scanner) ReadAt(p []byte, at int64) (int, error) {
	if at >= s.windowAt && at+int64(len(p)) <= s.windowAt+int64(len(s.window)) {
		return copy(p, s.window[at-s.windowAt:]), nil
	}
	return s.from.ReadAt(p, at)
}

func (s *scanner) parse(at int64) bool {
	frame := s.peek(at, frameSize)
	if frame == nil || string(frame[:len(magic)]) != magic {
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
		s.err = ErrVersion
		return false
	}
	s.head = append(s.head[:0], frame[frameSize:headEnd]...)
	s.record = record{
		offset: at, typ: recordType(frame[typeAt]), run: le.Uint32(frame[runAt:]), checksum: sum,
		sections: s.record.sections[:0], values: input{data: s.head},
	}
	body := at + int64(headEnd)
	bodyEnd := body + int64(le.Uint32(frame[bodySizeAt:]))
	trailer := s.peek(bodyEnd, trailerSize)
	if trailer == nil || le.Uint32(trailer) != sum || !s.record.parseSections(body, bodyEnd) {
		return false
	}
	s.at, s.searchEnd = bodyEnd+trailerSize, s.size
	return true
}

func (r *record) parseSections(at, bodyEnd int64) bool {
	in := &r.values
	for range in.count(4) {
		typ, stored, size, sum := in.uint(), in.uint(), in.uint(), in.uint()
		if typ > math.MaxUint8 || size > maxSectionSize || stored > uint64(bodyEnd-at) || size > stored*maxExpansion {
			return false
		}
		r.sections = append(r.sections, section{at, uint32(stored), uint32(size), uint32(sum), sectionType(typ), nil})
		at += int64(stored)
	}
	return !in.failed && at == bodyEnd
}

// resize returns a slice of length n, in s's memory if that is large enough. Its content is stale.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+min(cap(s), n/8))
	}
	return s[:n]
}
