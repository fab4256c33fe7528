package graph

import (
	"errors"
	"fmt"
	"math/bits"
	"time"
)

// Header says where a graph came from.
type Header struct {
	Time      time.Time
	PID       int       `json:",omitzero"`
	Started   time.Time `json:",omitzero"` // with PID and Host, it identifies the process, as in a snapshot file
	Host      string    `json:",omitzero"`
	Main      string    `json:",omitzero"`
	Version   string    `json:",omitzero"` // the JDK's
	Collector string    `json:",omitzero"`
	MaxHeap   uint64    `json:",omitzero"`

	Trigger Trigger
	Pause   time.Duration `json:",omitzero"`
	Forked  bool          `json:",omitzero"`
	// Incomplete says what is missing, if the source was cut short.
	Incomplete string `json:",omitzero"`
}

// Trigger says why a graph was taken.
type Trigger string

// The triggers.
const (
	Requested   Trigger = "request"
	OutOfMemory Trigger = "oom"
	HeapAlert   Trigger = "alert"
	Growth      Trigger = "growth"
	HeapDump    Trigger = "dump" // it was converted from one, and may have unreachable objects
)

// Catalog is all of a graph but its objects. Classes[0] and Fields[0] are blank, so that 0 can mean none.
type Catalog struct {
	Alignment     uint32 // of objects, in bytes
	ReferenceSize uint32
	Classes       []Class  `json:",omitzero"`
	Fields        []Field  `json:",omitzero"`
	Threads       []Thread `json:",omitzero"`
	Roots         []Root   `json:",omitzero"`
}

// ClassID is an index of Catalog.Classes.
type ClassID uint32

// FieldID is an index of Catalog.Fields.
type FieldID uint32

// Address is where an object was, in any unit: the smaller the gaps, the smaller the file. 0 is null.
type Address uint64

// Handle refers to an object from the catalog. A graph's source sets the Address, and a Builder finds the Object.
type Handle struct {
	Address Address
	Object  Object `json:"-"`
}

// MirrorClass is the class of the objects that stand for classes, and hold their static fields.
const MirrorClass = "java.lang.Class"

// Class is one class of one loader.
type Class struct {
	Name   string  // as in Java source ("byte[]", "a.B$C"); a hidden class keeps its raw suffix
	Module string  `json:",omitzero"` // as jcmd prints it
	Super  ClassID `json:",omitzero"`
	Mirror Handle  `json:",omitzero"`
	Loader Handle  `json:",omitzero"` // null for the bootstrap loader

	// An object takes Size bytes. If ElementSize is not 0, each object also has a length, and takes that
	// many elements more, aligned. Arrays do; so do mirrors and stack chunks, with a Size of 0 and elements of 8.
	Size        uint32 `json:",omitzero"`
	ElementSize uint32 `json:",omitzero"`

	Slots   []FieldID `json:",omitzero"` // the reference fields of an instance, inherited ones too, in any order
	Statics []FieldID `json:",omitzero"` // the static reference fields
	// HasTail is set if each object has a list of further references. An array's are its non-null elements,
	// and a stack chunk's its frames' locals. A mirror's are the Statics of the class that it stands for, nulls
	// included, and then whatever else that class keeps alive. A class loader's are its classes and their constants.
	HasTail bool `json:",omitzero"`

	// A Builder sets these.
	Strength Strength `json:"-"` // of the slot Referent
	Referent int      `json:"-"` // the index in Slots of Reference.referent, or -1
	JDK      bool     `json:"-"` // defined by the bootstrap or platform loader
}

// Strength is how a reference holds its target, in the order in which HotSpot lets go.
type Strength uint8

// The strengths.
const (
	Strong Strength = iota
	Soft
	Final
	Weak
	Phantom
)

var strengths = map[string]Strength{
	"java.lang.ref.SoftReference":    Soft,
	"java.lang.ref.FinalReference":   Final,
	"java.lang.ref.WeakReference":    Weak,
	"java.lang.ref.PhantomReference": Phantom,
}

var platformLoaders = []string{"sun.misc.Launcher$ExtClassLoader", "jdk.internal.loader.ClassLoaders$PlatformClassLoader"}

