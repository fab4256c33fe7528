package census

import (
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// step is a reference field of a JDK class that has no subclasses, so its offset is looked up once.
type step struct {
	field  string
	offset oop.Offset // 0 where this JDK lacks the field
	known  bool
}

// The ways from a java.lang.Class to the bytes of its module's name and version.
var (
	toModule  = step{field: "module"}
	toName    = [...]step{{field: "name"}, {field: "value"}}
	toVersion = [...]step{{field: "descriptor"}, {field: "version"}, {field: "version"}, {field: "value"}}
)

//go:nosplit
func (s *step) from(o oop.Object) oop.Object {
	if o == 0 {
		return 0
	}
	if !s.known {
		s.offset, s.known = o.Klass().Field(s.field), true
	}
	return follow(o, uint16(s.offset))
}

var moduleIndirect = runtimefree.Indirect((*message).module)

// module writes the name and the version of a class's module. Both are empty for an unnamed one.
//
//go:nosplit
func (m *message) module(k oop.Klass) {
	module := toModule.from(k.Mirror())
	m.javaText(module, toName[:])
	m.javaText(module, toVersion[:])
}

//go:nosplit
func (m *message) javaText(o oop.Object, way []step) {
	for i := range way {
		o = way[i].from(o)
	}
	if o == 0 {
		m.word(0)
	} else {
		m.text(o.Bytes())
	}
}
