package snapshot

import (
	"bytes"
	"strings"
	"unique"
)

// Class names are most of a small file. They are written in order, each as the length of the
// prefix that it shares with the one before, and the rest.
const (
	maxSharedPrefix = 255
	endOfName       = 0xFF // never part of UTF-8
)

// origin is what neighbouring classes tend to have in common.
type origin struct {
	loader, module string
	loaderID       uint64
	jdk            bool
}

func originOf(c *Class) origin { return origin{c.Loader, c.Module, c.LoaderID, c.JDK} }

// writeClasses writes three columns: origins, shared lengths, and the rest of each name.
func (b *recordBuilder) writeClasses(o *output, classes []*Class) {
	for start := 0; start < len(classes); {
		from, end := originOf(classes[start]), start+1
		for end < len(classes) && originOf(classes[end]) == from {
			end++
		}
		o.count(end - start)
		o.string(from.loader)
		o.string(from.module)
		o.uint(from.loaderID)
		o.bool(from.jdk)
		b.endRow()
		start = end
	}
	b.endColumn()
	eachName := func(write func(name string, shared int)) {
		previous := ""
		for _, c := range classes {
			name, shared := strings.ToValidUTF8(c.Name, "\uFFFD"), 0
			for shared < min(len(name), len(previous), maxSharedPrefix) && name[shared] == previous[shared] {
				shared++
			}
			write(name, shared)
			previous = name
		}
	}
	eachName(func(_ string, shared int) { *o = append(*o, byte(shared)) })
	b.endColumn()
	eachName(func(name string, shared int) {
		*o = append(append(*o, name[shared:]...), endOfName)
		b.endRow()
	})
}

// readClasses fills classes from what writeClasses wrote.
func (n *names) readClasses(in *input, classes []*Class) {
	origins := make([]unique.Handle[origin], 0, len(classes))
	for len(origins) < len(classes) {
		count := in.uint()
		from := unique.Make(origin{in.string(), in.string(), in.uint(), in.bool()})
		if count == 0 || count > uint64(len(classes)-len(origins)) {
			in.fail()
			return
		}
		for range count {
			origins = append(origins, from)
		}
	}
	n.expect(len(classes))
	var name []byte
	for i, shared := range in.take(uint64(len(classes))) {
		rest := bytes.IndexByte(in.data[in.at:], endOfName)
		if rest < 0 || int(shared) > len(name) {
			in.fail()
			return
		}
		name = append(name[:shared], in.take(uint64(rest) + 1)[:rest]...)
		if classes[i] = n.classes[classKey{string(name), origins[i]}]; classes[i] == nil {
			classes[i] = n.addClass(classKey{string(name), origins[i]})
		}
	}
}

type classKey struct {
	name   string
	origin unique.Handle[origin]
}

// expect sizes the maps for the first classes.
func (n *names) expect(classes int) {
	if n.classes == nil {
		n.classes, n.indexes = make(map[classKey]*Class, classes), make(map[string]int, classes)
	}
}

func (n *names) addClass(key classKey) *Class {
	from := key.origin.Value()
	c := &Class{Name: key.name, Loader: from.loader, LoaderID: from.loaderID, JDK: from.jdk, Module: from.module, Stable: StableName(key.name)}
	if c.Index = n.indexes[c.Stable]; c.Index == 0 {
		c.Index = len(n.stable)
		n.indexes[c.Stable] = c.Index
		n.stable = append(n.stable, c.Stable)
	}
	n.classes[key] = c
	return c
}
