package hprof

import (
	"math/bits"

	"github.com/heaptap/heaptap/graph"
)

// partSize is how much of a dump one goroutine takes at a time.
const partSize = 4 << 20

// part is a run of whole sub-records, with nothing between them but the heads of segments.
type part struct {
	start, end   int64
	graph.Extent // until the classes are known, Words has only the arrays' words
	instances    []idEntry[instances]
	classes      []*classDump
	roots        []root
	sample       []sampled
}

// instances counts the instances of one class.
type instances struct {
	count     uint32
	fieldSize uint32 // in the dump
}

// address makes neighbouring objects' ids dense. It loses no bit, since other tools than HotSpot number the objects freely.
func (i id) address() graph.Address { return graph.Address(bits.RotateLeft64(uint64(i), -3)) }

// scanner is one goroutine's share of the first pass, which finds the objects and measures each part.
type scanner struct {
	*cursor
	dump      *dump
	addresses graph.Addresses
	idBits    id // all ids, ORed
	parts     []*part

	current    *part
	instances  idTable[instances]
	sampleSize int
	indexBytes uint64 // of addresses, when the last part ended
}

// scan reads sub-records up to an offset, or to the end of the heap dump.
func (s *scanner) scan(end int64) error {
	var o object
	for s.err == nil && s.offset() < end {
		if s.current == nil || s.offset()-s.current.start >= partSize || s.addresses.Memory()-s.indexBytes >= partSize {
			if err := s.endPart(); err != nil {
				return err
			}
			s.beginPart()
		}
		p := s.current
		if s.nextObject(&o) {
			s.add(p, &o)
			continue
		}
		if o.tag == tagHeapEnd {
			break
		}
		if s.other(p); s.err == nil {
			p.end = s.offset()
		}
	}
	return nil
}

func (s *scanner) add(p *part, o *object) {
	if o.id == 0 || o.class == 0 {
		s.fail(errDamaged)
		return
	}
	switch o.tag {
	case tagInstance:
		class := s.instances.add(o.class)
		if class.count > 0 && class.fieldSize != uint32(len(o.fields)) {
			s.fail(errDamaged)
			return
		}
		class.count, class.fieldSize = class.count+1, uint32(len(o.fields))
	case tagObjectArray:
		p.Words += 3
		for range s.elements(o.length) {
			p.Words++
		}
	default:
		p.Words += 2
		s.seek(o.end)
	}
	s.addresses.Add(o.id.address())
	s.idBits |= o.id
	p.Objects, p.end = p.Objects+1, o.end
	if len(p.sample) < s.sampleSize {
		p.sample = append(p.sample, sampled{o.id, o.class, o.length, o.tag})
	}
}

// other reads a sub-record that is no object's.
func (s *scanner) other(p *part) {
	switch tag := byte(s.number(1)); tag {
	case tagHeapSegment:
		s.take(recordHeadSize - 1)
	case tagClass:
		if class := s.classDump(); s.err == nil && class.id != 0 {
			p.classes = append(p.classes, class)
		}
	default:
		if r := s.root(tag); s.err == nil {
			p.roots = append(p.roots, r)
		}
	}
}

func (s *scanner) beginPart() {
	s.current = &part{start: s.offset(), end: s.offset()}
	// The sample thins out along the file, so that it stays small for any dump.
	s.sampleSize = int(largestSample / (1 + s.offset()/partSize))
}

func (s *scanner) endPart() error {
	p := s.current
	if p == nil {
		return nil
	}
	p.instances = make([]idEntry[instances], 0, s.instances.used)
	for _, e := range s.instances.entries {
		if e.key != 0 {
			p.instances = append(p.instances, e)
		}
	}
	clear(s.instances.entries)
	s.parts, s.current, s.instances.used = append(s.parts, p), nil, 0
	grown := s.addresses.Memory() - s.indexBytes
	s.indexBytes += grown
	return s.dump.scanned(p, grown)
}
