package snapshot

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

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

// retain keeps the stored bytes in memory. What cannot be read now is left for decode to report.
func (s *section) retain(from io.ReaderAt) {
	if s.retained != nil {
		return
	}
	stored := make([]byte, s.stored)
	if n, _ := from.ReadAt(stored, s.offset); n == len(stored) {
		s.retained = stored
	}
}