// Field is a field as its class declares it. Those of primitive types are listed too, without their values.
type Field struct {
	Class  ClassID
	Name   string
	Type   byte // the first letter of its descriptor, but 'L' for arrays too
	Static bool `json:",omitzero"`
}

// Thread is a thread that was alive.
type Thread struct {
	Handle
	Name   string
	Frames []Frame `json:",omitzero"` // innermost first
}

// Frame is a method's activation.
type Frame struct {
	Class  string // as in Java source
	Method string
	File   string `json:",omitzero"`
	Line   int    `json:",omitzero"` // 0 if unknown
}

// RootKind says what keeps a root alive.
type RootKind string

// The kinds of root.
const (
	ClassRoot  RootKind = "class"  // a mirror or loader that is never unloaded; static fields hang from these
	ThreadRoot RootKind = "thread" // the Thread object of Root.Thread
	LocalRoot  RootKind = "local"  // a local, operand, monitor or JNI local of Root.Thread
	JNIRoot    RootKind = "jni"    // a JNI global reference
	VMRoot     RootKind = "vm"     // the JVM's own; Root.Detail may say which
)

// Root is a reference from outside the heap.
type Root struct {
	Handle
	Kind   RootKind
	Thread int    `json:",omitzero"` // 1 + an index of Catalog.Threads; 0 for none
	Frame  int    `json:",omitzero"` // 1 + an index of that thread's Frames; 0 for none
	Detail string `json:",omitzero"`
}

// FieldName returns "a.B.field".
func (c *Catalog) FieldName(f FieldID) string {
	return c.Classes[c.Fields[f].Class].Name + "." + c.Fields[f].Name
}

// Slot returns the index in a class's Slots of the field that the named class declares, or -1.
func (c *Catalog) Slot(class ClassID, declarer, name string) int {
	for i, f := range c.Classes[class].Slots {
		if c.Fields[f].Name == name && c.Classes[c.Fields[f].Class].Name == declarer {
			return i
		}
	}
	return -1
}

// Extends reports whether a class is the named one, or a subclass of it.
func (c *Catalog) Extends(class ClassID, name string) bool {
	for ; class != 0; class = c.Classes[class].Super {
		if c.Classes[class].Name == name {
			return true
		}
	}
	return false
}

// maxDepth is the most superclasses that a class may have, which also rules out a cycle.
const maxDepth = 4096

// check makes sure that every index is in range.
func (c *Catalog) check() error {
	if len(c.Classes) == 0 || len(c.Fields) == 0 || bits.OnesCount32(c.Alignment) != 1 {
		return errors.New("it has no classes or no object alignment")
	}
	c.Classes[0], c.Fields[0] = Class{Name: "(unknown)"}, Field{}
	for id := range c.Classes {
		if !c.isValid(ClassID(id)) {
			return fmt.Errorf("class %q has an unknown superclass or field", c.Classes[id].Name)
		}
	}
	for _, f := range c.Fields {
		if int(f.Class) >= len(c.Classes) {
			return fmt.Errorf("field %q has an unknown class", f.Name)
		}
	}
	for _, r := range c.Roots {
		if uint(r.Thread) > uint(len(c.Threads)) || r.Frame != 0 && (r.Thread == 0 || uint(r.Frame) > uint(len(c.Threads[r.Thread-1].Frames))) {
			return errors.New("a root has an unknown thread or frame")
		}
	}
	return nil
}

func (c *Catalog) isValid(class ClassID) bool {
	for _, fields := range [][]FieldID{c.Classes[class].Slots, c.Classes[class].Statics} {
		for _, f := range fields {
			if int(f) >= len(c.Fields) {
				return false
			}
		}
	}
	for depth := 0; class != 0; depth++ {
		if class = c.Classes[class].Super; int(class) >= len(c.Classes) || depth == maxDepth {
			return false
		}
	}
	return true
}

// handles calls visit for each of the catalog's references to objects.
func (c *Catalog) handles(visit func(*Handle)) {
	for i := range c.Classes {
		visit(&c.Classes[i].Mirror)
		visit(&c.Classes[i].Loader)
	}
	for i := range c.Threads {
		visit(&c.Threads[i].Handle)
	}
	for i := range c.Roots {
		visit(&c.Roots[i].Handle)
	}
}
