package hprof

import (
	"slices"

	"github.com/heaptap/heaptap/graph"
)

// sizer places fields as HotSpot does, to find the size of an instance.
type sizer struct {
	*classTable
	layout
	alignment int
	release   int
	placed    []placement // by class; end is 0 until it is known
}

// placement is how far a class's fields reach, inherited ones included.
type placement struct {
	end     int // of the last field
	padding int // after it
	holes   []hole
	// contended is set if the class or a superclass has @Contended, after which no hole is filled.
	contended bool
}

type hole struct{ start, end int }

const (
	// holeFillingRelease is the first JDK that puts fields into the holes of superclasses (JDK-8237767).
	holeFillingRelease = 15
	contendedPadding   = 128
)

func newSizer(t *classTable, l layout, alignment int) *sizer {
	s := &sizer{classTable: t, layout: l, alignment: alignment, release: t.release(), placed: make([]placement, len(t.Classes))}
	s.placed[0].end = l.header
	return s
}

func (s *sizer) fieldSize(letter byte) int {
	switch letter {
	case 'L':
		return s.reference
	case pointer:
		return s.word
	}
	return typeOfLetter(letter).size(0)
}

func (s *sizer) instanceSize(class graph.ClassID) int {
	p := s.place(class)
	return alignUp(p.end+p.padding, s.alignment)
}

func (s *sizer) place(class graph.ClassID) *placement {
	p := &s.placed[class]
	if p.end != 0 {
		return p
	}
	*p = *s.place(s.Classes[class].Super)
	p.holes = slices.Clone(p.holes)
	if fields := s.ownFields(class); s.release < holeFillingRelease {
		p.placeInBlocks(fields)
		p.end = alignUp(p.end, s.reference)
	} else {
		p.placeInHoles(fields)
	}
	return p
}

// ownFields is the sizes of the fields that a class adds.
type ownFields struct {
	primitives, references []int // the largest first
	contendedFields        []int
	contended              bool // the whole class
	referencesFirst        bool
}

func (s *sizer) ownFields(class graph.ClassID) ownFields {
	hidden := s.hiddenLayout(class)
	own := ownFields{contended: hidden.contended, referencesFirst: referencesFirst[s.Classes[class].Name]}
	add := func(name string, letter byte) {
		switch size := s.fieldSize(letter); {
		case slices.Contains(hidden.contendedFields, name):
			own.contendedFields = append(own.contendedFields, size)
		case letter == 'L':
			own.references = append(own.references, size)
		default:
			own.primitives = append(own.primitives, size)
		}
	}
	for _, f := range s.classes[class].declared {
		add(s.Fields[f].Name, s.Fields[f].Type)
	}
	for _, letter := range []byte(hidden.injected) {
		add("", letter)
	}
	for _, sizes := range [][]int{own.primitives, own.contendedFields} {
		slices.SortFunc(sizes, func(a, b int) int { return b - a })
	}
	return own
}

// placeInHoles is the way of JDK 15 and later: each field takes the smallest hole that fits it.
func (p *placement) placeInHoles(own ownFields) {
	if p.padding = 0; p.contended {
		p.padding += contendedPadding
	}
	if own.contended {
		p.padding, p.contended = p.padding+contendedPadding, true
	}
	if fields := slices.Concat(own.primitives, own.references); p.contended {
		p.appendPadded(fields)
	} else {
		for _, size := range fields {
			p.put(size)
		}
	}
	if len(own.contendedFields) > 0 {
		p.padding, p.contended = p.padding+contendedPadding, true
		p.appendPadded(own.contendedFields)
	}
	if own.contended || len(own.contendedFields) > 0 {
		p.padding += contendedPadding
	}
}

// appendPadded places fields one after the other, after any padding.
func (p *placement) appendPadded(sizes []int) {
	for _, size := range sizes {
		p.end, p.padding = alignUp(p.end+p.padding, size)+size, 0
	}
}

// put places a field in the smallest hole that fits it, or else at the end.
func (p *placement) put(size int) {
	best := -1
	for i, h := range p.holes {
		if alignUp(h.start, size)+size <= h.end && (best < 0 || h.end-h.start <= p.holes[best].end-p.holes[best].start) {
			best = i
		}
	}
	taken := hole{p.end, alignUp(p.end, size) + size}
	if best < 0 {
		p.end = taken.end
	} else {
		taken = p.holes[best]
		p.holes = slices.Delete(p.holes, best, best+1)
	}
	start := alignUp(taken.start, size)
	for _, rest := range []hole{{taken.start, start}, {start + size, taken.end}} {
		if rest.start < rest.end {
			p.holes = append(p.holes, rest)
		}
	}
}

// placeInBlocks is the way up to JDK 14: a class's fields follow its superclass's, and only the hole before its longs is filled.
func (p *placement) placeInBlocks(own ownFields) {
	if p.holes = nil; own.contended {
		p.end += contendedPadding
	}
	if own.referencesFirst {
		p.appendPadded(slices.Concat(own.references, own.primitives))
	} else {
		for _, size := range slices.Concat(own.primitives, own.references) {
			p.put(size)
		}
	}
	if len(own.contendedFields) > 0 {
		p.end += contendedPadding
		p.appendPadded(own.contendedFields)
		p.end += contendedPadding
	}
	if own.contended {
		p.end += contendedPadding
	}
}
