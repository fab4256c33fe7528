package snapshot

import (
	"unique"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// origin is what neighbouring classes tend to have in common.
type origin struct {
	loader, module string
	loaderID       uint64
	jdk            bool
}

func originOf(c *Class) origin { return origin{c.Loader, c.Module, c.LoaderID, c.JDK} }

// writeClasses writes the origins, each once for a stretch of classes, and then the names.
func writeClasses(b *wire.Builder, o *wire.Output, classes []*Class) {
	for start := 0; start < len(classes); {
		from, end := originOf(classes[start]), start+1
		for end < len(classes) && originOf(classes[end]) == from {
			end++
		}
		o.Count(end - start)
		o.Text(from.loader)
		o.Text(from.module)
		o.Uint(from.loaderID)
		o.Bool(from.jdk)
		b.EndRow()
		start = end
	}
	b.EndColumn()
	b.WriteNames(len(classes), func(i int) string { return classes[i].Name })
}

// readClasses fills classes from what writeClasses wrote.
func (n *names) readClasses(in *wire.Input, classes []*Class) {
	origins := make([]unique.Handle[origin], 0, len(classes))
	for len(origins) < len(classes) {
		count := in.Uint()
		from := unique.Make(origin{in.Text(), in.Text(), in.Uint(), in.Bool()})
		if count == 0 || count > uint64(len(classes)-len(origins)) {
			in.Fail()
			return
		}
		for range count {
			origins = append(origins, from)
		}
	}
	n.expect(len(classes))
	in.Names(len(classes), func(i int, name []byte) {
		if classes[i] = n.classes[classKey{string(name), origins[i]}]; classes[i] == nil {
			classes[i] = n.addClass(classKey{string(name), origins[i]})
		}
	})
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

// classesTogether lie side by side in memory, since rows visit them in the order of their definitions.
const classesTogether = 1024

func (n *names) addClass(key classKey) *Class {
	from := key.origin.Value()
	if len(n.spare) == 0 {
		n.spare = make([]Class, min(len(n.classes)+1, classesTogether))
	}
	c := &n.spare[0]
	n.spare = n.spare[1:]
	*c = Class{ID: len(n.classes) + 1, Name: key.name, Loader: from.loader, LoaderID: from.loaderID, JDK: from.jdk, Module: from.module, Stable: StableName(key.name)}
	if c.Index = n.indexes[c.Stable]; c.Index == 0 {
		c.Index = len(n.stable)
		n.indexes[c.Stable] = c.Index
		n.stable = append(n.stable, c.Stable)
	}
	n.classes[key] = c
	return c
}
