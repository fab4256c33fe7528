package tracer

import (
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// The catalog stream is for decodeCatalog alone. It is records that each start with a tag and two
// numbers. A text is its length and its bytes.
const (
	// classRecord has the superclass and the kind; then the shape, mirror, loader, name, the module's name
	// and version, the offsets of the slots and of the static references, and the fields, ended by 0.
	classRecord     = iota
	groupRecord     // a rootGroup; then its detail
	rootRecord      // an object, and 1 if it is a mirror
	threadRecord    // its object and the base of its stack; then its name
	methodRecord    // its address; then its class, name and file
	frameRecord     // its method and stack pointer; then its line
	stackSlotRecord // an object, and its slot; with none, it belongs to the last frame
)

// The ways in which Java holds a string's characters.
const (
	latin1 = iota
	utf16LittleEndian
)

var describeClassesIndirect = runtimefree.Indirect((*tracing).describeClasses)

// describeClasses puts the new classes in the catalog and marks their mirrors. It reports whether there were any.
//
//go:nosplit
func (t *tracing) describeClasses() bool {
	before := t.described
	for t.described < t.classes.count.Load() && t.isRunning() {
		t.described++
		describeClassIndirect(t, t.classes.withID(t.described))
	}
	return t.described > before
}

var describeClassIndirect = runtimefree.Indirect((*tracing).describeClass)

//go:nosplit
func (t *tracing) describeClass(c *class) {
	out, klass := &t.catalog, oop.Key(c.key.Load()).Klass()
	if c.kind == unloaded {
		out.addRecord(t, classRecord, 0, uint64(unloaded))
		return
	}
	mirror := jvm.references.handle(klass.MirrorSlot())
	t.worker(0).reach(t, mirror)
	out.addRecord(t, classRecord, uint64(t.classes.idOf(klass.Super())), uint64(c.kind))
	out.add(uint64(uint32(c.shape)))
	out.add(uint64(addressOf(mirror)))
	out.add(uint64(addressOf(jvm.references.handle(klass.LoaderData().LoaderSlot()))))
	out.addText(t, klass.Name())
	describeModuleIndirect(t, mirror)

	out.add(uint64(c.slotCount))
	for slot := range c.slotCount {
		out.add(uint64(c.slot(slot)))
	}
	var statics oop.Span
	if mirror != 0 {
		_, statics = oop.Object(mirror).Statics()
	}
	out.add(uint64(statics.Start))
	out.add(uint64(statics.Count))
	if !c.shape.IsArray() {
		describeFieldsIndirect(t, klass)
	}
	out.add(0)
}

var describeFieldsIndirect = runtimefree.Indirect((*tracing).describeFields)

// describeFields adds the fields that a class itself declares: the first letter of the descriptor,
// 1 if it is static, the offset and the name.
//
//go:nosplit
func (t *tracing) describeFields(klass oop.Klass) {
	fields := klass.Fields()
	for fields.Next() && fields.Owner == klass {
		if signature := fields.Signature(); len(signature) > 0 {
			t.catalog.addRecord(t, uint64(signature[0]), uint64(oneIf(fields.Static)), uint64(fields.Offset))
			t.catalog.addText(t, fields.Name())
		}
	}
}

var describeModuleIndirect = runtimefree.Indirect((*tracing).describeModule)

// describeModule adds the name and version of a class's module, which are empty for an unnamed one.
//
//go:nosplit
func (t *tracing) describeModule(mirror mem.Address) {
	n := &t.named
	module := n.module.of(mirror, "module")
	addStringIndirect(t, n.moduleName.of(module, "name"))
	addStringIndirect(t, n.versionText.of(n.version.of(n.descriptor.of(module, "descriptor"), "version"), "version"))
}

// namedField is a reference field of a final class of the JDK, whose offset is looked up once.
type namedField struct {
	offset oop.Offset // 0 where this JDK lacks it
	known  bool
}

type namedFields struct{ module, moduleName, descriptor, version, versionText, value, coder namedField }

//go:nosplit
func (f *namedField) in(object mem.Address, name string) oop.Offset {
	if !f.known {
		f.offset, f.known = fieldIndirect(oop.Object(object).Klass(), name), true
	}
	return f.offset
}

var fieldIndirect = runtimefree.Indirect(oop.Klass.Field)

//go:nosplit
func (f *namedField) of(object mem.Address, name string) mem.Address {
	if object == 0 || f.in(object, name) == 0 {
		return 0
	}
	return jvm.references.field(object + f.offset)
}

var addStringIndirect = runtimefree.Indirect((*tracing).addString)

// addString adds the encoding and the first characters of a String, a char[] or null. Only the
// names of threads and modules may come here: no other content of the heap belongs in a graph.
//
//go:nosplit
func (t *tracing) addString(object mem.Address) {
	const maxBytes = 1024
	encoding, text := uint64(utf16LittleEndian), ""
	if object != 0 && !oop.Object(object).Klass().Shape().IsArray() {
		if coder := t.named.coder.in(object, "coder"); coder != 0 {
			encoding = uint64((object + coder).U8())
		}
		object = t.named.value.of(object, "value")
	}
	if object != 0 {
		text = oop.Object(object).Bytes()
	}
	if len(text) > maxBytes {
		text = text[:maxBytes]
	}
	t.catalog.add(encoding)
	t.catalog.addText(t, text)
}
