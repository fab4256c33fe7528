package wire

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// compressor is tuned for memory, since it lives inside the JVM.
var compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderCRC(false))
})

const (
	minFrameSize   = 128        // below it, zstd's own framing eats the gain
	usualFrameSize = 96 << 10   // a section is compressed in pieces, so that it is never in memory whole
	skippableMagic = 0x184D2A50 // starts a zstd frame that decoders pass over
)

// Builder collects one record's head and sections.
type Builder struct {
	Head       Output // the record's own values
	table      Output // the description of each section
	sections   int
	body       []byte
	pending    Output // what the current section has that is not yet in body
	compressed int    // how much it had before that
	Err        error  // why the record cannot be written
}

// Reset starts the next record.
func (b *Builder) Reset() {
	*b = Builder{Head: b.Head[:0], table: b.table[:0], body: b.body[:0], pending: b.pending[:0]}
}

// Section adds a section of n rows, unless n is 0.
func (b *Builder) Section(typ SectionType, n int, fill func(*Output)) {
	if n == 0 || b.Err != nil {
		return
	}
	start := len(b.body)
	b.pending, b.compressed = b.pending[:0], 0
	fill(&b.pending)
	size := b.compressed + len(b.pending)
	if size < minFrameSize {
		b.body = append(b.body, b.pending...)
	} else {
		b.compress()
		// A reader takes equal sizes to mean no compression, and refuses too much of it.
		if stored := len(b.body) - start; stored == size || size > stored*maxExpansion {
			padding := max(size/maxExpansion-stored, 0)
			b.body = le.AppendUint32(le.AppendUint32(b.body, skippableMagic), uint32(padding))
			b.body = append(b.body, make([]byte, padding)...)
		}
	}
	if n > MaxRows || size > maxSectionSize {
		b.Err = fmt.Errorf("%s: %d rows in %d bytes exceed the format's limit of %d rows and %d bytes", typ, n, size, MaxRows, maxSectionSize)
	}
	stored := b.body[start:]
	b.table.Uints(uint64(typ), uint64(len(stored)), uint64(size), uint64(checksum(stored)))
	b.sections++
}

// EndColumn starts a new zstd frame, so that values of another kind get their own code table.
func (b *Builder) EndColumn() {
	if len(b.pending) >= minFrameSize {
		b.compress()
	}
}

// EndRow follows each row that has text, and keeps the frames small.
func (b *Builder) EndRow() {
	if len(b.pending) >= usualFrameSize {
		b.compress()
	}
}

func (b *Builder) compress() {
	if encoder, err := compressor(); err != nil {
		b.Err = err
	} else if len(b.pending) > 0 {
		b.body = encoder.EncodeAll(b.pending, b.body)
	}
	b.compressed += len(b.pending)
	b.pending = b.pending[:0]
}

// AppendTo appends the finished record to out.
func (b *Builder) AppendTo(out Output, typ RecordType, chunk uint32) Output {
	start := len(out)
	out = append(slices.Grow(out, frameSize+maxHeadSize+len(b.body)), make([]byte, frameSize)...)
	out.Count(b.sections)
	out = append(append(out, b.table...), b.Head...)

	frame, head := out[start:start+frameSize], out[start+frameSize:]
	copy(frame, Magic)
	frame[versionAt], frame[typeAt] = formatVersion, byte(typ)
	le.PutUint16(frame[headSizeAt:], uint16(len(head)))
	le.PutUint32(frame[chunkAt:], chunk)
	le.PutUint32(frame[bodySizeAt:], uint32(len(b.body)))
	sum := checksum(frame[:checksumAt], head)
	le.PutUint32(frame[checksumAt:], sum)
	return le.AppendUint32(append(out, b.body...), sum)
}
