package tracer

import (
	"runtime/debug"
	"unicode/utf8"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// sampleHeap guesses how many objects and references the heap has, from small windows spread over
// what is in use. Bytes alone would not do: a gigabyte is one array, or sixty million nodes. It reads
// while the application runs, so any word may be stale, and any address may fault.
func sampleHeap(used uint64) (objects, references uint64) {
	const windows, windowSize = 512, 256
	s := sampler{classes: map[oop.Key]bool{}}
	stride := max(mem.Address(used/windows)&^(mem.WordSize-1), windowSize)
	var skip mem.Address
	for i := range jvm.heap.count {
		bottom, top, _ := jvm.heap.space(i)
		if top <= bottom {
			continue
		}
		for ; skip < top-bottom; skip += stride {
			s.window(bottom+skip, min(bottom+skip+windowSize, top))
		}
		skip -= top - bottom
	}
	objects, references = s.objects*uint64(stride)/windowSize, s.references*uint64(stride)/windowSize
	if jvm.references.colored {
		references = 2 * objects // only a JVM thread may decode ZGC's
	}
	return objects, references
}

type sampler struct {
	objects, references uint64
	classes             map[oop.Key]bool // whether each is one
}

func (s *sampler) window(start, end mem.Address) {
	format := &jvm.references
	withoutFault(func() {
		for at := start; at < end; at += format.size {
			if at%mem.WordSize == 0 && s.isObject(at) {
				s.objects++
			}
			if target := format.plain(at); !format.colored && jvm.heap.isInUse(target) && s.isObject(target) {
				s.references++
			}
		}
	})
}

// isObject looks for an unlocked header that leads to a class's name.
func (s *sampler) isObject(at mem.Address) bool {
	const lockBits, unlocked, maxClassesTried = 3, 1, 1024
	if at%mem.WordSize != 0 || at.Word()&lockBits != unlocked {
		return false
	}
	key := oop.Object(at).Key()
	isClass, known := s.classes[key]
	if !known && len(s.classes) < maxClassesTried {
		withoutFault(func() {
			name := key.Klass().Name()
			isClass = name != "" && len(name) < 512 && name[0] >= '$' && utf8.ValidString(name)
		})
		s.classes[key] = isClass
	}
	return isClass
}

// withoutFault runs read, which a bad address ends early.
func withoutFault(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	read()
}
