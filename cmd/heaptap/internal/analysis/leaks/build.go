package leaks

import (
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// censusOf indexes snapshots of one process, with a column for each.
func censusOf(snapshots ...*snapshot.Snapshot) *census {
	b := builder{census: &census{}, columns: len(snapshots)}
	for _, s := range snapshots {
		b.add(s)
	}
	return b.census
}

// builder fills a census's series, a column for each snapshot.
type builder struct {
	*census
	columns, column int
	byID            []knownClass
	edges           []*edge
	constants       map[float64]series
	loaders         map[string]*class // of this column: see commonLoaders
	start           edge              // its next is the edge of the first row
	previous        *edge             // that of the row before
}

type knownClass struct {
	of *snapshot.Class
	*class
}

type rowKey struct {
	from  *snapshot.Class
	field *snapshot.Field
}

// tally sums the rows of one column. Most classes and edges never change, and until they do their
// series are shared.
type tally struct {
	count, bytes uint64
	ownsSeries   bool
}

func (t *tally) add(count, bytes uint64) { t.count, t.bytes = t.count+count, t.bytes+bytes }

// add fills the next column.
func (b *builder) add(s *snapshot.Snapshot) {
	if b.column == 0 {
		b.byName, b.constants = make(map[string]*class, len(s.Classes)), map[float64]series{}
	}
	b.live = append(b.live, 0)
	for _, row := range s.Classes {
		b.class(row.Class).tally.add(row.Objects, row.Bytes)
		b.live[b.column] += float64(row.Bytes)
	}
	b.loaders, b.previous = b.commonLoaders(s), &b.start
	for _, row := range s.References {
		if e := b.link(rowKey{row.From, row.Field}, row.To, direct, row.Count, row.Bytes); row.Samples > 0 {
			e.sampled, e.slot.sampled = true, true
		}
	}
	b.addHoldings(s.Holdings)
	for _, c := range b.classes {
		b.store(&c.tally, &c.objects, &c.bytes)
	}
	for _, e := range b.edges {
		b.store(&e.tally, &e.count, &e.bytes)
	}
	b.column++
}

func (b *builder) store(t *tally, count, bytes *series) {
	n, size := float64(t.count), float64(t.bytes)
	t.count, t.bytes = 0, 0
	switch {
	case *count == nil && b.column == 0:
		*count, *bytes = b.constant(n), b.constant(size)
		return
	case *count == nil:
		*count, *bytes, t.ownsSeries = make(series, b.columns), make(series, b.columns), true
	case t.ownsSeries:
	case (*count)[0] == n && (*bytes)[0] == size:
		return
	default:
		*count, *bytes, t.ownsSeries = slices.Clone(*count), slices.Clone(*bytes), true
	}
	(*count)[b.column], (*bytes)[b.column] = n, size
}

func (b *builder) constant(value float64) series {
	y := b.constants[value]
	if y == nil {
		y = slices.Repeat(series{value}, b.columns)
		b.constants[value] = y
	}
	return y
}

// link adds one row to its edge, and to those that stand for the class loaders at its ends.
func (b *builder) link(row rowKey, to *snapshot.Class, kind edgeKind, count, bytes uint64) *edge {
	// Rows keep their order from one snapshot to the next, which saves the look-ups.
	e := b.previous.next
	if e == nil || e.row != row || e.rowTarget != to || e.kind != kind {
		field := *row.field
		field.Owner = javaname.Stable(field.Owner)
		e = b.edge(b.slot(b.class(row.from), field), b.class(to), kind)
		e.row, e.rowTarget, b.previous.next = row, to, e
	}
	b.previous = e
	e.tally.add(count, bytes)
	if len(b.loaders) == 0 {
		return e
	}
	if loader := b.loaders[to.Loader]; loader != nil && to.LoaderID != row.from.LoaderID {
		b.edge(e.slot, loader, pinned).tally.add(count, 0)
	}
	if loader := b.loaders[row.from.Loader]; loader != nil && row.field.Kind == snapshot.StaticField {
		b.edge(b.slot(loader, staticsOfLoader), e.to, direct).tally.add(count, bytes)
	}
	return e
}

func (b *builder) addHoldings(rows []snapshot.Holding) {
	type containerKey struct {
		rowKey
		container *snapshot.Class
	}
	counted, most := map[containerKey]bool{}, map[*slot]uint64{}
	for _, row := range rows {
		b.hasHoldings = true
		key := containerKey{rowKey{row.From, row.Field}, row.Container}
		e := b.link(key.rowKey, row.Content, contained, row.Count, row.Bytes)
		s := e.slot
		if !row.Truncated {
			s.searched |= 1 << b.column
		}
		if counted[key] {
			continue
		}
		counted[key] = true
		if s.entries == nil {
			s.entries = make(series, b.columns)
		}
		s.entries[b.column] += float64(row.Entries)
		if row.Entries >= most[s] {
			most[s], s.container = row.Entries, b.class(row.Container)
		}
	}
}

// commonLoaders returns, by name, the classes of loader that have several instances at work.
func (b *builder) commonLoaders(s *snapshot.Snapshot) map[string]*class {
	first, common, latest := map[string]uint64{}, map[string]*class{}, &snapshot.Class{}
	see := func(c *snapshot.Class) {
		if c.JDK || c.Loader == "" || c.LoaderID == latest.LoaderID && c.Loader == latest.Loader {
			return
		}
		latest = c
		if id, seen := first[c.Loader]; !seen {
			first[c.Loader] = c.LoaderID
		} else if loader := b.byName[c.Loader]; id != c.LoaderID && loader != nil {
			loader.isLoader, common[c.Loader] = true, loader
		}
	}
	for _, row := range s.Classes {
		see(row.Class)
	}
	for _, row := range s.References {
		if row.Field.Kind == snapshot.StaticField {
			see(row.From)
		}
	}
	return common
}

func (b *builder) class(of *snapshot.Class) *class {
	if missing := of.ID + 1 - len(b.byID); missing > 0 {
		b.byID = append(b.byID, make([]knownClass, missing)...)
	}
	if known := b.byID[of.ID]; known.of == of { // a class that comes from no History has no ID
		return known.class
	}
	name := javaname.Stable(of.Name)
	key := name
	if strings.Contains(name, "$$Lambda") {
		key = of.Name
	}
	c := b.byName[key]
	if c == nil {
		c = &class{name: name, key: key, role: roleOf(name, of.JDK), isThread: name == "java.lang.Thread", isLoader: strings.HasSuffix(name, "ClassLoader")}
		b.byName[name], b.byName[of.Name], b.classes = c, c, append(b.classes, c)
	}
	b.byID[of.ID] = knownClass{of, c}
	return c
}

func (b *builder) slot(from *class, field snapshot.Field) *slot {
	for _, s := range slices.Backward(from.slots) {
		if s.field == field {
			return s
		}
	}
	s := &slot{from: from, field: field}
	b.slots, from.slots = append(b.slots, s), append(from.slots, s)
	if !s.isStatic() {
		s.isPlumbing = from.role == plumbing || field.JDK && isJDKCollection(field.Owner)
		// The file has no class hierarchy, but inherited fields give it away.
		from.isThread = from.isThread || field.Owner == "java.lang.Thread"
		from.isLoader = from.isLoader || field.Owner == "java.lang.ClassLoader"
		from.extendsLinkedMap = from.extendsLinkedMap || field.Owner == "java.util.LinkedHashMap" && from.name != field.Owner
	}
	return s
}

func (b *builder) edge(from *slot, to *class, kind edgeKind) *edge {
	e := from.edgeTo(to, kind)
	if e == nil {
		e = &edge{slot: from, to: to, kind: kind}
		b.edges, from.edges, to.incoming = append(b.edges, e), append(from.edges, e), append(to.incoming, e)
	}
	return e
}
