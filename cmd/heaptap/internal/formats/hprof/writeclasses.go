package hprof

import (
	"math"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// writtenClass is how a class and its instances are written.
type writtenClass struct {
	id                 id
	elementType        basicType // 0 if it is no array class
	isMirror, isString bool

	fields, statics []graph.FieldID // its own, primitive ones too
	extras          []extra
	fieldSize       int   // of an instance's fields, inherited ones too
	slotOffsets     []int // where each of its Slots lies among them, or -1
}

// extra is a reference that a dump has no field for. It is written as a static field, as HotSpot writes a class's constants.
type extra struct {
	name   id
	target graph.Object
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
		c.isMirror, c.isString = public.Name == graph.MirrorClass, public.Name == stringClass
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
}

func (w *writer) loadClass(class graph.ClassID, name string) {
	internal := strings.NewReplacer(".", "/", "/0x", "+0x").Replace(javaname.Jcmd(name))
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
		c.extras = append(c.extras, extra{w.symbol("<" + name + ">"), target})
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

func (w *writer) writeClass(class graph.ClassID) {
	c, public := &w.classes[class], &graph.Class{}
	if int(class) < len(w.Classes) {
		public = &w.Classes[class]
	}
	const signersToReserved = 4 * writtenIDSize
	b := w.segment.byte(tagClass).id(c.id).uint32(emptyTrace).id(w.classes[public.Super].id).id(w.ids[public.Loader.Object])
	b = b.zeros(signersToReserved).uint32(uint32(c.fieldSize)).uint16(0).uint16(len(c.statics) + len(c.extras))
	targets, tail := map[graph.FieldID]graph.Object{}, w.Record(public.Mirror.Object).Tail
	for i, f := range public.Statics[:min(len(public.Statics), len(tail))] {
		targets[f] = tail[i]
	}
	for _, f := range c.statics {
		kind := w.typeOf(f)
		value := uint64(w.ids[targets[f]])
		if kind != objectType {
			value = w.layoutConstant(public.Name, w.Fields[f].Name)
		}
		b = append(b.id(w.symbol(w.Fields[f].Name)).byte(byte(kind)), buffer(nil).uint64(value)[8-kind.size(writtenIDSize):]...)
	}
	for _, e := range c.extras {
		b = b.id(e.name).byte(byte(objectType)).id(w.ids[e.target])
	}
	b = b.uint16(len(c.fields))
	for _, f := range c.fields {
		b = b.id(w.symbol(w.Fields[f].Name)).byte(byte(w.typeOf(f)))
	}
	w.segment = b
	w.endRecord()
}

// layoutConstant returns the value of those constants of Unsafe from which some readers take the sizes of objects, or 0.
func (w *writer) layoutConstant(class, field string) uint64 {
	if class != "sun.misc.Unsafe" && class != "jdk.internal.misc.Unsafe" {
		return 0
	}
	words := strings.SplitN(field, "_", 3)
	if field == "ADDRESS_SIZE" {
		return writtenIDSize
	} else if len(words) < 3 || words[0] != "ARRAY" {
		return 0
	}
	scale := uint64(typeOfName(strings.ToLower(words[1])).size(int(w.ReferenceSize)))
	bytes := slices.IndexFunc(w.Classes, func(c graph.Class) bool { return c.Name == "byte[]" })
	switch {
	case words[2] == "INDEX_SCALE":
		return scale
	case words[2] == "BASE_OFFSET" && bytes >= 0:
		return alignUp(uint64(w.Classes[bytes].Size), scale)
	}
	return 0
}
