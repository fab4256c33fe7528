package graph

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Load reads the whole graph, on every core.
func (f *File) Load() (*Graph, error) {
	g, err := f.load()
	if err != nil {
		return nil, damaged(err)
	}
	return g, nil
}

func (f *File) load() (*Graph, error) {
	var (
		catalog   Catalog
		addresses Addresses
		extents   []Extent
		workers   errgroup.Group
	)
	workers.SetLimit(max(2, runtime.GOMAXPROCS(0)))
	workers.Go(func() error { return f.readJSON(f.catalog, &catalog) })
	workers.Go(func() error { return f.readAddresses(&addresses) })
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	for _, s := range f.segments {
		extents = append(extents, s.Extent)
	}
	builder, err := NewBuilder(f.Header, catalog, &addresses, extents)
	if err != nil {
		return nil, err
	}
	for i, s := range f.segments {
		workers.Go(func() error { return f.readRecords(s, builder.Segment(i)) }) // waits for a free worker
		if f.Progress != nil {
			f.Progress(float64(i) / float64(len(f.segments)))
		}
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return builder.Finish(), nil
}

// readAddresses also verifies the records' checksums, since their counts say how much to allocate.
func (f *File) readAddresses(addresses *Addresses) error {
	in := &varints{chunkReader: chunkReader{source: f.source}}
	for _, s := range f.segments {
		for _, c := range s.records {
			if err := in.verify(c); err != nil {
				return err
			}
		}
		in.chunks, in.rest, in.pending = s.addresses, nil, nil
		var address Address
		for range s.Objects {
			if address = address.plus(in.next()); in.err != nil {
				return in.err
			}
			addresses.Add(address)
		}
	}
	return nil
}

func (f *File) readRecords(stored storedSegment, segment *Segment) error {
	addresses := &varints{chunkReader: chunkReader{source: f.source}, chunks: stored.addresses}
	in := &varints{chunkReader: chunkReader{source: f.source}, chunks: stored.records}
	shapes := segment.graph.shapes
	var address Address
	var anchors Anchors
	for range stored.Objects {
		address = address.plus(addresses.next())
		class, length := ClassID(in.next()), uint32(0)
		if int(class) < len(shapes) && shapes[class].elementSize != 0 {
			length = uint32(in.next())
		}
		if err := segment.Begin(address, class, length); err != nil || in.err != nil {
			return errors.Join(in.err, err)
		}
		for slot := range segment.slots {
			if value := in.next(); value != Null {
				segment.SetSlot(slot, anchors.Of(class, uint32(slot)).decode(address, value))
			}
		}
		if shapes[class].hasTail {
			if err := readTail(in, segment, address); err != nil {
				return err
			}
		}
	}
	return errors.Join(in.err, addresses.err)
}

func readTail(in *varints, segment *Segment, from Address) error {
	for distance := in.next(); distance != EndOfTail; distance = in.next() {
		var target Address
		if distance != Null {
			target = from.plus(distance)
			from = target
		}
		if err := segment.Append(target); err != nil {
			return err
		}
	}
	return nil
}

// varints decodes a stream a batch at a time. After an error it gives EndOfTail, which ends every loop.
type varints struct {
	chunkReader
	chunks  []chunk
	rest    []byte   // of the current chunk
	pending []uint64 // of the current batch
	batch   [1024]uint64
	err     error
}

func (v *varints) next() uint64 {
	if len(v.pending) == 0 {
		v.refill()
	}
	value := v.pending[0]
	v.pending = v.pending[1:]
	return value
}

func (v *varints) refill() {
	for len(v.rest) == 0 && v.err == nil {
		if len(v.chunks) == 0 {
			v.err = io.ErrUnexpectedEOF
			break
		}
		v.rest, v.err = v.read(v.chunks[0])
		v.chunks = v.chunks[1:]
	}
	count, rest := 0, v.rest
	for ; count < len(v.batch) && len(rest) > 0; count++ {
		value, size := uint64(rest[0]), 1
		if value >= 0x80 {
			if value, size = binary.Uvarint(rest); size <= 0 {
				v.err = errors.New("a number is malformed")
				break
			}
		}
		v.batch[count], rest = value, rest[size:]
	}
	if v.rest, v.pending = rest, v.batch[:count]; v.err != nil {
		v.pending = append(v.batch[:0], EndOfTail)
	}
}
