package hook

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// Witness is a Java object whose class and size the JVM has confirmed through JVMTI.
type Witness struct {
	Handle uintptr // a JNI global reference
	Class  string  // as the JVM spells it
	Size   uint64
	// Field names a reference field of an instance, if not empty.
	Field string
	// Element is the class of element 0 of an object array, if not empty.
	Element string
	// Refresh, if not nil, has the JVM load the handle and the element, as a JNI call does. It then
	// is out of any pause, and the references are up to date.
	Refresh func()
}

// prove checks the layout against the witnesses. One is unreadable for much of a compacting pause,
// so only a failure that repeats between pauses counts.
func prove(layout oop.Layout, witnesses []Witness) (err error) {
	const attempts = 20
	if len(witnesses) == 0 {
		return errors.New("there is no object to check the layout against")
	}
	layout.Colors.Barrier = 0 // only a JVM thread may call it
	oop.Use(layout)
	for _, w := range witnesses {
		for range attempts {
			if err = w.check(); err == nil {
				break
			}
			if w.Refresh != nil {
				w.Refresh()
			}
		}
		if err != nil {
			return fmt.Errorf("objects are not laid out as expected: a %s %w", w.Class, err)
		}
	}
	return nil
}

func (w Witness) check() (err error) {
	const handleTag = 3
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("cannot be read")
		}
	}()
	o := oop.Root(mem.Address(w.Handle) &^ handleTag)
	klass := o.Klass()
	switch {
	case klass.Name() != w.Class:
		return errors.New("reads as another class")
	case o.Size() != w.Size:
		return fmt.Errorf("of %d bytes reads as %d", w.Size, o.Size())
	case w.Element != "" && o.Reference(o.Elements(klass.Shape()).At(0)).Klass().Name() != w.Element:
		return errors.New("reads as holding another class")
	case w.Field != "" && !klass.Spans().Contains(klass.Field(w.Field)):
		return fmt.Errorf("has no reference field %s", w.Field)
	}
	return nil
}
