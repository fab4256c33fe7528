package census

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// This file writes the classes' part of a message. One thread does that while the others wait, and
// nearly all its time would go on cache misses. So it works in batches, and prefetches each step.

// knowledge is what the decoder has been told of a class.
type knowledge uint8

const (
	itsName knowledge = 1 << iota
	itsStatics
	itsFields
)

// news returns what the decoder needs to be told of a class for this pass.
//
//go:nosplit
func (c *class) news() knowledge {
	needed := itsName
	if c.hasStatics {
		needed |= itsStatics
	}
	if c.isHolder {
		needed |= itsFields
	}
	return needed &^ c.told
}

// batch is the state of finish, which is too large for its stack.
var batch struct {
	rows    [oop.BatchSize]classRow
	klasses oop.Batch

	fields     [4 * oop.BatchSize]queuedField
	names      [4 * oop.BatchSize]oop.Constant
	fieldCount mem.Address
	touched    uint8
}

type queuedField struct {
	row   fieldRow
	owner oop.Klass
}

var classesIndirect = runtimefree.Indirect((*message).classes)

// classes writes the classes with the indices [from, to), which are at most oop.BatchSize.
//
//go:nosplit
func (m *message) classes(from, to uint32) {
	if !keepsThresholds() {
		classes.prefetchEntries(from, to)
	}
	for i := from; i < to; i++ {
		c, row := classes.at(i), &batch.rows[i%oop.BatchSize]
		// A class that the pass did not meet may have been unloaded already, so its Klass is not read.
		if c.klass != 0 && c.takeRow(row) && c.news() != 0 {
			batch.klasses.Add(c.klass, c.shape)
		}
	}
	batch.klasses.Prefetch()
	for i := from; i < to; i++ {
		if c := classes.at(i); c.klass != 0 {
			m.class(c, &batch.rows[i%oop.BatchSize])
		}
	}
	flushFieldsIndirect(m)
}

// keepsThresholds reports whether the pass has left each class that it met ready for another like it.
//
//go:nosplit
func keepsThresholds() bool { return current.refs == snapshot.RefsOff && !current.concurrent }

// takeRow fills in a class's row, and reports whether the pass met the class. If not, it may forget it.
//
//go:nosplit
func (c *class) takeRow(row *classRow) (isMet bool) {
	*row = classRow{index: c.index}
	row.objects, row.bytes = takeCounts(c)
	if covered := c.covered.Load(); covered != 0 {
		row.scale = float64(int64(row.objects-uint64(c.certain.Load()))) / float64(int64(covered))
	}
	if current.refs == snapshot.RefsSampled && (c.hasUnreadElements || row.objects > uint64(c.certain.Load())) {
		row.flags |= partlyRead
	}
	quota.note(c, row.objects)
	switch {
	case row.objects > 0 || c.hasStatics:
		return true
	case isSkipping() && c.told&itsStatics != 0:
		// Only a pass that reads static fields can tell. Its names need not be copied again if it lives.
		if c.isHolder = false; c.confirmed.Load() == current.cycles {
			c.confirmed.Store(current.cycles - 1)
			classes.prepare(c)
		}
	default:
		classes.remove(c)
	}
	return false
}

//go:nosplit
func (m *message) class(c *class, row *classRow) {
	news := c.news()
	if news&itsName != 0 {
		if !c.klass.IsLoaded() {
			classes.remove(c)
			return
		}
		row.flags |= withName
	}
	if !keepsThresholds() {
		classes.prepare(c)
	}
	c.told, c.hasStatics = c.told|news, false
	m.row(*row)
	if news&itsName != 0 {
		m.word(m.name(c.klass))
		moduleIndirect(m, c.klass)
	}
	if news&^itsName != 0 {
		queueFieldsIndirect(m, c, news)
	}
}

// name writes a class's name and its loader's class, and returns the loader's id.
//
//go:nosplit
func (m *message) name(k oop.Klass) uint64 {
	m.text(k.Name())
	loader, id := k.Loader()
	if loader == 0 {
		m.word(0)
	} else {
		m.text(loader.Name())
	}
	return id
}

var queueFieldsIndirect = runtimefree.Indirect((*message).queueFields)

// queueFields tells a reference field by its offset, since its type is two cache misses away.
//
//go:nosplit
func (m *message) queueFields(c *class, news knowledge) {
	var statics oop.Span
	var spans oop.Spans
	if news&itsStatics != 0 {
		_, statics = c.klass.Mirror().Statics()
	}
	fields := c.klass.OwnFields()
	if news&itsFields != 0 {
		fields, spans = c.klass.Fields(), c.klass.Spans()
	}
	for fields.Next() {
		row := fieldRow(fields.Offset) | fieldRow(c.index)<<fieldClassShift
		switch {
		case fields.Static && fields.Owner == c.klass && statics.Contains(fields.Offset):
			row |= isStatic
		case fields.Static || !spans.Contains(fields.Offset):
			continue
		case fields.Owner != c.klass:
			row |= isInherited
		}
		at := batch.fieldCount % mem.Address(len(batch.fields))
		batch.fields[at], batch.names[at] = queuedField{row, fields.Owner}, fields.NameConstant()
		if batch.fieldCount++; batch.fieldCount == mem.Address(len(batch.fields)) {
			flushFieldsIndirect(m)
		}
	}
}

var flushFieldsIndirect = runtimefree.Indirect((*message).flushFields)

//go:nosplit
func (m *message) flushFields() {
	count := min(batch.fieldCount, mem.Address(len(batch.fields)))
	if batch.fieldCount = 0; count == 0 {
		return
	}
	batch.touched = oop.PrefetchTexts(batch.names[:count])
	m.row(classRow{flags: fieldsFollow})
	var owner oop.Klass
	for i := range batch.fields[:count] {
		field := batch.fields[i]
		if field.row&isInherited != 0 && field.owner != owner {
			field.row, owner = field.row|newOwner, field.owner
		}
		if m.word(uint64(field.row)); field.row&newOwner != 0 {
			m.name(owner)
		}
		m.text(batch.names[i].Text())
	}
	m.word(0)
}
