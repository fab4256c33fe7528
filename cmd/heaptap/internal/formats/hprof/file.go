package hprof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/heaptap/heaptap/graph"
)

// File is a heap dump whose objects have not been loaded.
type File struct {
	graph.Header

	source  io.ReaderAt
	size    int64
	gzipped bool
	idSize  int
}

// Watcher follows the loading of a graph. Its functions may be nil, and are called one at a time.
type Watcher struct {
	// Progress is told how much of the work is done, from 0 to 1.
	Progress func(done float64)
	// Admit is told how many objects the graph has and how much memory loading it takes: at first
	// lower bounds, and last the whole. An error ends the loading.
	Admit func(objects, memory uint64) error
}

// NewFile reads the header of a dump, which may be compressed with gzip.
func NewFile(source io.ReaderAt, size int64) (*File, error) {
	f := &File{source: io.NewSectionReader(source, 0, size), size: size}
	var header [headerSize]byte
	n, err := f.source.ReadAt(header[:], 0)
	if f.gzipped = string(header[:len(gzipMagic)]) == gzipMagic; f.gzipped {
		if n, err = newInflater(&gzipFile{packed: f.source}, false).ReadAt(header[:], 0); n < len(magic) {
			return nil, ErrForeign
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case string(header[:len(magic)]) != magic:
		return nil, ErrForeign
	case n < headerSize:
		return nil, errNoObjects
	}
	version, rest := header[len(magic)], header[len(magic)+2:]
	f.idSize = int(binary.BigEndian.Uint32(rest))
	if version != '1' && version != '2' {
		return nil, fmt.Errorf("the heap dump has format %q, and heaptap reads 1.0.1 and 1.0.2; Android's hprof-conv converts 1.0.3", "1.0."+string(version))
	}
	if f.idSize != 4 && f.idSize != 8 {
		return nil, damaged("its ids have %d bytes", f.idSize)
	}
	f.Header = graph.Header{Time: time.UnixMilli(int64(binary.BigEndian.Uint64(rest[4:]) % (1 << 47))), Trigger: graph.HeapDump}
	return f, nil
}

var errNoObjects = errors.New("the heap dump ends before its first object; copy it again, or take another")

func damaged(format string, args ...any) error {
	return fmt.Errorf("the heap dump is %w (%w); copy it again, or take another", errDamaged, fmt.Errorf(format, args...))
}

// Load reads the whole graph, unreachable objects included. Of a dump that is cut short it gives
// what there is, and says so in the header's Incomplete.
func (f *File) Load(watcher Watcher) (*graph.Graph, error) {
	d := &dump{File: f, watcher: watcher, names: newNames()}
	if f.gzipped {
		d.gzip = &gzipFile{packed: f.source}
	}
	if err := d.scan(); err != nil {
		return nil, err
	}
	return d.build()
}
