package heapstats

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/heaptap/heaptap/snapshot"
)

// Writer writes snapshots as HeapStats 2.2 does, for its analyzer.
type Writer struct {
	to      io.Writer
	classes map[*snapshot.Class]*outputClass
	loaders map[string]*outputClass // by name
	listed  []*outputClass          // those of the current snapshot
	fullGCs int64
	process *snapshot.Header
	out     []byte
}

// outputClass keeps its tag, by which the analyzer joins snapshots.
type outputClass struct {
	*snapshot.Class
	tag        int64
	descriptor []byte

	listed         bool
	objects, bytes int64
	edges          []edge
}

// NewWriter returns a Writer that makes one Write for each snapshot.
func NewWriter(to io.Writer) *Writer {
	return &Writer{to: to, classes: map[*snapshot.Class]*outputClass{}, loaders: map[string]*outputClass{}}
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
	for _, row := range s.Classes {
		c := w.list(row.Class)
		c.objects, c.bytes = c.objects+int64(row.Objects), c.bytes+int64(row.Bytes)
	}
	// The analyzer looks up every tag, so a class without instances is listed if one names it.
	for _, r := range s.References {
		from := w.list(r.From)
		from.edges = append(from.edges, edge{w.list(r.To).tag, int64(r.Count), int64(r.Bytes)})
	}
	loaderTags := make([]int64, 0, len(w.listed))
	for i := 0; i < len(w.listed); i++ { // loaderTag may list another class
		loaderTags = append(loaderTags, w.loaderTag(w.listed[i].Loader))
	}

	v := version2 | safepointFlag
	if s.Refs != snapshot.RefsOff {
		v |= edgesFlag
	}
	w.header(v, s, youngGCs)
	for i, c := range w.listed {
		w.ints(c.tag, int64(len(c.descriptor)))
		w.out = append(w.out, c.descriptor...)
		w.ints(int64(c.LoaderID), loaderTags[i], c.objects, c.bytes)
		if v.hasEdges() {
			for _, e := range mergeEdges(c.edges) {
				w.ints(e.tag, e.count, e.bytes)
			}
			w.ints(endOfEdges, endOfEdges, endOfEdges)
		}
		c.listed, c.objects, c.bytes, c.edges = false, 0, 0, c.edges[:0]
	}
	w.listed = w.listed[:0]
	_, err := w.to.Write(w.out)
	return err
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
	w.ints(max(s.Time.UnixMilli(), 0), int64(len(w.listed)))
	w.out = le.AppendUint32(w.out, trigger)
	w.ints(int64(len(cause)))
	w.out = append(w.out, cause...)
	const youngUsed = 0 // heaptap records the heap's use as a whole
	w.ints(w.fullGCs, youngGCs, millis, youngUsed, int64(s.UsedAfter), int64(s.Committed))
	w.ints(cmp.Or(int64(s.Process.Metaspace), notMeasured), notMeasured, notMeasured)
}

func (w *Writer) ints(values ...int64) {
	for _, v := range values {
		w.out = le.AppendUint64(w.out, uint64(v))
	}
}

// list makes class part of the current snapshot.
func (w *Writer) list(class *snapshot.Class) *outputClass {
	c := w.classes[class]
	if c == nil {
		c = &outputClass{Class: class, tag: int64(len(w.classes) + 1), descriptor: descriptor(class.Name)}
		w.classes[class] = c
		if w.loaders[class.Name] == nil {
			w.loaders[class.Name] = c
		}
	}
	if !c.listed {
		c.listed, w.listed = true, append(w.listed, c)
	}
	return c
}

func (w *Writer) loaderTag(name string) int64 {
	if name == "" {
		return 0
	}
	if loader := w.loaders[name]; loader != nil {
		return w.list(loader.Class).tag
	}
	return w.list(&snapshot.Class{Name: name}).tag
}

// descriptor spells a class as the JVM does, in modified UTF-8.
func descriptor(source string) []byte {
	name := snapshot.JcmdName(source)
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
