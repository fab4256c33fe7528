package hprof

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	// blockComment starts the comment of a gzip file that HotSpot wrote, as members of 1 MiB.
	blockComment = "HPROF BLOCKSIZE="
	maxMember    = 1 << 20
	// memberMagic starts each member after the first. A byte for the level follows, and then unixSystem.
	memberMagic      = gzipMagic + "\x08\x00\x00\x00\x00\x00"
	unixSystem       = 3
	memberHeaderSize = len(memberMagic) + 2
)

// member is a member of a gzip file, inflated and verified ahead of its turn.
type member struct {
	start, end int64 // in the file; end is 0 if there turned out to be no whole member
	data       []byte
	ready      chan struct{}
}

// lookahead inflates the members of HotSpot's gzip files on every core. Nothing says where they start, so it
// tries whatever looks like a header. The inflater uses a member only if it starts where the one before ended.
type lookahead struct {
	members chan *member // in the order of the file
	next    *member
	buffers sync.Pool
	stop    func()
}

func startLookahead(file io.ReaderAt) *lookahead {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l := &lookahead{members: make(chan *member, 2*workers()), stop: func() { cancel(); running.Wait() }}
	l.buffers.New = func() any { return new([maxMember + 1]byte) }
	work := make(chan *member)
	running.Go(func() {
		defer close(work)
		defer close(l.members)
		findHeaders(ctx, file, func(start int64) {
			m := &member{start: start, ready: make(chan struct{})}
			select {
			case l.members <- m:
				work <- m
			case <-ctx.Done():
			}
		})
	})
	for range workers() {
		running.Go(func() { l.inflate(file, work) })
	}
	return l
}

func findHeaders(ctx context.Context, file io.ReaderAt, found func(start int64)) {
	buffer := make([]byte, largeRead)
	for offset := int64(0); ctx.Err() == nil; offset += int64(len(buffer) - memberHeaderSize + 1) {
		n, err := file.ReadAt(buffer, offset)
		for at := 0; ; at++ {
			distance := bytes.Index(buffer[at:n], []byte(memberMagic))
			if at += distance; distance < 0 || at+memberHeaderSize > n {
				break
			}
			if buffer[at+memberHeaderSize-1] == unixSystem {
				found(offset + int64(at))
			}
		}
		if err != nil {
			return // the inflater meets it too
		}
	}
}

func (l *lookahead) inflate(file io.ReaderAt, work <-chan *member) {
	var reader gzip.Reader
	in := bufio.NewReaderSize(nil, packedRead)
	for m := range work {
		section := io.NewSectionReader(file, m.start, math.MaxInt64-m.start)
		in.Reset(section)
		m.data = l.buffers.Get().(*[maxMember + 1]byte)[:0]
		err := reader.Reset(in)
		for reader.Multistream(false); err == nil && len(m.data) < cap(m.data); {
			var n int
			n, err = reader.Read(m.data[len(m.data):cap(m.data)])
			m.data = m.data[:len(m.data)+n]
		}
		if errors.Is(err, io.EOF) {
			m.end = m.start + consumed(section, in)
		}
		close(m.ready)
	}
}

// at returns the member that starts at an offset, or nil. The one that it returned before is then no longer valid.
func (l *lookahead) at(offset int64) *member {
	for l.next == nil || l.next.start < offset {
		if l.next != nil {
			l.buffers.Put((*[maxMember + 1]byte)(l.next.data[:maxMember+1]))
		}
		if l.next = <-l.members; l.next == nil {
			return nil
		}
		<-l.next.ready
	}
	if l.next.start != offset || l.next.end == 0 {
		return nil
	}
	return l.next
}
