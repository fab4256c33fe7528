package heapstats

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	// concurrentCause is the cause that HeapStats records for a G1 cycle.
	concurrentCause = "unknown GCCause"

	// unlistedName stands for the target of an edge that has no class record.
	unlistedName = "(unlisted class)"

	// maxRereads bounds how often damage can make the index go over the file again.
	maxRereads = 8
)

// Open indexes a HeapStats file. It keeps every whole snapshot of a cut or damaged one.
// For any other file the error matches snapshot.ErrForeign.
func Open(path string) (*snapshot.History, error) {
	foreign := fmt.Errorf("%s: %w", path, snapshot.ErrForeign)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, foreign
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if header, zeros := firstHeader(file); header || zeros {
		h, err := index(path, file, info.Size())
		if err != nil {
			return nil, errors.Join(err, file.Close())
		} else if header || len(h.Entries()) > 0 {
			return h, nil
		}
	}
	return nil, errors.Join(foreign, file.Close())
}

// firstHeader reports whether a file starts with a snapshot's header, or with the zeros that
// stand in for one until its snapshot is complete.
func firstHeader(file io.ReaderAt) (header, zeros bool) {
	const shortest, longest = 79, 102 + maxCauseSize
	p := parser{file: file}
	h := p.header()
	start := p.buffer[:min(len(p.buffer), longest+8)]
	return h.time.Year() > 2000 && !errors.Is(p.err, errImplausible), slices.IndexFunc(start, func(b byte) bool { return b != 0 }) >= shortest
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

func index(name string, file readerAtCloser, size int64) (*snapshot.History, error) {
	source := &source{name: name, Closer: file, parser: parser{file: file}, known: map[classKey]*snapshot.Class{}}
	p := &source.parser
	var (
		entries  []*snapshot.Entry
		damage   []snapshot.Damage
		previous header
		process  *snapshot.Header
		end      int64 // of the last whole snapshot
		wasted   int64
	)
	skipTo := func(offset int64) {
		if offset > end {
			damage = append(damage, snapshot.Damage{File: name, Offset: end, Length: offset - end, Reason: "no whole HeapStats snapshot"})
		}
	}
	for at := int64(0); at < size && wasted <= maxRereads*size; {
		p.seek(at)
		h := p.header()
		if p.err != nil && !isDamage(p.err) {
			return nil, p.err
		} else if p.err != nil {
			at++
			continue
		}
		e := newEntry(&h)
		p.classes(&h, func(c *class) {
			if c.objects > 0 {
				e.Objects, e.Bytes, e.ClassCount = e.Objects+uint64(c.objects), e.Bytes+uint64(c.bytes), e.ClassCount+1
			}
		}, nil)
		if p.err != nil {
			wasted += p.offset() - at
			at++
			continue
		}
		// Nothing in the file names the process, but its counters start again with it.
		if process == nil || h.fullGCs < previous.fullGCs || h.youngGCs < previous.youngGCs {
			process = &snapshot.Header{Started: h.time, Agent: "HeapStats"}
		}
		e.Header, previous = process, h
		skipTo(at)
		entries, source.offsets = append(entries, e), append(source.offsets, at)
		at, end = p.offset(), p.offset()
	}
	skipTo(size)
	return snapshot.Import(name, source, entries, damage), nil
}

func isDamage(err error) bool { return errors.Is(err, errImplausible) || errors.Is(err, io.EOF) }

func newEntry(h *header) *snapshot.Entry {
	measured := func(n int64) uint64 { return uint64(max(n, 0)) }
	e := &snapshot.Entry{
		Collection: snapshot.Collection{
			Time: h.time, Kind: snapshot.Full, Cause: javaname.DecodeModifiedUTF8(strings.TrimRight(h.cause, "\x00")),
			Duration:  time.Duration(measured(h.millis)) * time.Millisecond,
			UsedAfter: measured(h.youngUsed) + measured(h.oldUsed), Committed: measured(h.committed),
		},
		Process: snapshot.Process{Metaspace: measured(h.metaUsed)},
	}
	switch {
	case h.trigger == triggerDump:
		e.Kind, e.Cause = snapshot.Walk, "dump request"
	case h.trigger == triggerTimer:
		e.Kind, e.Cause = snapshot.Walk, "timer"
	case e.Cause == concurrentCause:
		e.Kind = snapshot.Concurrent
	}
	if h.version.hasEdges() {
		e.Refs = snapshot.RefsExact
	}
	return e
}

// source decodes one snapshot at a time.
type source struct {
	io.Closer
	name    string
	offsets []int64

	mu     sync.Mutex
	parser parser
	known  map[classKey]*snapshot.Class
}

// classKey leaves out the tag, which another class can take over after an unloading or a restart.
type classKey struct {
	descriptor, loaderDescriptor string
	loaderID                     int64
}

var unknownField = &snapshot.Field{Kind: snapshot.UnknownField}

func (src *source) Load(i int, s *snapshot.Snapshot, parts snapshot.Parts, intern func(snapshot.Class) *snapshot.Class) error {
	if parts&(snapshot.Classes|snapshot.References) == 0 {
		return nil
	}
	src.mu.Lock()
	defer src.mu.Unlock()
	type record struct {
		class
		descriptor string
		edgesFrom  int
		interned   *snapshot.Class
	}
	var (
		records []record
		edges   []edge
		onEdge  func(edge)
	)
	if parts&snapshot.References != 0 {
		onEdge = func(e edge) { edges = append(edges, e) }
	}
	p := &src.parser
	p.seek(src.offsets[i])
	h := p.header()
	if p.err == nil {
		p.classes(&h, func(c *class) {
			records = append(records, record{class: *c, descriptor: string(c.name), edgesFrom: len(edges)})
		}, onEdge)
	}
	if p.err != nil {
		return fmt.Errorf("%s: snapshot %d is %w (%w)", src.name, i+1, snapshot.ErrDamaged, p.err)
	}

	byTag := make(map[int64]*record, len(records))
	for i := range records {
		byTag[records[i].tag] = &records[i]
	}
	for i := range records {
		r := &records[i]
		key := classKey{descriptor: r.descriptor, loaderID: r.loaderID}
		if loader := byTag[r.loaderTag]; loader != nil && r.loaderID != 0 {
			key.loaderDescriptor = loader.descriptor
		}
		if r.interned = src.known[key]; r.interned == nil {
			r.interned = intern(newClass(key, h.version))
			src.known[key] = r.interned
		}
		if r.objects > 0 && parts&snapshot.Classes != 0 {
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: r.interned, Objects: uint64(r.objects), Bytes: uint64(r.bytes)})
		}
	}
	for i, r := range records {
		edgesTo := len(edges)
		if i+1 < len(records) {
			edgesTo = records[i+1].edgesFrom
		}
		for _, e := range mergeEdges(edges[r.edgesFrom:edgesTo]) {
			row := snapshot.Reference{From: r.interned, Field: unknownField, Count: uint64(e.count), Bytes: uint64(e.bytes)}
			if target := byTag[e.tag]; target != nil {
				row.To = target.interned
			} else {
				row.To = intern(snapshot.Class{Name: unlistedName, JDK: true})
			}
			s.References = append(s.References, row)
		}
	}
	return nil
}

// mergeEdges adds up the edges to one class, and drops the empty ones.
func mergeEdges(edges []edge) []edge {
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.tag, b.tag) })
	merged := edges[:0]
	for _, e := range edges {
		if last := len(merged) - 1; last >= 0 && merged[last].tag == e.tag {
			merged[last].count += e.count
			merged[last].bytes += e.bytes
		} else if e.count > 0 {
			merged = append(merged, e)
		}
	}
	return merged
}

var (
	platformLoaders = []string{"sun.misc.Launcher$ExtClassLoader", "jdk.internal.loader.ClassLoaders$PlatformClassLoader"}
)

func newClass(key classKey, v version) snapshot.Class {
	c := snapshot.Class{Name: javaname.Source(key.descriptor), Loader: javaname.Source(key.loaderDescriptor), LoaderID: uint64(key.loaderID)}
	if v.hasLoaders() {
		c.JDK = c.LoaderID == 0 || slices.Contains(platformLoaders, c.Loader)
	} else {
		name, isClass := strings.CutPrefix(strings.TrimLeft(key.descriptor, "["), "L")
		c.JDK = !isClass || javaname.IsJDK(name)
	}
	return c
}
