package hprof

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// writtenClass is how a class and its instances are written.
type writtenClass struct {
	id                 id
	super              graph.ClassID
	elementType        basicType // 0 if it is no array class
	isMirror, isString bool

	fields, statics []graph.FieldID // its own, primitive ones too
	extras          []extra
	fieldSize       int   // of an instance's fields, inherited ones too
	slotOffsets     []int // where each of its Slots lies among them, or -1
}

// extra is a static field of 8 bytes that the class does not declare. HotSpot too writes a class's constants in this way.
type extra struct {
	name  id
	kind  basicType
	value uint64
}

// planClasses lays out the classes, and writes their names.
func (w *writer) planClasses() {
	w.classes = make([]writtenClass, len(w.Classes))
	for f, field := range w.Fields {
		if c := &w.classes[field.Class]; field.Static {
			c.statics = append(c.statics, graph.FieldID(f))
		} else {
			c.fields = append(c.fields, graph.FieldID(f))
		}
		w.symbol(field.Name)
	}
	w.classes[0] = writtenClass{}
	w.record(tagTrace, buffer(nil).uint32(emptyTrace).uint32(0).uint32(0))
	defined := map[graph.Object][]graph.ClassID{} // loader -> its classes
	for i := 1; i < len(w.Classes); i++ {
		class, public, c := graph.ClassID(i), &w.Classes[i], &w.classes[i]
		if c.id = w.ids[public.Mirror.Object]; c.id == 0 || w.Described(public.Mirror.Object) != class {
			c.id = w.newID(0)
		}
		c.super, c.isMirror, c.isString = public.Super, public.Name == graph.MirrorClass, public.Name == stringClass
		if element, isArray := strings.CutSuffix(public.Name, "[]"); isArray {
			c.elementType = typeOfName(element)
		}
		w.placeFields(class)
		w.loadClass(class, public.Name)
		w.addMirrorExtras(class)
		if loader := public.Loader.Object; loader != 0 && !isHidden(public.Name) {
			defined[loader] = append(defined[loader], class)
		}
	}
	w.addLoaderExtras(defined)
	w.revealReferenceSize()
}

var internalSpelling = strings.NewReplacer(".", "/", "/0x", "+0x")

func (w *writer) loadClass(class graph.ClassID, name string) {
	internal := internalSpelling.Replace(javaname.Jcmd(name))
	w.classNamed[name] = cmp.Or(w.classNamed[name], class)
	w.record(tagLoadClass, buffer(nil).uint32(uint32(class)).id(w.classes[class].id).uint32(emptyTrace).id(w.symbol(internal)))
}

// placeFields puts a class's own fields first, and then each superclass's.
func (w *writer) placeFields(class graph.ClassID) {
	c, offsets := &w.classes[class], map[graph.FieldID]int{}
	for declarer := class; declarer != 0; declarer = w.Classes[declarer].Super {
		for _, f := range w.classes[declarer].fields {
			if w.typeOf(f) == objectType {
				offsets[f] = c.fieldSize
			}
			c.fieldSize += w.typeOf(f).size(writtenIDSize)
		}
	}
	for _, f := range w.Classes[class].Slots {
		offset, declared := offsets[f]
		if !declared {
			offset = -1
		}
		c.slotOffsets = append(c.slotOffsets, offset)
	}
}

func (w *writer) typeOf(f graph.FieldID) basicType { return typeOfLetter(w.Fields[f].Type) }

func (w *writer) addExtra(class graph.ClassID, name string, target graph.Object) {
	switch c := &w.classes[class]; {
	case target == 0:
	case len(c.statics)+len(c.extras) < math.MaxUint16:
		c.extras = append(c.extras, extra{w.symbol("<" + strings.Trim(name, "<>") + ">"), objectType, uint64(w.ids[target])})
	default:
		w.unheld = append(w.unheld, target)
	}
}

// addMirrorExtras keeps a mirror's own fields, and the part of its tail that has no names.
func (w *writer) addMirrorExtras(class graph.ClassID) {
	c := &w.Classes[class]
	for field, target := range w.References(c.Mirror.Object) {
		switch {
		case target == c.Loader.Object, target == w.Classes[c.Super].Mirror.Object, w.Fields[field].Static:
		case field == 0:
			w.addExtra(class, "resolved_references", target)
		default:
			w.addExtra(class, w.Fields[field].Name, target)
		}
	}
}

// addLoaderExtras hangs a loader's tail from its classes, which live just as long as it does.
func (w *writer) addLoaderExtras(defined map[graph.Object][]graph.ClassID) {
	for i := 1; i < len(w.Classes); i++ {
		loader := w.Classes[i].Loader.Object
		classes := defined[loader]
		if len(classes) == 0 {
			continue
		}
		delete(defined, loader)
		for n, target := range w.Record(loader).Tail {
			if held := &w.Classes[w.Described(target)]; held.Loader.Object != loader || isHidden(held.Name) {
				w.addExtra(classes[n%len(classes)], "loader_data", target)
			}
		}
	}
}

// addClass adds a class that the graph lacks.
func (w *writer) addClass(name string) graph.ClassID {
	class := graph.ClassID(len(w.classes))
	w.classes = append(w.classes, writtenClass{id: w.newID(0), super: w.classNamed[objectClass]})
	w.loadClass(class, name)
	return class
}

// revealReferenceSize gives VisualVM the two field offsets from whose difference it takes the size of a reference.
func (w *writer) revealReferenceSize() {
	const name, lower, higher = "java.lang.Class$Atomic", "annotationDataOffset", "annotationTypeOffset"
	if w.classNamed[name] == 0 {
		w.addClass(name)
	}
	c := &w.classes[w.classNamed[name]]
	c.statics = slices.DeleteFunc(c.statics, func(f graph.FieldID) bool { return w.Fields[f].Name == lower || w.Fields[f].Name == higher })
	c.extras = append(c.extras, extra{w.symbol(lower), longType, 0}, extra{w.symbol(higher), longType, uint64(w.ReferenceSize)})
}

func (w *writer) writeClass(class graph.ClassID) {
	c, public := &w.classes[class], &graph.Class{}
	if int(class) < len(w.Classes) {
		public = &w.Classes[class]
	}
	const signersToReserved = 4 * writtenIDSize
	b := w.segment.byte(tagClass).id(c.id).uint32(emptyTrace).id(w.classes[c.super].id).id(w.ids[public.Loader.Object])
	b = b.zeros(signersToReserved).uint32(uint32(c.fieldSize)).uint16(0).uint16(len(c.statics) + len(c.extras))
	targets, tail := map[graph.FieldID]graph.Object{}, w.Record(public.Mirror.Object).Tail
	for i, f := range public.Statics[:min(len(public.Statics), len(tail))] {
		targets[f] = tail[i]
	}
	for _, f := range c.statics {
		kind := w.typeOf(f)
		if b = b.id(w.symbol(w.Fields[f].Name)).byte(byte(kind)); kind == objectType {
			b = b.id(w.ids[targets[f]])
		} else {
			b = b.zeros(kind.size(0))
		}
	}
	for _, e := range c.extras {
		b = b.id(e.name).byte(byte(e.kind)).uint64(e.value)
	}
	b = b.uint16(len(c.fields))
	for _, f := range c.fields {
		b = b.id(w.symbol(w.Fields[f].Name)).byte(byte(w.typeOf(f)))
	}
	w.segment = b
	w.endRecord()
}
