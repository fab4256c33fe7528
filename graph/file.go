package graph

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var (
	// ErrForeign is matched by the error for a file that is no graph file.
	ErrForeign = errors.New("not a graph file")
	// ErrDamaged is matched by the error for a graph file that is cut short or altered.
	ErrDamaged = errors.New("the graph file is damaged; copy it again, or take another")
)

func damaged(cause error) error { return fmt.Errorf("%w (%w)", ErrDamaged, cause) }

// maxCatalog is enough for the JSON of two million classes.
const maxCatalog = 1 << 30

// File is a graph file whose objects have not been loaded.
type File struct {
	Header
	Extent
	// Progress, if set, is told by Load how much of its work is done, from 0 to 1, by one goroutine at a time.
	Progress func(done float64)

	source   io.ReaderAt
	catalog  []chunk
	segments []storedSegment
}

type storedSegment struct {
	Extent
	addresses, records []chunk
}

type chunk struct {
	chunkHead
	offset int64 // of its frame
}

// Open loads a graph file.
func Open(path string) (*Graph, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	file, err := NewFile(source, info.Size())
	if err != nil {
		return nil, err
	}
	return file.Load()
}

// NewFile reads a file's header and extent, which takes no time or memory to speak of.
func NewFile(source io.ReaderAt, size int64) (*File, error) {
	var preamble [preambleSize]byte
	if _, err := source.ReadAt(preamble[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(preamble[:len(Magic)]) != Magic {
		return nil, ErrForeign
	}
	if version := binary.LittleEndian.Uint32(preamble[len(Magic):]); version > formatVersion {
		return nil, fmt.Errorf("the graph file has format %d, and this heaptap reads up to %d; upgrade it", version, formatVersion)
	}
	f := &File{source: source}
	if err := f.scan(size); err != nil {
		return nil, damaged(err)
	}
	return f, f.Check()
}

// scan goes from chunk to chunk, up to the header's.
func (f *File) scan(size int64) error {
	segments := map[uint32]int{}
	for offset, count := int64(preambleSize), uint32(0); ; count++ {
		c := chunk{offset: offset + int64(chunkHeadSize)}
		err := binary.Read(io.NewSectionReader(f.source, offset, int64(chunkHeadSize)), binary.LittleEndian, &c.chunkHead)
		if offset = c.offset + int64(c.Stored); offset > size {
			return errors.New("it is cut short")
		} else if err != nil {
			return err
		}
		switch {
		case c.Size > maxChunk || c.Stored > 2*maxChunk:
			return errors.New("a chunk is too large")
		case c.Stream == headerStream && c.Values == count:
			return f.readJSON([]chunk{c}, &f.Header)
		case c.Stream == catalogStream:
			f.catalog = append(f.catalog, c)
		case (c.Stream == AddressStream || c.Stream == RecordStream) && c.Values <= c.Size:
			if _, seen := segments[c.Segment]; !seen {
				segments[c.Segment] = len(f.segments)
				f.segments = append(f.segments, storedSegment{})
			}
			f.addChunk(&f.segments[segments[c.Segment]], c)
		default:
			return errors.New("a chunk is missing or unknown")
		}
	}
}

func (f *File) addChunk(s *storedSegment, c chunk) {
	values := uint64(c.Values)
	if c.Stream == AddressStream {
		s.addresses, s.Objects, f.Objects = append(s.addresses, c), s.Objects+values, f.Objects+values
	} else {
		s.records, s.Words, f.Words = append(s.records, c), s.Words+values, f.Words+values
	}
}

func (f *File) readJSON(chunks []chunk, value any) error {
	var text []byte
	reader := chunkReader{source: f.source}
	for _, c := range chunks {
		data, err := reader.read(c)
		if err != nil {
			return err
		}
		if text = append(text, data...); len(text) > maxCatalog {
			return errors.New("its catalog is over 1 GiB")
		}
	}
	return json.Unmarshal(text, value)
}

var decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(2*maxChunk), zstd.WithDecoderConcurrency(0))
})

// chunkReader reuses its buffers, so what it returns lasts until its next call.
type chunkReader struct {
	source      io.ReaderAt
	frame, data []byte
}

func (r *chunkReader) verify(c chunk) error {
	r.frame = slices.Grow(r.frame[:0], int(c.Stored))[:c.Stored]
	if _, err := io.ReadFull(io.NewSectionReader(r.source, c.offset, int64(c.Stored)), r.frame); err != nil {
		return err
	}
	if c.checksum(r.frame) != c.Checksum {
		return fmt.Errorf("the checksum at byte %d is wrong", c.offset)
	}
	return nil
}

func (r *chunkReader) read(c chunk) ([]byte, error) {
	d, err := decoder()
	if err = errors.Join(err, r.verify(c)); err != nil {
		return nil, err
	}
	r.data, err = d.DecodeAll(r.frame, r.data[:0])
	return r.data, err
}
