package heapstats

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// Writer writes snapshots as HeapStats 2.2 does, for its analyzer. Their classes are from one History.
type Writer struct {
	to      io.Writer
	fullGCs int64
	process *snapshot.Header

	tags    []int32          // by Class.ID; 0 until the class has been written
	named   map[string]int32 // the first tag of each name
	classes []outputClass    // by tag, by which the analyzer joins snapshots
	starts  []byte           // the part of each class record that never changes: tag, descriptor and loader ID

	listed   []int32    // the tags of the current snapshot
	isListed []bool     // by tag; apart from classes, since edges look at it in random order
	ends     [][2]int32 // the tags at both ends of each of its references
	edges    []edge     // its references, grouped by class
	out      []byte
}

type outputClass struct {
	from, to int // in starts
	loader   string

	loaderTag           int32 // 0 until it is looked up
	edgesEnd, edgeCount int32
	objects, bytes      int64
}

// NewWriter returns a Writer that has written nothing yet.
func NewWriter(to io.Writer) *Writer {
	return &Writer{to: to, named: map[string]int32{}, classes: make([]outputClass, 1), isListed: make([]bool, 1)}
}

// Write writes the classes and references of s. youngGCs counts the young collections that its process has had.
// References are summed by class, since HeapStats knows no fields.
func (w *Writer) Write(process *snapshot.Header, s *snapshot.Snapshot, youngGCs int64) error {
	if process != w.process {
		w.process, w.fullGCs = process, 0
	}
	if s.Kind == snapshot.Full {
		w.fullGCs++
	}
	w.gather(s)
	v := version2 | safepointFlag
	if s.Refs != snapshot.RefsOff {
		v |= edgesFlag
	}
	w.header(v, s, youngGCs)
	for _, tag := range w.listed {
		c := &w.classes[tag]
		w.out = appendInts(append(w.out, w.starts[c.from:c.to]...), int64(c.loaderTag), c.objects, c.bytes)
		if v.hasEdges() {
			for _, e := range mergeEdges(w.edges[c.edgesEnd-c.edgeCount : c.edgesEnd]) {
				w.out = appendInts(w.out, e.tag, e.count, e.bytes)
			}
			w.out = appendInts(w.out, endOfEdges, endOfEdges, endOfEdges)
		}
		w.isListed[tag], c.objects, c.bytes, c.edgesEnd, c.edgeCount = false, 0, 0, 0, 0
		if len(w.out) >= bufferSize {
			if _, err := w.to.Write(w.out); err != nil {
				return err
			}
			w.out = w.out[:0]
		}
	}
	_, err := w.to.Write(w.out)
	return err
}

// gather lists the classes of s with their counts and edges. The analyzer looks up every tag, so a
// class without instances is listed too if an edge or another class names it.
func (w *Writer) gather(s *snapshot.Snapshot) {
	w.listed = w.listed[:0]
	for _, row := range s.Classes {
		c := w.list(w.tag(row.Class))
		c.objects, c.bytes = c.objects+int64(row.Objects), c.bytes+int64(row.Bytes)
	}
	w.ends = w.ends[:0]
	for i := range s.References { // the shorter the loop, the more of its cache misses overlap
		w.ends = append(w.ends, [2]int32{w.tag(s.References[i].From), w.tag(s.References[i].To)})
	}
	for _, ends := range w.ends {
		w.list(ends[0]).edgeCount++
		w.list(ends[1])
	}
	var end int32
	for _, tag := range w.listed {
		w.classes[tag].edgesEnd = end
		end += w.classes[tag].edgeCount
	}
	w.edges = slices.Grow(w.edges[:0], int(end))[:end]
	for i, ends := range w.ends {
		r, from := &s.References[i], &w.classes[ends[0]]
		w.edges[from.edgesEnd] = edge{int64(ends[1]), int64(r.Count), int64(r.Bytes)}
		from.edgesEnd++
	}
	for i := 0; i < len(w.listed); i++ {
		if loader := w.loaderTag(w.listed[i]); loader != 0 {
			w.list(loader)
		}
	}
}

func (w *Writer) header(v version, s *snapshot.Snapshot, youngGCs int64) {
	// The analyzer cannot read an empty cause.
	trigger, cause, millis := uint32(triggerGC), cmp.Or(s.Cause, "No GC"), s.Duration.Milliseconds()
	switch s.Kind {
	case snapshot.Walk:
		trigger, cause, millis = triggerDump, "\x00", 0
	case snapshot.Concurrent:
		cause = concurrentCause
	}
	cause = cause[:min(len(cause), maxCauseSize)]
	w.out = append(w.out[:0], byte(v), littleEndian)
	w.out = appendInts(w.out, max(s.Time.UnixMilli(), 0), int64(len(w.listed)))
	w.out = le.AppendUint32(w.out, trigger)
	w.out = appendInts(w.out, int64(len(cause)))
	w.out = append(w.out, cause...)
	const youngUsed = 0 // heaptap records the heap's use as a whole
	w.out = appendInts(w.out, w.fullGCs, youngGCs, millis, youngUsed, int64(s.UsedAfter), int64(s.Committed))
	w.out = appendInts(w.out, cmp.Or(int64(s.Process.Metaspace), notMeasured), notMeasured, notMeasured)
}

func appendInts(out []byte, values ...int64) []byte {
	for _, v := range values {
		out = le.AppendUint64(out, uint64(v))
	}
	return out
}

// list makes a class part of the current snapshot. The result is valid until a class is added.
func (w *Writer) list(tag int32) *outputClass {
	if !w.isListed[tag] {
		w.isListed[tag], w.listed = true, append(w.listed, tag)
	}
	return &w.classes[tag]
}

func (w *Writer) tag(class *snapshot.Class) int32 {
	if class.ID < len(w.tags) && w.tags[class.ID] != 0 {
		return w.tags[class.ID]
	}
	w.tags = append(w.tags, make([]int32, max(0, class.ID+1-len(w.tags)))...)
	w.tags[class.ID] = w.add(class)
	return w.tags[class.ID]
}

func (w *Writer) add(class *snapshot.Class) int32 {
	tag, name := int32(len(w.classes)), descriptor(class.Name)
	from := len(w.starts)
	w.starts = appendInts(append(appendInts(w.starts, int64(tag), int64(len(name))), name...), int64(class.LoaderID))
	w.classes = append(w.classes, outputClass{from: from, to: len(w.starts), loader: class.Loader})
	w.named[class.Name], w.isListed = cmp.Or(w.named[class.Name], tag), append(w.isListed, false)
	return tag
}

func (w *Writer) loaderTag(tag int32) int32 {
	if c := &w.classes[tag]; c.loaderTag == 0 && c.loader != "" {
		loader := w.named[c.loader]
		if loader == 0 {
			loader = w.add(&snapshot.Class{Name: c.loader})
		}
		w.classes[tag].loaderTag = loader
	}
	return w.classes[tag].loaderTag
}

// descriptor spells a class as the JVM does, in modified UTF-8.
func descriptor(source string) []byte {
	name := javaname.Jcmd(source)
	if name == source {
		name = "L" + name + ";"
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(name, ".", "/"))) {
		switch {
		case unit != 0 && unit < 0x80:
			out = append(out, byte(unit))
		case unit < 0x800:
			out = append(out, 0xC0|byte(unit>>6), 0x80|byte(unit&0x3F))
		default:
			out = append(out, 0xE0|byte(unit>>12), 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F))
		}
	}
	return out
}
