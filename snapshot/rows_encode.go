package snapshot

import (
	"cmp"
	"strings"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// The rows and definitions that a record keeps in its sections. rows_decode.go reads them.

func (e *Encoder) addDefinitions() {
	define(&e.record, wire.ClassDefinitions, &e.classes, func(o *wire.Output, classes []*Class) { writeClasses(&e.record, o, classes) })
	define(&e.record, wire.FieldDefinitions, &e.fields, func(o *wire.Output, fields []*Field) {
		for _, f := range fields {
			o.Uint(uint64(f.Kind))
			o.Bool(f.JDK)
		}
		e.record.WriteNames(len(fields), func(i int) string { return fields[i].Owner })
		e.record.WriteNames(len(fields), func(i int) string { return fields[i].Name })
	})
	define(&e.record, wire.StringDefinitions, &e.strings, func(_ *wire.Output, texts []string) {
		e.record.WriteNames(len(texts), func(i int) string { return texts[i] })
	})
	define(&e.record, wire.LinkDefinitions, &e.links, func(o *wire.Output, links []link) {
		column := func(write func(l, previous link)) {
			e.record.EndColumn()
			var previous link
			for _, l := range links {
				write(l, previous)
				previous = l
			}
		}
		column(func(l, previous link) {
			o.Int(int64(l.from) - int64(previous.from))
			o.Int(int64(l.field) - int64(previous.field))
		})
		column(func(l, _ link) { o.Uints(uint64(l.to), uint64(l.container)) })
	})
}

func define[K comparable](b *wire.Builder, typ wire.SectionType, d *wire.Dictionary[K], write func(*wire.Output, []K)) {
	b.Section(typ, len(d.Fresh), func(o *wire.Output) {
		o.Uint(uint64(d.Written) + 1)
		o.Count(len(d.Fresh))
		write(o, d.Fresh)
	})
}

// addColumns adds a section that has the rows' IDs, and then one column after another.
func addColumns[R any](b *wire.Builder, typ wire.SectionType, rows []R, order []wire.RowOrder, columns ...func(*wire.Output, *R)) {
	b.Section(typ, len(rows), func(o *wire.Output) {
		o.Count(len(rows))
		var previous uint32
		for _, r := range order {
			o.Uint(uint64(r.ID() - previous))
			previous = r.ID()
		}
		for _, column := range columns {
			b.EndColumn()
			for _, r := range order {
				column(o, &rows[r.Row()])
			}
		}
	})
}

func (e *Encoder) addClasses(rows []ClassCount) {
	order := e.classes.Sorted(len(rows), func(i int) *Class { return rows[i].Class }, compareClasses)
	addColumns(&e.record, wire.ClassesSection, rows, order,
		func(o *wire.Output, r *ClassCount) { o.Uint(r.Objects) },
		func(o *wire.Output, r *ClassCount) { o.Size(r.Bytes, r.Objects) })
}

func (e *Encoder) addReferences(rows []Reference) {
	if e.links.Written == 0 { // while all are new, it pays to number them in order and not as the rows come
		e.classes.Sorted(len(rows), func(i int) *Class { return rows[i].From }, compareClasses)
		e.fields.Sorted(len(rows), func(i int) *Field { return rows[i].Field }, compareFields)
	}
	order := e.links.Sorted(len(rows), func(i int) link {
		r := &rows[i]
		return link{from: e.classes.ID(r.From), field: e.fields.ID(r.Field), to: e.classes.ID(r.To)}
	}, compareLinks)
	addColumns(&e.record, wire.ReferencesSection, rows, order,
		func(o *wire.Output, r *Reference) { o.Uint(r.Count) },
		func(o *wire.Output, r *Reference) { o.Size(r.Bytes, r.Count) },
		func(o *wire.Output, r *Reference) { o.Uint(uint64(r.Samples)) })
}

func (e *Encoder) addHoldings(rows []Holding) {
	order := e.links.Sorted(len(rows), func(i int) link {
		r := &rows[i]
		return link{e.classes.ID(r.From), e.fields.ID(r.Field), e.classes.ID(r.Content), e.classes.ID(r.Container)}
	}, compareLinks)
	addColumns(&e.record, wire.HoldingsSection, rows, order,
		func(o *wire.Output, r *Holding) { o.Uint(r.Count) },
		func(o *wire.Output, r *Holding) { o.Size(r.Bytes, r.Count) },
		func(o *wire.Output, r *Holding) { o.Uint(r.Entries) },
		func(o *wire.Output, r *Holding) { o.Bool(r.Truncated) })
}

func (e *Encoder) addSites(sites []Site) {
	e.record.Section(wire.SitesSection, len(sites), func(o *wire.Output) {
		o.Count(len(sites))
		for i := range sites {
			s := &sites[i]
			o.Uints(uint64(s.Kind), uint64(e.strings.ID(s.Class)), uint64(e.strings.ID(s.Thread)))
			o.Uints(s.Objects, s.Bytes, s.LiveObjects, s.LiveBytes)
			o.Bool(s.Exact)
			o.Count(len(s.Stack))
			for _, frame := range s.Stack {
				o.Uint(uint64(e.strings.ID(frame)))
			}
		}
	})
}

func (e *Encoder) addThreads(p *Process) {
	e.record.Section(wire.ThreadsSection, len(p.Threads)+len(p.Monitors), func(o *wire.Output) {
		o.Count(len(p.Threads))
		for _, t := range p.Threads {
			o.Uints(uint64(e.strings.ID(t.Pattern)), t.Live)
		}
		o.Count(len(p.Monitors))
		for _, m := range p.Monitors {
			o.Uints(uint64(e.strings.ID(m.Class)), m.Count)
			o.Int(int64(m.Wait))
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
