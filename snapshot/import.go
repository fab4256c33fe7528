package snapshot

import (
	"io"
	"strings"
	"unique"
)

// Source is a file in another tool's format.
type Source interface {
	// Load appends the given parts of snapshot i, which counts from 0, to the rows of s.
	// It gets its classes from intern. It is called concurrently.
	Load(i int, s *Snapshot, parts Parts, intern func(Class) *Class) error
	io.Closer
}

// Import presents source as a History, which takes over the entries and numbers them.
func Import(name string, source Source, entries []*Entry, damage []Damage) *History {
	h := &History{name: name, source: source, names: newNames()}
	g := h.newSegment(name, strings.NewReader(""))
	h.segments, g.entries = []*segment{g}, entries
	imported := &chunk{segment: g}
	for i, e := range entries {
		e.Index, e.chunk = i+1, imported
		e.completeHeap()
		g.outlineOf(e.Header).addEntry(e)
	}
	for _, d := range damage {
		g.damage[d.Offset] = d
	}
	return h
}

func (h *History) intern(c Class) *Class {
	key := classKey{c.Name, unique.Make(originOf(&c))}
	h.mu.Lock()
	defer h.mu.Unlock()
	if known := h.names.classes[key]; known != nil {
		return known
	}
	h.names.expect(0)
	return h.names.addClass(key)
}
