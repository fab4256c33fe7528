package oop

import "github.com/heaptap/heaptap/internal/mem"

// BatchSize is about as many cache misses as a processor can wait for at once.
const BatchSize = 32

// Batch is classes that are about to be described. Their metadata is scattered and cold, so one
// class at a time would wait for a dozen cache misses in turn. A Batch must not be on a stack.
type Batch struct {
	klasses, places [BatchSize]mem.Address
	count           mem.Address
}

// Add takes one of up to BatchSize classes.
//
//go:nosplit
func (b *Batch) Add(k Klass, shape Shape) {
	if !shape.IsArray() {
		b.klasses[b.count%BatchSize] = mem.Address(k)
		b.count++
	}
}

// Prefetch starts to load what Name, Loader, Mirror, Spans and Fields read, and empties the batch.
// Like Loader, it is only for Finish.
//
//go:nosplit
func (b *Batch) Prefetch() {
	const cacheLine = 64
	l := &layout.klass
	for offset := mem.Address(0); offset < l.size+cacheLine; offset += cacheLine {
		mem.Prefetch(mem.Of(&b.klasses), b.count, offset, 0)
	}
	b.follow(l.name, 0)
	b.prefetch(cacheLine)
	b.follow(layout.fields.list, 0)
	b.prefetch(cacheLine)
	for i := range b.count {
		b.places[i%BatchSize] = Klass(b.klasses[i%BatchSize]).Spans().start
	}
	b.prefetch(0)
	b.follow(l.loaderData, l.loader)
	b.follow(l.mirror, 0)
	for i := range b.count {
		b.places[i%BatchSize] = mem.Address(Klass(b.klasses[i%BatchSize]).Mirror())
	}
	b.prefetch(0)
	b.prefetch(cacheLine)
	b.count = 0
}

// follow loads the pointer at an offset of each Klass into places, and prefetches a field of its target.
//
//go:nosplit
func (b *Batch) follow(offset, field mem.Address) {
	for i := range b.count {
		b.places[i%BatchSize] = (b.klasses[i%BatchSize] + offset).Word()
	}
	b.prefetch(field)
}

//go:nosplit
func (b *Batch) prefetch(offset mem.Address) { mem.Prefetch(mem.Of(&b.places), b.count, offset, 0) }

// PrefetchTexts starts to load the texts of some constants, which must not be on a stack. The caller
// stores the result, so that the compiler keeps the loads.
//
//go:nosplit
func PrefetchTexts(constants []Constant) (touched uint8) {
	if len(constants) > 0 {
		mem.Prefetch(mem.Of(&constants[0]), mem.Address(len(constants)), 0, 0)
	}
	for _, c := range constants {
		touched += mem.Address(c).Word().U8()
	}
	return touched
}
