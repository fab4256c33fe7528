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

func (s *sets) id(members []uint32) setID {
	key, _ := binary.Append(nil, binary.LittleEndian, members) // fails only for a type of no fixed size
	id, known := s.ids[string(key)]
	if !known {
		id = setID(len(s.members))
		s.members, s.ids[string(key)] = append(s.members, members), id
	}
	return id
}

func (s *sets) union(a, b setID) setID {
	if b == emptySet {
		return a
	}
	return s.apply(operation{a, b, true})
}

func (s *sets) intersection(a, b setID) setID { return s.apply(operation{a, b, false}) }

func (s *sets) apply(op operation) setID {
	cached := &s.cache[(op.a*251+op.b)%setID(len(s.cache))]
	if cached.operation != op {
		result, known := s.results[op]
		if !known {
			result = s.id(op.on(s.members[op.a], s.members[op.b]))
			s.results[op] = result
		}
		*cached = cachedResult{op, result}
	}
	return cached.result
}

func (op operation) on(a, b []uint32) []uint32 {
	if op.isUnion {
		all := slices.Concat(a, b)
		slices.Sort(all)
		return slices.Compact(all)
	}
	return slices.DeleteFunc(slices.Clone(a), func(member uint32) bool {
		_, inBoth := slices.BinarySearch(b, member)
		return !inBoth
	})
}
