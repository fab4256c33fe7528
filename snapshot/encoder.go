package snapshot

import (
	"cmp"
	"io"
	"math/rand/v2"
	"strings"
)

// maxID is the ID after which an encoder starts a new run, which keeps its bit sets small.
const maxID = 1 << 24

// Encoder writes the records of one process to a stream, each in one Write. The first is
// preceded by the header. It is not safe for concurrent use. To write a file, use a [Writer].
type Encoder struct {
	to     io.Writer
	header Header

	run     uint32 // marks the records that share a header and definitions; 0 before the first
	classes dictionary[*Class]
	fields  dictionary[*Field]
	strings dictionary[string]
	links   dictionary[link]

	record recordBuilder
	out    output
}

// NewEncoder returns an Encoder that has not yet written anything.
func NewEncoder(to io.Writer, header Header) *Encoder {
	return &Encoder{to: to, header: header}
}

// WriteSnapshot writes s, and the names in it that are new. It neither changes nor keeps s,
// but it recognises classes and fields by their pointers.
func (e *Encoder) WriteSnapshot(s *Snapshot) error {
	return e.write(snapshotRecord, func() {
		e.record.head.summary(s)
		e.addClasses(s.Classes)
		e.addReferences(s.References)
		e.addHoldings(s.Holdings)
		e.addSites(s.Sites)
		e.addThreads(&s.Process)
	})
}

// WriteCollections writes a batch of the collections that have no snapshot.
func (e *Encoder) WriteCollections(batch []Collection) error {
	if len(batch) == 0 {
		return nil
	}
	return e.write(collectionsRecord, func() {
		e.record.section(collectionsSection, len(batch), func(o *output) {
			o.count(len(batch))
			var previous int64
			for i := range batch {
				o.collection(&batch[i], previous)
				previous = nanos(batch[i].Time)
			}
		})
	})
}

// WriteWindow writes the totals of an allocation window.
func (e *Encoder) WriteWindow(w *Window) error {
	return e.write(windowRecord, func() {
		e.record.head.window(w)
		e.addSites(w.Sites)
	})
}

// WriteReading writes the state of the process between two snapshots.
func (e *Encoder) WriteReading(r *Reading) error {
	return e.write(readingRecord, func() { e.record.head.reading(r) })
}

// WriteOutOfMemory writes that the JVM ran out of memory.
func (e *Encoder) WriteOutOfMemory(event OutOfMemory) error {
	return e.write(outOfMemoryRecord, func() { e.record.head.outOfMemory(event) })
}

// WriteExit writes that the agent has stopped.
func (e *Encoder) WriteExit(event Exit) error {
	return e.write(exitRecord, func() { e.record.head.exit(event) })
}

// restart makes the next record begin a new run, which depends on nothing written before.
func (e *Encoder) restart() {
	*e = Encoder{to: e.to, header: e.header, record: e.record, out: e.out}
}

func (e *Encoder) write(typ recordType, fill func()) error {
	if max(e.classes.written, e.fields.written, e.strings.written, e.links.written) > maxID {
		e.restart()
	}
	e.out = e.out[:0]
	run := e.run
	if run == 0 {
		run = rand.Uint32() | 1
		e.record.reset()
		e.record.head.header(&e.header)
		e.out = e.record.appendTo(e.out, headerRecord, run)
	}
	e.record.reset()
	fill()
	e.addDefinitions()
	err := e.record.err
	if err == nil {
		e.out = e.record.appendTo(e.out, typ, run)
		_, err = e.to.Write(e.out)
	}
	if err == nil {
		e.run = run
	}
	e.classes.settle(err == nil)
	e.fields.settle(err == nil)
	e.strings.settle(err == nil)
	e.links.settle(err == nil)
	return err
}

func (e *Encoder) addDefinitions() {
	define(&e.record, classDefinitions, &e.classes, e.record.writeClasses)
	define(&e.record, fieldDefinitions, &e.fields, func(o *output, fields []*Field) {
		for _, f := range fields {
			o.uint(uint64(f.Kind))
			o.bool(f.JDK)
		}
		e.record.writeNames(len(fields), func(i int) string { return fields[i].Owner })
		e.record.writeNames(len(fields), func(i int) string { return fields[i].Name })
	})
	define(&e.record, stringDefinitions, &e.strings, func(_ *output, texts []string) {
		e.record.writeNames(len(texts), func(i int) string { return texts[i] })
	})
	define(&e.record, linkDefinitions, &e.links, func(o *output, links []link) {
		column := func(write func(l, previous link)) {
			e.record.endColumn()
			var previous link
			for _, l := range links {
				write(l, previous)
				previous = l
			}
		}
		column(func(l, previous link) {
			o.int(int64(l.from) - int64(previous.from))
			o.int(int64(l.field) - int64(previous.field))
		})
		column(func(l, _ link) { o.uints(uint64(l.to), uint64(l.container)) })
	})
}

