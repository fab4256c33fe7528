package census

import (
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/oop"
)

// pathField is a reference field of a JDK class that has no subclasses, so its offset is looked up once.
type pathField struct {
	field  string
	offset oop.Offset // 0 where this JDK lacks the field
	known  bool
}

// The paths from a java.lang.Class to the bytes of its module's name and version.
var (
	toModule  = pathField{field: "module"}
	toName    = [...]pathField{{field: "name"}, {field: "value"}}
	toVersion = [...]pathField{{field: "descriptor"}, {field: "version"}, {field: "version"}, {field: "value"}}
)

//go:nosplit
func (s *pathField) from(o oop.Object) oop.Object {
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
func (m *message) javaText(o oop.Object, path []pathField) {
	for i := range path {
		o = path[i].from(o)
	}
	if o == 0 {
		m.word(0)
	} else {
		m.text(o.Bytes())
	}
}
