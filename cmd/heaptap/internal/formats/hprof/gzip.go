package hprof

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"sort"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

const (
	gzipMagic = "\x1f\x8b"
	// checkpointSpacing is in unpacked bytes. A checkpoint inside a member takes 32 KB.
	checkpointSpacing = 8 << 20
	packedRead        = 64 << 10
)

// gzipFile is a gzip file of one member or, as jcmd writes it, of many.
type gzipFile struct {
	packed      io.ReaderAt
	checkpoints []checkpoint
}

// checkpoint is a place from which inflating can go on.
type checkpoint struct {
	packed, unpacked int64
	bit              uint8
	window           []byte // nil at the start of a member
}

// inflater reads the unpacked bytes of a gzipFile, fastest in ascending order.
type inflater struct {
	file *gzipFile
	// first is set for the one inflater that goes through the whole file before any other is made.
	// It verifies the checksums and leaves the checkpoints.
	first     bool
	lookahead *lookahead // only the first has one, and only in HotSpot's own files

	section  *io.SectionReader
	in       *bufio.Reader
	header   gzip.Reader
	member   io.Reader // nil between members
	offset   int64     // of the next unpacked byte
	checksum uint32
	inflated []byte // the rest of a member from the lookahead
}

func newInflater(file *gzipFile, first bool) *inflater {
	section := io.NewSectionReader(file.packed, 0, math.MaxInt64)
	return &inflater{file: file, first: first, section: section, in: bufio.NewReaderSize(section, packedRead)}
}

// packedOffset returns how much of the file has been used.
func (z *inflater) packedOffset() int64 { return consumed(z.section, z.in) }

func consumed(section *io.SectionReader, through *bufio.Reader) int64 {
	offset, _ := section.Seek(0, io.SeekCurrent) // cannot fail
	return offset - int64(through.Buffered())
}

func (z *inflater) close() {
	if z.lookahead != nil {
		z.lookahead.stop()
	}
}

func (z *inflater) ReadAt(buffer []byte, offset int64) (int, error) {
	var nearest checkpoint
	checkpoints := z.file.checkpoints
	if after := sort.Search(len(checkpoints), func(i int) bool { return checkpoints[i].unpacked > offset }); after > 0 {
		nearest = checkpoints[after-1]
	}
	if offset < z.offset || nearest.unpacked > z.offset {
		z.resume(nearest)
	}
	n := 0
	_, err := io.CopyN(io.Discard, z, offset-z.offset)
	if err == nil {
		n, err = io.ReadFull(z, buffer)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF // the file is cut
	}
	return n, err
}

func (z *inflater) resume(c checkpoint) {
	_, _ = z.section.Seek(c.packed, io.SeekStart) // cannot fail
	z.in.Reset(z.section)
	if z.offset, z.member, z.inflated = c.unpacked, nil, nil; c.window != nil {
		z.member = flate.NewReaderOpts(z.in, flate.WithResumeFrom(flate.InflateCheckpoint{BitOffset: c.bit, Window: c.window}))
	}
}

func (z *inflater) Read(buffer []byte) (int, error) {
	if z.member == nil && len(z.inflated) == 0 {
		if err := z.beginMember(); err != nil {
			return 0, err
		}
	}
	if z.member == nil {
		n := copy(buffer, z.inflated)
		z.inflated, z.offset = z.inflated[n:], z.offset+int64(n)
		return n, nil
	}
	n, err := z.member.Read(buffer)
	if z.offset += int64(n); z.first {
		z.checksum = crc32.Update(z.checksum, crc32.IEEETable, buffer[:n])
	}
	if errors.Is(err, io.EOF) {
		err = z.endMember()
	}
	return n, err
}

func (z *inflater) beginMember() error {
	start := checkpoint{packed: z.packedOffset(), unpacked: z.offset}
	if z.first && z.offset > z.file.lastCheckpoint() {
		z.file.checkpoints = append(z.file.checkpoints, start)
	}
	if z.lookahead != nil {
		if m := z.lookahead.at(start.packed); m != nil {
			z.resume(checkpoint{packed: m.end, unpacked: z.offset})
			z.inflated = m.data
			return nil
		}
	}
	if err := z.header.Reset(z.in); errors.Is(err, gzip.ErrHeader) {
		return io.EOF // gzip itself ignores what follows the last member
	} else if err != nil {
		return err
	}
	if z.checksum = 0; !z.first {
		z.member = flate.NewReader(z.in)
		return nil
	}
	if z.lookahead == nil && strings.HasPrefix(z.header.Comment, blockComment) {
		z.lookahead = startLookahead(z.file.packed)
	}
	data := z.packedOffset()
	z.member = flate.NewReaderOpts(z.in, flate.WithEobCallback(func(c flate.InflateCheckpoint) {
		if unpacked := start.unpacked + c.UncompressedOffset; !c.Final && unpacked-z.file.lastCheckpoint() >= checkpointSpacing {
			z.file.checkpoints = append(z.file.checkpoints, checkpoint{data + c.CompressedOffset, unpacked, c.BitOffset, bytes.Clone(c.Window)})
		}
	}))
	return nil
}

func (z *inflater) endMember() error {
	var trailer [8]byte
	if _, err := io.ReadFull(z.in, trailer[:]); err != nil {
		return err
	}
	if z.member = nil; z.first && binary.LittleEndian.Uint32(trailer[:]) != z.checksum {
		return gzip.ErrChecksum
	}
	return nil
}

func (f *gzipFile) lastCheckpoint() int64 {
	if len(f.checkpoints) == 0 {
		return 0
	}
	return f.checkpoints[len(f.checkpoints)-1].unpacked
}
