// Package heapstats reads and writes the snapshot files of the HeapStats agent.
//
// Such a file is a plain run of snapshots, each with its own version and byte order.
// It has no index, record lengths or checksums, so only plausibility reveals damage.
package heapstats

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"time"
)

// version is a snapshot's first byte.
type version byte

const (
	version10 version = 49
	version11 version = 61

	// From 2.0 on, the byte is a set of flags.
	version2      version = 0x80
	edgesFlag     version = 1
	safepointFlag version = 2
)

func (v version) valid() bool {
	return v == version10 || v == version11 || v&^(edgesFlag|safepointFlag) == version2
}
func (v version) hasLoaders() bool   { return v != version10 } // and metaspace
func (v version) hasEdges() bool     { return v == version11 || v&version2 != 0 && v&edgesFlag != 0 }
func (v version) hasSafepoint() bool { return v&version2 != 0 && v&safepointFlag != 0 }

const (
	littleEndian = 'L'
	bigEndian    = 'B'

	triggerGC    = 1
	triggerDump  = 2
	triggerTimer = 3

	notMeasured = -1
	endOfEdges  = -1

	maxCauseSize = 79
	maxNameSize  = 1 << 17 // a class's name, as a descriptor
	bufferSize   = 64 << 10
)

type header struct {
	version             version
	time                time.Time
	classes             int64
	trigger             uint32
	cause               string
	fullGCs, youngGCs   int64
	millis              int64
	youngUsed, oldUsed  int64
	committed, metaUsed int64
}

type class struct {
	tag                 int64
	name                []byte // valid until the parser reads on
	loaderID, loaderTag int64
	objects, bytes      int64
}

type edge struct{ tag, count, bytes int64 }

var (
	le = binary.LittleEndian

	errImplausible = errors.New("implausible value")
)

// parser reads a file through a buffer. After its first error it yields zeros.
type parser struct {
	file     io.ReaderAt
	buffer   []byte
	bufferAt int64
	next     int // in buffer
	big      bool
	name     []byte
	err      error
}

func (p *parser) offset() int64 { return p.bufferAt + int64(p.next) }

func (p *parser) seek(offset int64) {
	if p.err = nil; offset < p.bufferAt || offset > p.bufferAt+int64(len(p.buffer)) {
		p.buffer, p.bufferAt = p.buffer[:0], offset
	}
	p.next = int(offset - p.bufferAt)
}

func (p *parser) take(n int) []byte {
	if p.next+n > len(p.buffer) && !p.fill(n) {
		return make([]byte, n)
	}
	p.next += n
	return p.buffer[p.next-n : p.next]
}

func (p *parser) fill(n int) bool {
	if p.err != nil {
		return false
	}
	if cap(p.buffer) < n {
		p.buffer = make([]byte, max(n, bufferSize))
	}
	at := p.offset()
	got, err := p.file.ReadAt(p.buffer[:cap(p.buffer)], at)
	p.buffer, p.bufferAt, p.next = p.buffer[:got], at, 0
	if got < n {
		p.err = err
	}
	return got >= n
}

func (p *parser) int() int64 {
	v := le.Uint64(p.take(8))
	if p.big {
		v = bits.ReverseBytes64(v)
	}
	return int64(v)
}

func (p *parser) require(plausible bool) bool {
	if !plausible && p.err == nil {
		p.err = errImplausible
	}
	return p.err == nil
}

func (p *parser) header() (h header) {
	start := p.take(2)
	h.version, p.big = version(start[0]), start[1] == bigEndian
	if !p.require(h.version.valid() && (p.big || start[1] == littleEndian)) {
		return h
	}
	millis := p.int()
	if !p.require(millis >= 0 && millis < 1<<43) {
		return h
	}
	h.time, h.classes, h.trigger = time.UnixMilli(millis), p.int(), le.Uint32(p.take(4))
	if p.big {
		h.trigger = bits.ReverseBytes32(h.trigger)
	}
	causeSize := p.int()
	if !p.require(h.classes >= 0 && h.classes < 1<<31 &&
		h.trigger >= triggerGC && h.trigger <= triggerTimer && causeSize >= 0 && causeSize <= maxCauseSize) {
		return h
	}
	h.cause = string(p.take(int(causeSize)))
	h.fullGCs, h.youngGCs, h.millis = p.int(), p.int(), p.int()
	h.youngUsed, h.oldUsed, h.committed = p.int(), p.int(), p.int()
	if h.version.hasLoaders() {
		h.metaUsed = p.int()
		p.int() // the metaspace's maximum
	}
	if h.version.hasSafepoint() {
		p.int()
	}
	return h
}

// classes reads the body of a snapshot. onEdge, which may be nil, gets the edges of the last class.
func (p *parser) classes(h *header, onClass func(*class), onEdge func(edge)) {
	var c class
	for range h.classes {
		c.tag = p.int()
		nameSize := p.int()
		if !p.require(nameSize > 0 && nameSize <= maxNameSize) {
			return
		}
		p.name = append(p.name[:0], p.take(int(nameSize))...)
		if c.name = p.name; h.version.hasLoaders() {
			c.loaderID, c.loaderTag = p.int(), p.int()
		}
		if c.objects, c.bytes = p.int(), p.int(); !p.require(plausible(c.objects) && plausible(c.bytes)) {
			return
		}
		onClass(&c)
		for h.version.hasEdges() {
			e := p.edge()
			if e.tag == endOfEdges || !p.require(plausible(e.count) && plausible(e.bytes)) {
				break
			}
			if onEdge != nil {
				onEdge(e)
			}
		}
	}
}

func (p *parser) edge() edge {
	b := p.take(24)
	tag, count, bytes := le.Uint64(b), le.Uint64(b[8:]), le.Uint64(b[16:])
	if p.big {
		tag, count, bytes = bits.ReverseBytes64(tag), bits.ReverseBytes64(count), bits.ReverseBytes64(bytes)
	}
	return edge{int64(tag), int64(count), int64(bytes)}
}

// plausible rules out the counts that come from reading text as a number.
func plausible(n int64) bool { return n >= 0 && n < 1<<56 }
