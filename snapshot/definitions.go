package snapshot

import "maps"

// LostName stands for a class or stack frame whose definition was in a damaged record.
const LostName = "(name lost)"

// maxLostIDs bounds the room that one History keeps for definitions that it never saw.
const maxLostIDs = 1 << 22

// run is the records that share one header and one set of definitions.
type run struct {
	segment *segment
	header  *Header
	unread  [linkDefinitions + 1][]section
	tables
}

// tables are a run's definitions by ID, with zero values for those that are lost.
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
func (r *run) definitions(parts Parts) tables {
	h := r.segment.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if parts&(Classes|References|Holdings) != 0 {
		readDefinitions(r, classDefinitions, &r.classes, 2, h.names.readClasses)
	}
	if parts&(References|Holdings) != 0 {
		readDefinitions(r, fieldDefinitions, &r.fields, 4, h.names.readFields)
		readDefinitions(r, linkDefinitions, &r.links, 4, readLinks)
	}
	if parts&(Sites|Threads) != 0 {
		readDefinitions(r, stringDefinitions, &r.strings, 1, readStrings)
	}
	r.lost = h.names.lost
	return r.tables
}

func readDefinitions[T any](r *run, typ sectionType, table *[]T, minSize int, read func(*input, []T)) {
	names := &r.segment.history.names
	for _, s := range r.unread[typ] {
		err := r.segment.decode(s, func(in *input) {
			first, n := in.uint(), in.count(minSize)
			if len(*table) == 0 {
				*table = make([]T, 1, 1+n)
			}
			gap := first - uint64(len(*table))
			if gap > maxLostIDs-names.lostIDs {
				in.fail()
				return
			}
			names.lostIDs += gap
			grown := append(*table, make([]T, int(gap)+n)...)
			if read(in, grown[first:]); !in.failed {
				*table = grown
			}
		})
		if err != nil {
			r.segment.reportSection(s, err)
		}
	}
	r.unread[typ] = nil
}

// names interns what the runs of a History have in common.
type names struct {
	headers map[Header]*Header
	classes map[classKey]*Class
	fields  map[string]*Field // by their encoded definition
	indexes map[string]int    // by stable name
	stable  []string
	lost    *Class
	lostIDs uint64
}

func newNames() names {
	return names{
		headers: map[Header]*Header{}, fields: map[string]*Field{},
		stable: []string{LostName}, lost: &Class{Name: LostName, Stable: LostName},
	}
}

func (n *names) header(h Header) *Header {
	if n.headers[h] == nil {
		n.headers[h] = &h
	}
	return n.headers[h]
}

func (n *names) readFields(in *input, fields []*Field) {
	for i := range fields {
		start := in.at
		owner := in.bytes()
		ownerEnd := in.at - start
		name := in.bytes()
		nameEnd := in.at - start
		kind, jdk := FieldKind(in.uint()), in.bool()
		if in.failed {
			return
		}
		encoded := in.data[start:in.at]
		if fields[i] = n.fields[string(encoded)]; fields[i] == nil {
			key := string(encoded) // the names are parts of it, and take no memory of their own
			fields[i] = &Field{Owner: key[ownerEnd-len(owner) : ownerEnd], Name: key[nameEnd-len(name) : nameEnd], Kind: kind, JDK: jdk}
			n.fields[key] = fields[i]
		}
	}
}

func readLinks(in *input, links []link) {
	var l link
	for i := range links {
		l = link{l.from + uint32(in.int()), l.field + uint32(in.int()), uint32(in.uint()), uint32(in.uint())}
		links[i] = l
	}
}

func readStrings(in *input, texts []string) {
	for i := range texts {
		texts[i] = in.string()
	}
}

// prune forgets the classes and fields that no segment defines any more, so that following a JVM
// which keeps unloading classes takes no more memory than its files justify.
func (n *names) prune(segments []*segment) {
	classes, fields := map[*Class]bool{}, map[*Field]bool{}
	for _, g := range segments {
		for _, r := range g.runs {
			for _, c := range r.classes {
				classes[c] = true
			}
			for _, f := range r.fields {
				fields[f] = true
			}
		}
	}
	maps.DeleteFunc(n.classes, func(_ classKey, c *Class) bool { return !classes[c] })
	maps.DeleteFunc(n.fields, func(_ string, f *Field) bool { return !fields[f] })
}
