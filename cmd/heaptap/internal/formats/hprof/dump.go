package hprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/heaptap/heaptap/graph"
)

// dump is the state of one Load.
type dump struct {
	*File
	watcher Watcher
	gzip    *gzipFile
	first   *inflater // of the first pass

	names     *names
	parts     []*part
	addresses *graph.Addresses
	idBits    id

	mutex      sync.Mutex // guards what follows, and the watcher
	seen       graph.Extent
	otherBytes uint64 // of memory, for the addresses and the catalog
	bytesDone  int64  // in the current pass
	stoppedAt  int64
	stoppedBy  error // the first cut or damage
}

// scanShare is the first pass's share of the time.
const scanShare = 0.4

// maxWorkers bounds the memory for the scanners' address sets. More would only wait for the disk.
const maxWorkers = 8

func workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

func (d *dump) newCursor() *cursor {
	if d.gzipped {
		return &cursor{source: newInflater(d.gzip, false), idSize: d.idSize}
	}
	return &cursor{source: d.source, idSize: d.idSize}
}

// span is a run of heap segments. It starts at a sub-record.
type span struct{ start, end int64 }

// scan is the first pass. One goroutine goes from record to record, and hands the heap's segments to the others.
// A gzip file can at first be read only in order, so there it scans the segments itself.
func (d *dump) scan() error {
	walker := &scanner{cursor: d.newCursor(), dump: d}
	scanners := []*scanner{walker}
	group, ctx := errgroup.WithContext(context.Background())
	spans := make(chan span)
	if d.gzipped {
		d.first = newInflater(d.gzip, true)
		defer d.first.close()
		walker.source = d.first
	}
	for i := 0; i < workers() && !d.gzipped; i++ {
		s := &scanner{cursor: d.newCursor(), dump: d}
		scanners = append(scanners, s)
		group.Go(func() error { return s.scanSpans(spans) })
	}
	group.Go(func() error {
		defer close(spans)
		return walker.walk(func(s span) {
			select {
			case spans <- s:
			case <-ctx.Done():
				walker.fail(ctx.Err())
			}
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	d.addresses = &graph.Addresses{}
	for _, s := range scanners {
		d.addresses.Merge(&s.addresses)
		d.parts, d.idBits = append(d.parts, s.parts...), d.idBits|s.idBits
	}
	slices.SortFunc(d.parts, func(a, b *part) int { return cmp.Compare(a.start, b.start) })
	return nil
}

func (s *scanner) scanSpans(spans <-chan span) error {
	for span := range spans {
		s.seek(span.start)
		if err := s.scan(span.end); err != nil {
			return err
		}
		if err := s.finish(); err != nil {
			return err
		}
	}
	return nil
}

// finish ends the current part, and reports why the cursor stopped, if it did.
func (s *scanner) finish() error {
	if err := s.endPart(); err != nil || s.err == nil {
		return err
	}
	cause := s.err
	if _, unreadable := errors.AsType[*fs.PathError](cause); unreadable || errors.Is(cause, context.Canceled) {
		return cause
	} else if !errors.Is(cause, errCut) && !errors.Is(cause, errDamaged) {
		return damaged("%w", cause) // gzip's, which casts doubt on what came before
	}
	s.dump.mutex.Lock()
	defer s.dump.mutex.Unlock()
	if s.dump.stoppedBy == nil || s.offset() < s.dump.stoppedAt {
		s.dump.stoppedAt, s.dump.stoppedBy = s.offset(), cause
	}
	s.err = nil
	return nil
}

// walk reads the records, up to the end of the first heap dump.
func (s *scanner) walk(handOver func(span)) error {
	var pending span
	flush := func() {
		if pending.end > pending.start {
			handOver(pending)
		}
		pending = span{}
	}
	s.seek(int64(headerSize))
	for done := false; !done && s.err == nil; {
		tag, _, length := s.number(1), s.uint32(), int64(s.uint32())
		end := s.offset() + length
		isHeap := s.err == nil && (tag == tagHeapDump || tag == tagHeapSegment)
		done = tag == tagHeapEnd || tag == tagHeapDump
		if isHeap && length == 0 && s.has(1) && s.buffer[s.at] != tagHeapSegment && s.buffer[s.at] != tagHeapEnd {
			end, done = math.MaxInt64, true // JDK 8 fills in the length last, and may be killed before
		}
		switch {
		case !isHeap:
			flush()
			if err := s.endPart(); err != nil {
				return err
			}
			if err := s.dump.keep(s.dump.names.read(s.cursor, byte(tag), length)); err != nil {
				return err
			}
		case s.dump.gzipped:
			if err := s.scan(end); err != nil {
				return err
			}
		default:
			if pending = (span{cmp.Or(pending.start, s.offset()), end}); end-pending.start >= partSize {
				flush()
			}
		}
		if s.err == nil && end != math.MaxInt64 {
			s.passTo(end)
		}
	}
	if flush(); s.dump.gzipped {
		s.has(len(s.buffer) - s.at + 1) // reaches the last checksum
	}
	return s.finish()
}

// passTo goes to the end of a record, and makes sure that the file is that long.
func (c *cursor) passTo(end int64) {
	if c.offset() != end || len(c.buffer) == 0 {
		c.seek(end - 1)
		c.take(1)
	}
}

// scanned counts a part of the first pass.
func (d *dump) scanned(p *part, indexBytes uint64) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.seen.Objects, d.seen.Words = d.seen.Objects+p.Objects, d.seen.Words+max(p.Words, p.Objects)
	const rootBytes, classBytes, fieldBytes = 128, 512, 96
	d.otherBytes += indexBytes + uint64(len(p.roots)*rootBytes)
	for _, c := range p.classes {
		d.otherBytes += uint64(classBytes + (len(c.fields)+len(c.statics))*fieldBytes)
	}
	if d.bytesDone += p.end - p.start; d.gzipped {
		d.bytesDone = d.first.packedOffset()
	}
	d.progress(scanShare * float64(d.bytesDone) / float64(d.size))
	return d.admit(d.seen)
}

// keep counts the memory of a name or stack.
func (d *dump) keep(bytes int64) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	before := d.otherBytes
	if d.otherBytes += uint64(bytes); d.otherBytes/partSize == before/partSize {
		return nil
	}
	return d.admit(d.seen)
}

func (d *dump) progress(done float64) {
	if d.watcher.Progress != nil {
		d.watcher.Progress(min(done, 1))
	}
}

func (d *dump) admit(e graph.Extent) error {
	if err := e.Check(); err != nil || d.watcher.Admit == nil {
		return err
	}
	return d.watcher.Admit(e.Objects, e.Memory()+d.otherBytes)
}

// incomplete says what is missing from the graph, if anything is.
func (d *dump) incomplete() string {
	switch {
	case d.stoppedBy == nil:
		return ""
	case errors.Is(d.stoppedBy, errCut):
		return "the heap dump is cut short, so objects and roots are missing"
	}
	return fmt.Sprintf("the heap dump is damaged near byte %s, so objects and roots are missing", humanize.Comma(d.stoppedAt))
}

// eachPart calls read for some of the parts, on every core. Each goroutine takes neighbours, which a gzip file needs.
func (d *dump) eachPart(indexes []int, read func(c *cursor, index int) error) error {
	const runsPerWorker = 8
	runs := make(chan []int, len(indexes))
	for run := range slices.Chunk(indexes, 1+len(indexes)/(workers()*runsPerWorker)) {
		runs <- run
	}
	close(runs)
	var group errgroup.Group
	for range workers() {
		group.Go(func() error {
			c := d.newCursor()
			for run := range runs {
				for _, index := range run {
					if err := read(c, index); err != nil {
						return fmt.Errorf("the heap dump could not be read a second time (%w); wait until it is written, and try again", err)
					}
				}
			}
			return nil
		})
	}
	return group.Wait()
}
