package snapshot

import (
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// LostName stands for a class or stack frame whose definition was in a damaged record.
const LostName = "(name lost)"

// maxLostIDs bounds the room that one History keeps for definitions that it never saw.
const maxLostIDs = 1 << 22

// chunk is the records that share one header and one set of definitions.
type chunk struct {
	segment *segment
	header  *Header
	defined [wire.LinkDefinitions + 1][]wire.Section
	decoded [wire.LinkDefinitions + 1]int // how many of those the tables have
	tables
}

// link is the identity of a Reference or Holding, as the IDs of its field and classes.
type link struct{ from, field, to, container uint32 }

// tables are a chunk's definitions by ID, with zero values for those that are lost.
// They are only appended to, so a copy can be used without the lock.
type tables struct {
	classes []*Class
	fields  []*Field
	strings []string
	links   []link
	lost    *Class
}

var unknownField = &Field{Kind: UnknownField}

func (t *tables) class(id uint64) *Class {
	if id < uint64(len(t.classes)) && t.classes[id] != nil {
		return t.classes[id]
	}
	return t.lost
}

func (t *tables) field(id uint32) *Field {
	if int(id) < len(t.fields) && t.fields[id] != nil {
		return t.fields[id]
	}
	return unknownField
}

func (t *tables) string(id uint64) string {
	if id == 0 {
		return ""
	}
	if id < uint64(len(t.strings)) && t.strings[id] != "" {
		return t.strings[id]
	}
	return LostName
}

func (t *tables) link(id uint64) link {
	if id < uint64(len(t.links)) {
		return t.links[id]
	}
	return link{}
}

// definitions decodes, once, the definitions that parts refer to.
func (c *chunk) definitions(parts Parts) tables {
	h := c.segment.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if parts&(Classes|References|Holdings) != 0 {
		readDefinitions(c, wire.ClassDefinitions, &c.classes, 1, h.names.readClasses)
	}
	if parts&(References|Holdings) != 0 {
		readDefinitions(c, wire.FieldDefinitions, &c.fields, 4, h.names.readFields)
		readDefinitions(c, wire.LinkDefinitions, &c.links, 4, readLinks)
	}
	if parts&(Sites|Threads) != 0 {
		readDefinitions(c, wire.StringDefinitions, &c.strings, 1, readStrings)
	}
	c.lost = h.names.lost
	return c.tables
}

func readDefinitions[T any](c *chunk, typ wire.SectionType, table *[]T, minSize int, read func(*wire.Input, []T)) {
	names := &c.segment.history.names
	for ; c.decoded[typ] < len(c.defined[typ]); c.decoded[typ]++ {
		s := &c.defined[typ][c.decoded[typ]]
		s.Retain(c.segment.data)
		err := s.Decode(c.segment.data, func(in *wire.Input) {
			first, n := in.Uint(), in.Count(minSize)
			if len(*table) == 0 {
				*table = make([]T, 1, 1+n)
			}
			gap := first - uint64(len(*table))
			if gap > maxLostIDs-names.lostIDs {
				in.Fail()
				return
			}
			names.lostIDs += gap
			grown := append(*table, make([]T, int(gap)+n)...)
			if read(in, grown[first:]); !in.Failed {
				*table = grown
			}
		})
		if err != nil {
			c.segment.reportSection(*s, err)
		}
	}
}

// names interns what the chunks of a History have in common.
type names struct {
	classes map[classKey]*Class
	fields  fieldSet
	indexes map[string]int // by stable name
	stable  []string
	lost    *Class
	lostIDs uint64
	spare   []Class
}

func newNames() names {
	return names{stable: []string{LostName}, lost: &Class{Name: LostName, Stable: LostName}}
}

func (n *names) readFields(in *wire.Input, fields []*Field) {
	read := make([]Field, len(fields))
	for i := range read {
		read[i].Kind, read[i].JDK = FieldKind(in.Uint()), in.Bool()
	}
	owner := ""
	in.Names(len(read), func(i int, name []byte) {
		if string(name) != owner {
			owner = string(name)
		}
		read[i].Owner = owner
	})
	if n.fields.place == nil {
		n.fields.place = make(map[Field]int32, len(read))
	}
	in.Names(len(read), func(i int, name []byte) { fields[i] = n.fields.intern(read[i], name) })
}

type fieldSet struct {
	all   []*Field
	place map[Field]int32
	next  int32 // the files of a set define nearly the same fields in the same order, which spares most look-ups
}

func (s *fieldSet) intern(f Field, name []byte) *Field {
	if int(s.next) < len(s.all) && s.all[s.next].Name == string(name) {
		if f.Name = s.all[s.next].Name; f == *s.all[s.next] {
			s.next++
			return s.all[s.next-1]
		}
	}
	f.Name = string(name)
	place, known := s.place[f]
	if !known {
		place = int32(len(s.all))
		s.all, s.place[f] = append(s.all, new(f)), place
	}
	s.next = place + 1
	return s.all[place]
}

func readLinks(in *wire.Input, links []link) {
	var from, field uint32
	for i := range links {
		from, field = from+uint32(in.Int()), field+uint32(in.Int())
		links[i].from, links[i].field = from, field
	}
	for i := range links {
		links[i].to, links[i].container = uint32(in.Uint()), uint32(in.Uint())
	}
}

func readStrings(in *wire.Input, texts []string) {
	in.Names(len(texts), func(i int, text []byte) { texts[i] = string(text) })
}

// ForgetNames frees the decoded names, which are most of a History's memory and only grow while it
// follows a JVM. They are decoded again when needed, without reading the files. Classes loaded
// before and after it do not share pointers, IDs or indexes.
func (h *History) ForgetNames() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.source != nil { // it keeps the classes that it was given
		return
	}
	h.names = newNames()
	for _, g := range h.segments {
		for _, c := range g.chunks {
			c.tables = tables{}
			clear(c.decoded[:])
		}
	}
}
