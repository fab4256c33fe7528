package ownership

import (
	"encoding/binary"
	"slices"
)

// setID stands for a set of scenarios. A heap has few distinct sets, so each is stored once, and an operation is worked out once.
type setID uint32

const (
	unreached setID = iota
	emptySet
)

type sets struct {
	members [][]uint32 // sorted
	ids     map[string]setID
	results map[operation]setID
	merged  []uint32 // room for a result, and for its key
	key     []byte
	cache   [4096]cachedResult
}

type operation struct {
	a, b    setID
	isUnion bool
}

type cachedResult struct {
	operation
	result setID
}

func newSets() *sets {
	return &sets{members: [][]uint32{nil, nil}, ids: map[string]setID{"": emptySet}, results: map[operation]setID{}}
}

// id keeps a copy of the members, if they are a new set.
func (s *sets) id(members []uint32) setID {
	s.key = s.key[:0]
	for _, member := range members {
		s.key = binary.LittleEndian.AppendUint32(s.key, member)
	}
	id, known := s.ids[string(s.key)]
	if !known {
		id = setID(len(s.members))
		s.members, s.ids[string(s.key)] = append(s.members, slices.Clone(members)), id
	}
	return id
}

func (s *sets) union(a, b setID) setID {
	if b == emptySet {
		return a
	}
	return s.apply(operation{a, b, true})
}

func (s *sets) intersection(a, b setID) setID {
	if a == emptySet || b == emptySet {
		return emptySet
	}
	return s.apply(operation{a, b, false})
}

func (s *sets) apply(op operation) setID {
	cached := &s.cache[(op.a*251+op.b)%setID(len(s.cache))]
	if cached.operation != op {
		result, known := s.results[op]
		if !known {
			result = s.workOut(op)
			s.results[op] = result
		}
		*cached = cachedResult{op, result}
	}
	return cached.result
}

func (s *sets) workOut(op operation) setID {
	a, b := s.members[op.a], s.members[op.b]
	s.merged = op.merge(s.merged[:0], a, b)
	// One of the two often has all of the other.
	switch len(s.merged) {
	case len(a):
		return op.a
	case len(b):
		return op.b
	}
	return s.id(s.merged)
}

func (op operation) merge(result, a, b []uint32) []uint32 {
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		if op.isUnion || a[0] == b[0] {
			result = append(result, least)
		}
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	if op.isUnion {
		result = append(append(result, a...), b...)
	}
	return result
}