func define[K comparable](b *recordBuilder, typ sectionType, d *dictionary[K], write func(*output, []K)) {
	b.section(typ, len(d.fresh), func(o *output) {
		o.uint(uint64(d.written) + 1)
		o.count(len(d.fresh))
		write(o, d.fresh)
	})
}

// addColumns adds a section that has the rows' IDs, and then one column after another.
func addColumns[R any](b *recordBuilder, typ sectionType, rows []R, order []rowOrder, columns ...func(*output, *R)) {
	b.section(typ, len(rows), func(o *output) {
		o.count(len(rows))
		var previous uint32
		for _, r := range order {
			o.uint(uint64(r.id() - previous))
			previous = r.id()
		}
		for _, column := range columns {
			b.endColumn()
			for _, r := range order {
				column(o, &rows[r.row()])
			}
		}
	})
}

func (e *Encoder) addClasses(rows []ClassCount) {
	order := e.classes.sorted(len(rows), func(i int) *Class { return rows[i].Class }, compareClasses)
	addColumns(&e.record, classesSection, rows, order,
		func(o *output, r *ClassCount) { o.uint(r.Objects) },
		func(o *output, r *ClassCount) { o.size(r.Bytes, r.Objects) })
}

func (e *Encoder) addReferences(rows []Reference) {
	if e.links.written == 0 { // while all are new, it pays to number them in order and not as the rows come
		e.classes.sorted(len(rows), func(i int) *Class { return rows[i].From }, compareClasses)
		e.fields.sorted(len(rows), func(i int) *Field { return rows[i].Field }, compareFields)
	}
	order := e.links.sorted(len(rows), func(i int) link {
		r := &rows[i]
		return link{from: e.classes.id(r.From), field: e.fields.id(r.Field), to: e.classes.id(r.To)}
	}, compareLinks)
	addColumns(&e.record, referencesSection, rows, order,
		func(o *output, r *Reference) { o.uint(r.Count) },
		func(o *output, r *Reference) { o.size(r.Bytes, r.Count) },
		func(o *output, r *Reference) { o.uint(uint64(r.Samples)) })
}

func (e *Encoder) addHoldings(rows []Holding) {
	order := e.links.sorted(len(rows), func(i int) link {
		r := &rows[i]
		return link{e.classes.id(r.From), e.fields.id(r.Field), e.classes.id(r.Content), e.classes.id(r.Container)}
	}, compareLinks)
	addColumns(&e.record, holdingsSection, rows, order,
		func(o *output, r *Holding) { o.uint(r.Count) },
		func(o *output, r *Holding) { o.size(r.Bytes, r.Count) },
		func(o *output, r *Holding) { o.uint(r.Entries) },
		func(o *output, r *Holding) { o.bool(r.Truncated) })
}

func (e *Encoder) addSites(sites []Site) {
	e.record.section(sitesSection, len(sites), func(o *output) {
		o.count(len(sites))
		for i := range sites {
			s := &sites[i]
			o.uints(uint64(s.Kind), uint64(e.strings.id(s.Class)), uint64(e.strings.id(s.Thread)))
			o.uints(s.Objects, s.Bytes, s.LiveObjects, s.LiveBytes)
			o.bool(s.Exact)
			o.count(len(s.Stack))
			for _, frame := range s.Stack {
				o.uint(uint64(e.strings.id(frame)))
			}
		}
	})
}

func (e *Encoder) addThreads(p *Process) {
	e.record.section(threadsSection, len(p.Threads)+len(p.Monitors), func(o *output) {
		o.count(len(p.Threads))
		for _, t := range p.Threads {
			o.uints(uint64(e.strings.id(t.Pattern)), t.Live)
		}
		o.count(len(p.Monitors))
		for _, m := range p.Monitors {
			o.uints(uint64(e.strings.id(m.Class)), m.Count)
			o.int(int64(m.Wait))
		}
	})
}

func compareClasses(a, b *Class) int {
	a, b = cmp.Or(a, &Class{}), cmp.Or(b, &Class{})
	if a.LoaderID != b.LoaderID {
		return cmp.Compare(a.LoaderID, b.LoaderID)
	}
	return cmp.Or(strings.Compare(a.Module, b.Module), strings.Compare(a.Name, b.Name))
}

func compareFields(a, b *Field) int {
	a, b = cmp.Or(a, &Field{}), cmp.Or(b, &Field{})
	return cmp.Or(strings.Compare(a.Owner, b.Owner), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
}

func compareLinks(a, b link) int {
	return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.field, b.field), cmp.Compare(a.container, b.container), cmp.Compare(a.to, b.to))
}
