package hprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

const (
	objectClass = "java.lang.Object"
	loaderClass = "java.lang.ClassLoader"
	chunkClass  = "jdk.internal.vm.StackChunk"
	threadClass = "java.lang.Thread"
	stringClass = "java.lang.String"
)

// class is what the reader needs of a class besides its graph.Class.
type class struct {
	*classDump
	declared    []graph.FieldID // its own instance fields, in the dump's order
	statics     []graph.FieldID // primitive ones too
	fieldSize   uint32          // of an instance's fields in the dump, inherited ones too
	slotOffsets []uint32        // where each of its Slots lies among them
	linked      bool
}

// classTable turns a dump's classes into a graph's.
type classTable struct {
	graph.Catalog
	idSize     int
	classes    []class // by graph.ClassID
	byID       idTable[graph.ClassID]
	boot       map[string]graph.ClassID // the bootstrap loader's classes, by name
	primitives [len(basicTypes)]graph.ClassID

	slotsLeft    int64 // how many more may be inherited
	hasInitLocks bool
}

func (d *dump) classTable() (*classTable, error) {
	t := &classTable{idSize: d.idSize, classes: []class{{classDump: &classDump{}, linked: true}}, boot: map[string]graph.ClassID{}}
	t.Classes, t.Fields = make([]graph.Class, 1), make([]graph.Field, 1)
	t.byID.grow()
	classNames, words := d.names.spell(javaname.Source), d.names.spell(javaname.DecodeModifiedUTF8)
	for _, p := range d.parts {
		t.slotsLeft += p.end - p.start
		for _, c := range p.classes {
			if known := t.byID.add(c.id); *known == 0 { // JDK 8 has some array classes twice
				*known = t.add(cmp.Or(classNames.of(d.names.classNames[c.id]), fmt.Sprintf("(class %#x)", c.id)), c, words.of)
			}
		}
	}
	t.slotsLeft = min(t.slotsLeft, 1<<28)
	t.require(graph.MirrorClass)
	for kind, basic := range basicTypes {
		if basic.name != "" {
			t.primitives[kind] = t.require(basic.name + "[]")
		}
	}
	for class := range t.classes {
		if err := t.link(graph.ClassID(class), 0); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func handle(object id) graph.Handle { return graph.Handle{Address: object.address()} }

func (t *classTable) add(name string, dumped *classDump, spell func(id) string) graph.ClassID {
	self, c := graph.ClassID(len(t.Classes)), class{classDump: dumped}
	public := graph.Class{Name: name, Mirror: handle(c.id), Loader: handle(c.loader)}
	declare := func(f field, static bool) graph.FieldID {
		t.Fields = append(t.Fields, graph.Field{Class: self, Name: spell(f.name), Type: basicTypes[f.kind].letter, Static: static})
		return graph.FieldID(len(t.Fields) - 1)
	}
	for _, f := range c.fields {
		c.declared = append(c.declared, declare(f, false))
	}
	// HotSpot lists a class's constants and its lock as static fields: "<resolved_references>" and
	// "<init_lock>", which in JDK 8 has no brackets. They go last, where a mirror's tail has what has no name.
	var named, unnamed []field
	for i, f := range dumped.statics {
		isLock := i == len(dumped.statics)-1 && strings.Trim(spell(f.name), "<>") == "init_lock"
		if isLock || strings.HasPrefix(spell(f.name), "<") {
			unnamed, t.hasInitLocks = append(unnamed, f), t.hasInitLocks || isLock
			continue
		}
		static := declare(f, true)
		if c.statics, named = append(c.statics, static), append(named, f); f.kind == objectType {
			public.Statics = append(public.Statics, static)
		}
	}
	dumped.statics = slices.DeleteFunc(append(named, unnamed...), func(f field) bool { return f.kind != objectType })
	if t.Classes, t.classes = append(t.Classes, public), append(t.classes, c); c.loader == 0 {
		t.boot[name] = self
	}
	return self
}

// require returns one of the bootstrap loader's classes, which a cut dump may lack.
func (t *classTable) require(name string) graph.ClassID {
	if class := t.boot[name]; class != 0 {
		return class
	}
	return t.add(name, &classDump{super: t.classes[t.boot[objectClass]].id}, nil)
}

// of returns an object's class, or 0 if the dump lacks it.
func (t *classTable) of(tag byte, class id) graph.ClassID {
	if tag == tagPrimitiveArray {
		return t.primitives[class]
	}
	found := t.byID.find(class).value
	if tag == tagObjectArray && !t.isObjectArray(found) {
		return 0
	}
	return found
}

func (t *classTable) isObjectArray(class graph.ClassID) bool {
	return t.Classes[class].HasTail && strings.HasSuffix(t.Classes[class].Name, "[]")
}

// link gives a class what it inherits.
func (t *classTable) link(self graph.ClassID, depth int) error {
	const maxDepth = 1024
	c, public := &t.classes[self], &t.Classes[self]
	if c.linked {
		return nil
	}
	if depth > maxDepth {
		return damaged("class %s has over %d superclasses", public.Name, maxDepth)
	}
	public.Super = t.byID.find(c.super).value
	if err := t.link(public.Super, depth+1); err != nil {
		return err
	}
	if c.linked = true; strings.HasSuffix(public.Name, "[]") {
		public.HasTail = !slices.Contains(t.primitives[:], self)
		return nil
	}
	for i, f := range c.fields {
		if f.kind == objectType {
			public.Slots, c.slotOffsets = append(public.Slots, c.declared[i]), append(c.slotOffsets, c.fieldSize)
		}
		c.fieldSize += uint32(f.kind.size(t.idSize))
	}
	super := &t.classes[public.Super]
	if t.slotsLeft -= int64(len(super.slotOffsets)); t.slotsLeft < 0 || c.fieldSize+super.fieldSize > maxRecord {
		return damaged("its classes inherit more fields than it has bytes")
	}
	public.Slots = append(public.Slots, t.Classes[public.Super].Slots...)
	for _, offset := range super.slotOffsets {
		c.slotOffsets = append(c.slotOffsets, c.fieldSize+offset)
	}
	c.fieldSize += super.fieldSize
	public.HasTail = t.Classes[public.Super].HasTail || self == t.boot[loaderClass] || self == t.boot[graph.MirrorClass]
	return nil
}

// declares reports whether a class itself has an instance field of the name.
func (t *classTable) declares(class graph.ClassID, name string) bool {
	return slices.ContainsFunc(t.classes[class].declared, func(f graph.FieldID) bool { return t.Fields[f].Name == name })
}

// number returns the value of a field that an instance's own class declares, or 0.
func (t *classTable) number(class graph.ClassID, name string, fields []byte) uint64 {
	c := &t.classes[class]
	for i, f := range c.fields {
		size := min(f.kind.size(t.idSize), len(fields))
		if t.Fields[c.declared[i]].Name == name {
			return bigEndian(fields[:size])
		}
		fields = fields[size:]
	}
	return 0
}
