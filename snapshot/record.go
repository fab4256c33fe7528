package snapshot

import (
	"fmt"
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
	minCompressedSize = 128        // below it, zstd's own framing eats the gain
	skippableMagic    = 0x184D2A50 // starts a zstd frame that decoders pass over
)

// recordBuilder collects one record's head and sections.
type recordBuilder struct {
	head     output // the record's own values
	table    output // the description of each section
	sections int
	body     []byte
	scratch  output
	err      error
}

func (b *recordBuilder) reset() {
	*b = recordBuilder{head: b.head[:0], table: b.table[:0], body: b.body[:0], scratch: b.scratch}
}

// section adds a section of n rows, unless n is 0.
func (b *recordBuilder) section(typ sectionType, n int, fill func(*output)) {
	if n == 0 || b.err != nil {
		return
	}
	b.scratch = b.scratch[:0]
	fill(&b.scratch)
	raw := b.scratch
	if n > maxRows || len(raw) > maxSectionSize {
		b.err = fmt.Errorf("%d rows in %d bytes exceed the format's limit of %d rows and %d bytes", n, len(raw), maxRows, maxSectionSize)
		return
	}
	start := len(b.body)
	if len(raw) >= minCompressedSize {
		b.compress(raw)
	}
	if stored := len(b.body) - start; stored == 0 || stored >= len(raw) {
		b.body = append(b.body[:start], raw...)
	}
	stored := b.body[start:]
	b.table.uints(uint64(typ), uint64(len(stored)), uint64(len(raw)), uint64(checksum(stored)))
	b.sections++
}

// compress appends raw to the body, padded where it would shrink by more than maxExpansion.
func (b *recordBuilder) compress(raw []byte) {
	encoder, err := compressor()
	if err != nil {
		b.err = err
		return
	}
	start := len(b.body)
	b.body = encoder.EncodeAll(raw, b.body)
	if padding := len(raw)/maxExpansion + 1 - (len(b.body) - start); padding > 0 {
		b.body = le.AppendUint32(le.AppendUint32(b.body, skippableMagic), uint32(padding))
		b.body = append(b.body, make([]byte, padding)...)
	}
}

// appendTo appends the finished record to out.
func (b *recordBuilder) appendTo(out output, typ recordType, run uint32) output {
	start := len(out)
	out = append(out, make([]byte, frameSize)...)
	out.count(b.sections)
	out = append(append(out, b.table...), b.head...)

	frame, head := out[start:start+frameSize], out[start+frameSize:]
	copy(frame, magic)
	frame[versionAt], frame[typeAt] = formatVersion, byte(typ)
	le.PutUint16(frame[headSizeAt:], uint16(len(head)))
	le.PutUint32(frame[runAt:], run)
	le.PutUint32(frame[bodySizeAt:], uint32(len(b.body)))
	sum := checksum(frame[:checksumAt], head)
	le.PutUint32(frame[checksumAt:], sum)
	return le.AppendUint32(append(out, b.body...), sum)
}
