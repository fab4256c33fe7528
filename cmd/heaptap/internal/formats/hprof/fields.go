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

// fieldGroup is the sizes of fields that are placed together.
type fieldGroup struct{ primitives, references []int }

func (s *sizer) place(class graph.ClassID) *placement {
	p := &s.placed[class]
	if p.end != 0 {
		return p
	}
	*p = *s.place(s.Classes[class].Super)
	p.holes = slices.Clone(p.holes)
	groups, wholeClass := s.fieldGroups(class)
	if s.release < holeFillingRelease {
		s.placeInBlocks(p, groups, wholeClass)
	} else {
		p.placeInHoles(groups, wholeClass)
	}
	return p
}

// fieldGroups returns a class's own fields: first the ordinary ones, and then each group that is @Contended.
func (s *sizer) fieldGroups(class graph.ClassID) (groups []fieldGroup, wholeClass bool) {
	var hidden hiddenLayout
	if s.classes[class].loader == 0 {
		hidden = hiddenLayoutOf(s.Classes[class].Name, s.release)
	}
	groups = make([]fieldGroup, 1+len(hidden.groups))
	add := func(name string, letter byte) {
		group := &groups[1+slices.IndexFunc(hidden.groups, func(names []string) bool { return slices.Contains(names, name) })]
		if letter == 'L' {
			group.references = append(group.references, s.reference)
		} else {
			group.primitives = append(group.primitives, s.fieldSize(letter))
		}
	}
	for _, f := range s.classes[class].declared {
		add(s.Fields[f].Name, s.Fields[f].Type)
	}
	for _, letter := range []byte(hidden.injected) {
		add("", letter)
	}
	for _, group := range groups {
		slices.SortFunc(group.primitives, func(a, b int) int { return b - a })
	}
	return groups, hidden.contended
}

// placeInHoles is the way of JDK 15 and later: each field takes the smallest hole that fits it.
func (p *placement) placeInHoles(groups []fieldGroup, wholeClass bool) {
	afterContended, padding := p.contended, 0
	if afterContended {
		padding = contendedPadding
	}
	if wholeClass {
		padding += contendedPadding
	}
	for i, group := range groups {
		if i > 0 {
			padding += contendedPadding
		}
		for _, size := range slices.Concat(group.primitives, group.references) {
			if padding > 0 || p.contended {
				p.end, p.holes, p.contended, padding = p.end+padding, nil, true, 0
			}
			p.put(size)
		}
	}
	if p.padding = padding; wholeClass || len(groups) > 1 {
		p.padding, p.contended = padding+contendedPadding, true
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
func (s *sizer) placeInBlocks(p *placement, groups []fieldGroup, wholeClass bool) {
	if p.holes = nil; wholeClass {
		p.end += contendedPadding
	}
	for i, group := range groups {
		if i > 0 {
			p.end, p.holes = p.end+contendedPadding, nil
		}
		for _, size := range slices.Concat(group.primitives, group.references) {
			p.put(size)
		}
	}
	if len(groups) > 1 {
		p.end += contendedPadding
	}
	if wholeClass {
		p.end += contendedPadding
	}
	p.end = alignUp(p.end, s.reference)
}
