package census

import (
	"math"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

const maxWatched, maxLinks = 8, 4

// traits is what a class's name and fields say about reading its references. Offsets are 0 for none.
type traits struct {
	spans         oop.Spans
	role          role
	hasReferences bool
	isJDK         bool
	isInternal    bool // it is one of the JDK's containers or their parts
	isSegment     bool // it is one of the tables that a container is made of
	sizeKind      sizeKind
	strength      snapshot.FieldKind // of its referent
	watchCount    uint8
	watchLimit    uint32 // how many instances each thread watches

	referent, size uint16
	parts, payload [2]uint16
	links          [maxLinks]uint16
	watched        [maxWatched]uint16 // the fields that may refer to a growing container
}

// sizeKind is what a container's size field holds.
type sizeKind uint8

const (
	sizeIsInt sizeKind = iota
	sizeIsCounter
	sizeIsPairs // an int, of entries that take two slots of an array each
	sizeIsSum   // an array of segments, each with a size of its own
)

//go:nosplit
func sizeKindOf(signature string) sizeKind {
	switch {
	case mem.HasPrefix(signature, "[L"):
		return sizeIsSum
	case mem.HasPrefix(signature, "L"):
		return sizeIsCounter
	}
	return sizeIsInt
}

var referenceClasses = [...]struct {
	name     string
	strength snapshot.FieldKind
}{
	{"java/lang/ref/SoftReference", snapshot.SoftReferent},
	{"java/lang/ref/WeakReference", snapshot.WeakReferent},
	{"java/lang/ref/PhantomReference", snapshot.PhantomReferent},
	{"java/lang/ref/FinalReference", snapshot.PhantomReferent},
}

// withTraits returns the class with its traits filled in.
//
//go:nosplit
func (c *class) withTraits() *class {
	if c.learned.Load() == 0 {
		learnIndirect(c)
	}
	return c
}

var learnIndirect = runtimefree.Indirect(learn)

// learn fills in a class's traits. It needs no lock: threads that race here write the same values.
//
//go:nosplit
func learn(c *class) {
	var t traits
	switch {
	case c.shape.IsObjectArray():
		t.role, t.hasReferences = array, true
	case !c.shape.IsArray():
		for k := c.klass; k != 0; k = k.Super() {
			t.learnFrom(k)
		}
		t.spans = c.klass.Spans()
		t.hasReferences = t.spans.Count > 0 || t.referent != 0
		t.isJDK = javaname.IsJDK(c.klass.Name())
		if t.isInternal = t.isJDK && t.role > mirror; t.hasReferences && !t.isInternal && t.role != mirror {
			t.learnFields(c.klass)
		}
	}
	c.traits = t
	c.learned.Store(1)
}

// learnFrom looks up the class, or one of its superclasses, in the tables.
//
//go:nosplit
func (t *traits) learnFrom(k oop.Klass) {
	name := k.Name()
	if !hasAnyPrefix(name, containerPackages[:]) || k.Super() == 0 {
		return
	}
	for i := range referenceClasses {
		if mem.Equal(name, referenceClasses[i].name) {
			t.strength, t.referent = referenceClasses[i].strength, uint16(k.Field("referent"))
		}
	}
	for i := range containers {
		if t.role == plain && mem.Equal(name, containers[i].class) {
			t.learnContainer(k, &containers[i])
		}
	}
}

// learnContainer trusts a field only if its type is what the search will take it for.
//
//go:nosplit
func (t *traits) learnContainer(k oop.Klass, row *container) {
	fields := k.Fields()
	for fields.Next() {
		if fields.Static {
			continue
		}
		name, offset, isReference := fields.Name(), uint16(fields.Offset), fields.IsReference()
		if t.size == 0 && mem.Equal(name, row.size) {
			t.size, t.sizeKind = offset, sizeKindOf(fields.Signature())
		}
		for i := range row.parts {
			switch {
			case !isReference:
			case t.parts[i] == 0 && mem.Equal(name, row.parts[i]):
				t.parts[i] = offset
			case t.links[i] == 0 && mem.Equal(name, row.links[i]):
				t.links[i] = offset
			case t.payload[i] == 0 && row.payload[i] != "" && mem.HasPrefix(name, row.payload[i]): // JDK 8 has "value" for a later "val"
				t.payload[i] = offset
			}
		}
	}
	if t.parts[0] != 0 || row.role < wrapper {
		t.role, t.isSegment = row.role, row.isSegment
	}
	if row.isPaired && t.size != 0 {
		t.sizeKind = sizeIsPairs
	}
}

// learnFields finds the fields that link instances into a chain, and those that may hold a collection.
//
//go:nosplit
func (t *traits) learnFields(k oop.Klass) {
	var linkOwner oop.Klass
	links, fields := uint(0), k.Fields()
	for fields.Next() {
		if fields.Static || fields.Offset > math.MaxUint16 || !t.spans.Contains(fields.Offset) {
			continue
		}
		signature, owner := fields.Signature(), fields.Owner.Name()
		switch {
		case namesClass(signature, owner):
			// Only the links that one class declares are taken, so that each node they lead to has them all.
			if (t.role == plain || linkOwner == fields.Owner) && links < maxLinks && !mem.Equal(owner, "java/lang/ref/Reference") {
				t.role, linkOwner, t.links[links] = chain, fields.Owner, uint16(fields.Offset)
				links++
			}
		case !t.isJDK && t.watchCount < maxWatched && hasAnyPrefix(signature, collectionTypes[:]):
			t.watched[t.watchCount] = uint16(fields.Offset)
			t.watchCount++
			if t.watchLimit = max(t.watchLimit, watchedArrayOwners); !mem.HasPrefix(signature, "[") {
				t.watchLimit = watchedInstances
			}
		}
	}
}

// namesClass reports whether a descriptor is "L" + class + ";".
//
//go:nosplit
func namesClass(descriptor, class string) bool {
	return len(descriptor) == len(class)+2 && len(descriptor) > 1 && descriptor[0] == 'L' && mem.HasPrefix(descriptor[1:], class)
}

//go:nosplit
func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if mem.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

//go:nosplit
func (t *traits) watches(offset oop.Offset) bool {
	for i := range t.watchCount {
		if oop.Offset(t.watched[i%maxWatched]) == offset {
			return true
		}
	}
	return false
}

// isReference reports whether follow may be given this offset.
//
//go:nosplit
func (t *traits) isReference(offset uint16) bool {
	return offset == 0 || t.spans.Contains(oop.Offset(offset))
}

// isContainer reports whether an instance is a container. A chain's node is one only if it links to another.
//
//go:nosplit
func (t *traits) isContainer(o oop.Object) bool {
	if t.role != chain {
		return t.role >= wrapper
	}
	for i := range t.links {
		if next := follow(o, t.links[i]); next != 0 && next != o {
			return true
		}
	}
	return false
}

// follow loads a field that the class may not have.
//
//go:nosplit
func follow(o oop.Object, offset uint16) oop.Object {
	if offset == 0 {
		return 0
	}
	return o.Reference(oop.Offset(offset))
}
