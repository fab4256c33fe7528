package hprof

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

const (
	smallRead = 4 << 10
	largeRead = 256 << 10 // stays in the processor's cache
	// maxRecord bounds a string, a stack trace and an instance, which are read whole.
	maxRecord = 16 << 20
)

// These two end the reading of one stretch of a dump. What came before them is kept.
var (
	errCut     = errors.New("cut short")
	errDamaged = errors.New("damaged")
)

// cursor reads a dump's unpacked bytes through a buffer. After an error it gives zeros.
type cursor struct {
	source io.ReaderAt
	idSize int

	buffer   []byte
	at       int   // of the next byte in buffer
	start    int64 // the offset of buffer[0]
	readSize int
	err      error
}

func (c *cursor) offset() int64 { return c.start + int64(c.at) }

func (c *cursor) seek(offset int64) {
	if inBuffer := offset - c.start; inBuffer >= 0 && inBuffer <= int64(len(c.buffer)) {
		c.at = int(inBuffer)
		return
	}
	// Another jump may follow, so the reads start small again.
	c.start, c.buffer, c.at, c.readSize = offset, c.buffer[:0], 0, 0
}

// has reports whether there are n more bytes, and makes sure that they are in the buffer.
func (c *cursor) has(n int) bool { return len(c.buffer)-c.at >= n || c.fill(n) }

func (c *cursor) fill(n int) bool {
	if c.err != nil {
		return false
	}
	c.readSize = min(max(4*c.readSize, smallRead), largeRead)
	rest, size := c.buffer[c.at:], max(n, c.readSize)
	if size > cap(c.buffer) {
		c.buffer = make([]byte, size)
	}
	c.start, c.buffer, c.at = c.offset(), c.buffer[:size], 0
	kept := copy(c.buffer, rest)
	read, err := c.source.ReadAt(c.buffer[kept:], c.start+int64(kept))
	if c.buffer = c.buffer[:kept+read]; err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return len(c.buffer) >= n
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// take returns the next n bytes, which last until the cursor is used again, or nil.
func (c *cursor) take(n int64) []byte {
	switch {
	case n < 0 || n > maxRecord:
		c.fail(errDamaged)
	case c.has(int(n)):
		c.at += int(n)
		return c.buffer[c.at-int(n) : c.at]
	default:
		c.fail(errCut)
	}
	return nil
}

// number reads an unsigned number of up to 8 bytes.
func (c *cursor) number(size int) uint64 { return bigEndian(c.take(int64(size))) }

func (c *cursor) uint32() uint32 { return uint32(c.number(4)) }
func (c *cursor) id() id         { return id(c.number(c.idSize)) }

func bigEndian(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}

// idAt decodes the id that data starts with.
func (c *cursor) idAt(data []byte) id {
	if c.idSize == 8 {
		return id(binary.BigEndian.Uint64(data))
	}
	return id(binary.BigEndian.Uint32(data))
}

// elements yields an object array's non-null elements, or as many as a cut dump has.
func (c *cursor) elements(length uint32) iter.Seq[id] {
	return func(yield func(id) bool) {
		for rest := int64(length) * int64(c.idSize); rest > 0; {
			if !c.has(c.idSize) {
				c.fail(errCut)
				return
			}
			batch := c.take(min(rest, int64((len(c.buffer)-c.at)&-c.idSize)))
			rest -= int64(len(batch))
			for ; len(batch) > 0; batch = batch[c.idSize:] {
				if element := c.idAt(batch); element != 0 && !yield(element) {
					return
				}
			}
		}
	}
}
