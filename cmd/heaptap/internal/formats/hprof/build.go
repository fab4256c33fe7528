package hprof

import (
	"errors"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
)

// builder is the second pass. Each part fills a segment of the graph. One more segment takes the
// mirrors, which a dump has as classes, and the loaders, whose tails list those classes.
type builder struct {
	*dump
	*classTable
	*graph.Builder
	sizes   *sizer
	loaders [][]object // by part
}

func (d *dump) build() (*graph.Graph, error) {
	table, err := d.classTable()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(d.parts, func(p *part) bool { return p.Objects > 0 }) {
		if errors.Is(d.stoppedBy, errDamaged) {
			return nil, damaged("near byte %d, before its first object", d.stoppedAt)
		}
		return nil, errNoObjects
	}
	b := &builder{dump: d, classTable: table, sizes: d.inferLayout(table), loaders: make([][]object, len(d.parts))}
	b.sizes.apply()
	d.addRoots(table)
	d.names = nil
	extents, err := b.extents()
	if err != nil {
		return nil, err
	}
	header := d.Header
	header.Incomplete = d.incomplete()
	if b.Builder, err = graph.NewBuilder(header, table.Catalog, d.addresses, extents); err != nil {
		return nil, damaged("%w", err)
	}
	if err := b.fillParts(); err != nil {
		return nil, err
	}
	if err := b.fillMirrorsAndLoaders(b.Segment(len(d.parts))); err != nil {
		return nil, damaged("%w", err)
	}
	g := b.Finish()
	return g, b.nameThreads(g)
}

func (b *builder) isLoader(class graph.ClassID) bool {
	return b.Classes[class].HasTail && b.Classes[class].ElementSize == 0
}

// extents measures each part, and last the mirrors and loaders.
func (b *builder) extents() ([]graph.Extent, error) {
	var extents []graph.Extent
	var last, total graph.Extent
	for _, p := range b.parts {
		for _, e := range p.instances {
			class, count := b.of(tagInstance, e.key), uint64(e.value.count)
			if class != 0 && e.value.fieldSize != b.classes[class].fieldSize {
				return nil, damaged("an instance of %s has other fields than its class", b.Classes[class].Name)
			}
			if words := count * b.Classes[class].Words(); b.isLoader(class) {
				last.Objects, last.Words = last.Objects+count, last.Words+words
			} else {
				p.Words += words
			}
		}
		extents, p.instances = append(extents, p.Extent), nil
		total.Objects, total.Words = total.Objects+p.Objects, total.Words+p.Words
	}
	for _, c := range b.classes {
		b.addresses.Add(c.id.address())
		const superAndLoaders = 3 // its superclass, its loader, and its place in the loader's tail
		last.Objects++
		last.Words += b.Classes[b.boot[graph.MirrorClass]].Words() + uint64(len(c.classDump.statics)+len(c.others)+superAndLoaders)
	}
	total.Objects, total.Words = total.Objects+uint64(len(b.classes)), total.Words+last.Words
	return append(extents, last), b.admit(total)
}

func (b *builder) fillParts() error {
	var indexes []int
	var total int64
	for i, p := range b.parts {
		indexes, total = append(indexes, i), total+p.end-p.start
	}
	b.bytesDone = 0
	return b.eachPart(indexes, func(c *cursor, index int) error {
		p := b.parts[index]
		err := b.fillPart(c, index)
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.bytesDone += p.end - p.start
		b.progress(scanShare + (1-scanShare)*float64(b.bytesDone)/float64(total))
		return err
	})
}

func (b *builder) fillPart(c *cursor, index int) error {
	segment := b.Segment(index)
	return c.objects(b.parts[index], func(o *object) error {
		class := b.of(o.tag, o.class)
		switch {
		case class == 0:
			return nil
		case o.tag != tagInstance:
			return fillArray(c, segment, class, o)
		case len(o.fields) != int(b.classes[class].fieldSize):
			return errDamaged
		case b.Classes[class].ElementSize != 0:
			o.length = b.sizes.words(class, o.fields)
		case b.Classes[class].HasTail:
			b.loaders[index] = append(b.loaders[index], object{id: o.id, class: o.class, fields: slices.Clone(o.fields)})
			return nil
		}
		return b.fillInstance(c, segment, class, o)
	})
}

func (b *builder) fillInstance(c *cursor, segment *graph.Segment, class graph.ClassID, o *object) error {
	if err := segment.Begin(o.id.address(), class, o.length); err != nil {
		return err
	}
	for slot, offset := range b.classes[class].slotOffsets {
		segment.SetSlot(slot, c.idAt(o.fields[offset:]).address())
	}
	return nil
}

func fillArray(c *cursor, segment *graph.Segment, class graph.ClassID, o *object) error {
	err := segment.Begin(o.id.address(), class, o.length)
	if err != nil || o.tag == tagPrimitiveArray {
		return err
	}
	for element := range c.elements(o.length) {
		if err = segment.Append(element.address()); err != nil {
			break
		}
	}
	return err
}

func (b *builder) fillMirrorsAndLoaders(segment *graph.Segment) error {
	mirrorClass := b.boot[graph.MirrorClass]
	loaderSlot := b.Slot(mirrorClass, graph.MirrorClass, "classLoader")
	defined := map[id][]id{} // loader -> its classes
	for i, c := range b.classes {
		if c.id == 0 {
			continue
		}
		if !isHidden(b.Classes[i].Name) {
			defined[c.loader] = append(defined[c.loader], c.id)
		}
		var tail []id
		for _, static := range c.classDump.statics {
			tail = append(tail, static.target)
		}
		others := append(c.others[:], c.super)
		if err := segment.Begin(c.id.address(), mirrorClass, b.sizes.mirrorWords(graph.ClassID(i))); err != nil {
			return err
		} else if loaderSlot >= 0 {
			segment.SetSlot(loaderSlot, c.loader.address())
		} else {
			others = append(others, c.loader)
		}
		if err := appendAll(segment, append(tail, slices.DeleteFunc(others, func(other id) bool { return other == 0 })...)); err != nil {
			return err
		}
	}
	decoder := &cursor{idSize: b.File.idSize}
	for _, loader := range slices.Concat(b.loaders...) {
		if err := b.fillInstance(decoder, segment, b.of(tagInstance, loader.class), &loader); err != nil {
			return err
		}
		if err := appendAll(segment, defined[loader.id]); err != nil {
			return err
		}
		delete(defined, loader.id)
	}
	return nil
}

// isHidden reports whether a class can be unloaded before its loader.
func isHidden(name string) bool { return strings.Contains(name, "/") }

func appendAll(segment *graph.Segment, targets []id) error {
	for _, target := range targets {
		if err := segment.Append(target.address()); err != nil {
			return err
		}
	}
	return nil
}
