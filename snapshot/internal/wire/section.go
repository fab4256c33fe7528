package wire

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Section locates one separately compressed and checksummed part of a record's body.
type Section struct {
	Offset   int64
	Stored   uint32 // equal to size if it is not compressed
	size     uint32
	checksum uint32
	Type     SectionType
	retained []byte // the stored bytes, after Retain
}

var decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxSectionSize))
})

type buffers struct{ stored, raw []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// Decode checks a section and hands its content to read, which must not keep it.
// With a nil read it only checks.
func (s Section) Decode(from io.ReaderAt, read func(*Input)) error {
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	b.stored = Resize(b.stored, int(s.Stored))
	if s.retained != nil {
		copy(b.stored, s.retained)
	} else if n, err := from.ReadAt(b.stored, s.Offset); n < len(b.stored) {
		return fmt.Errorf("cannot be read (%w)", err)
	}
	if checksum(b.stored) != s.checksum {
		return errors.New("has a wrong checksum")
	}
	if read == nil {
		return nil
	}
	in := Input{data: b.stored}
	if s.Stored != s.size {
		decoder, err := decompressor()
		if err != nil {
			return err
		}
		b.raw = Resize(b.raw, int(s.size)+decoderSlack)
		if in.data, err = decoder.DecodeAll(b.stored, b.raw[:0:len(b.raw)]); err != nil {
			return fmt.Errorf("cannot be decompressed (%w)", err)
		}
	}
	if read(&in); in.Failed {
		return errors.New("is malformed")
	}
	return nil
}

// decoderSlack lets zstd use its faster loop, which may write past the end of its output.
const decoderSlack = 64

func (t SectionType) String() string {
	names := [...]string{
		ClassDefinitions: "class names", FieldDefinitions: "field names", StringDefinitions: "stack frames",
		LinkDefinitions: "links", ClassesSection: "class counts", ReferencesSection: "references",
		HoldingsSection: "holdings", SitesSection: "allocation sites", ThreadsSection: "threads", CollectionsSection: "collections",
		CallsSection: "call counts",
	}
	if t == 0 || int(t) >= len(names) {
		return "unknown data"
	}
	return names[t]
}

// Retain keeps the stored bytes in memory. What cannot be read now is left for Decode to report.
func (s *Section) Retain(from io.ReaderAt) {
	if s.retained != nil {
		return
	}
	stored := make([]byte, s.Stored)
	if n, _ := from.ReadAt(stored, s.Offset); n == len(stored) {
		s.retained = stored
	}
}
