package snapshot

import "slices"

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
		readDefinitions(r, classDefinitions, &r.classes, 5, func(in *input, _ *Class) *Class { return h.names.class(in) })
	}
	if parts&(References|Holdings) != 0 {
		readDefinitions(r, fieldDefinitions, &r.fields, 4, func(in *input, _ *Field) *Field { return h.names.field(in) })
		readDefinitions(r, linkDefinitions, &r.links, 4, func(in *input, previous link) link {
			return link{previous.from + uint32(in.int()), previous.field + uint32(in.int()), uint32(in.uint()), uint32(in.uint())}
		})
	}
	if parts&(Sites|Threads) != 0 {
		readDefinitions(r, stringDefinitions, &r.strings, 1, func(in *input, _ string) string { return in.string() })
	}
	r.lost = h.names.lost
	return r.tables
}

func readDefinitions[T any](r *run, typ sectionType, table *[]T, minSize int, read func(in *input, previous T) T) {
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
			if typ == classDefinitions {
				names.expect(n)
			}
			grown := slices.Grow(append(*table, make([]T, gap)...), n)
			var value T
			for range n {
				value = read(in, value)
				grown = append(grown, value)
			}
			if !in.failed {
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
	classes map[string]*Class // by their encoded definition
	fields  map[string]*Field
	indexes map[string]int // by stable name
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

// expect sizes the maps for the first classes.
func (n *names) expect(classes int) {
	if n.classes == nil {
		n.classes, n.indexes = make(map[string]*Class, classes), make(map[string]int, classes)
	}
}

func (n *names) header(h Header) *Header {
	if n.headers[h] == nil {
		n.headers[h] = &h
	}
	return n.headers[h]
}

// definition passes over some strings and two numbers, and returns their encoding.
func (in *input) definition(strings int) []byte {
	start := in.at
	for range strings {
		in.bytes()
	}
	in.uint()
	in.uint()
	return in.data[start:in.at]
}

// substring reads a string without copying it, where text is a copy of the whole input.
func (in *input) substring(text string) string {
	n := len(in.bytes())
	return text[in.at-n : in.at]
}

func (n *names) class(in *input) *Class {
	encoded := in.definition(3)
	if c := n.classes[string(encoded)]; c != nil || in.failed {
		return c
	}
	key, def := string(encoded), input{data: encoded}
	c := &Class{Name: def.substring(key), Loader: def.substring(key), Module: def.substring(key), LoaderID: def.uint(), JDK: def.bool()}
	c.Stable = StableName(c.Name)
	if c.Index = n.indexes[c.Stable]; c.Index == 0 {
		c.Index = len(n.stable)
		n.indexes[c.Stable] = c.Index
		n.stable = append(n.stable, c.Stable)
	}
	n.classes[key] = c
	return c
}

func (n *names) field(in *input) *Field {
	encoded := in.definition(2)
	if f := n.fields[string(encoded)]; f != nil || in.failed {
		return f
	}
	key, def := string(encoded), input{data: encoded}
	f := &Field{Owner: def.substring(key), Name: def.substring(key), Kind: FieldKind(def.uint()), JDK: def.bool()}
	n.fields[key] = f
	return f
}

// prune forgets the classes that no segment defines any more, so that following a JVM which
// keeps unloading classes takes no more memory than its files justify.
func (n *names) prune(segments []*segment) {
	defined := map[*Class]bool{}
	for _, g := range segments {
		for _, r := range g.runs {
			for _, c := range r.classes {
				defined[c] = true
			}
		}
	}
	for key, c := range n.classes {
		if !defined[c] {
			delete(n.classes, key)
		}
	}
}
