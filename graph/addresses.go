package graph

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	groupBits = 5  // a group has 32 addresses
	pageBits  = 12 // and a page 4,096
)

// Addresses is a set of objects' addresses. A page with many takes two bits for each address that it could have.
// Pages are found by hashing, because ZGC spreads a heap over terabytes. The zero value is empty.
type Addresses struct {
	table             []page // open addressing; the length is a power of two
	pages, densePages int
	last              *page // that Add used
}

// page is free, or has one of the two forms.
type page struct {
	number uint64
	groups *[1 << (pageBits - groupBits)]group
	sparse *sparsePage
}

type group struct {
	present uint32
	before  uint32 // how many objects have lower addresses than the group
}

// sparsePage fills one cache line. Without it, a heap of large arrays would need a thirtieth of its size.
type sparsePage struct {
	before  uint32
	count   uint16
	offsets [29]uint16 // in ascending order
}

func (p *page) isFree() bool { return p.groups == nil && p.sparse == nil }

// Add puts an address in the set. Null is left out.
func (a *Addresses) Add(address Address) {
	if address == 0 {
		return
	}
	if number := uint64(address >> pageBits); a.last == nil || a.last.number != number {
		if a.last = a.placeFor(number); a.last.isFree() {
			*a.last = page{number: number, sparse: new(sparsePage)}
			a.pages++
		}
	}
	if offset := uint16(address % (1 << pageBits)); a.last.groups != nil {
		a.last.set(offset)
	} else {
		a.addToSparse(a.last, offset)
	}
}

func (p *page) set(offset uint16) {
	p.groups[offset>>groupBits].present |= 1 << (offset % (1 << groupBits))
}

func (a *Addresses) addToSparse(p *page, offset uint16) {
	s := p.sparse
	switch at, found := slices.BinarySearch(s.offsets[:s.count], offset); {
	case found:
	case int(s.count) < len(s.offsets):
		copy(s.offsets[at+1:], s.offsets[at:s.count])
		s.offsets[at], s.count = offset, s.count+1
	default:
		p.groups, p.sparse = new([1 << (pageBits - groupBits)]group), nil
		a.densePages++
		for _, earlier := range s.offsets {
			p.set(earlier)
		}
		p.set(offset)
	}
}

// Memory returns how many bytes the set takes.
func (a *Addresses) Memory() uint64 {
	const denseSize, sparseSize, entrySize = 8 << (pageBits - groupBits), 64, 24
	return uint64(a.densePages*denseSize + a.pages*sparseSize + len(a.table)*entrySize)
}

// Merge moves another set's addresses into this one, so that several goroutines can each collect some.
func (a *Addresses) Merge(other *Addresses) {
	for _, from := range other.table {
		if from.isFree() {
			continue
		}
		to := a.placeFor(from.number)
		if to.isFree() {
			a.pages++
		}
		if to.groups == nil {
			if *to, from = from, *to; to.groups != nil {
				a.densePages++
			}
		}
		if from.groups != nil {
			for i := range from.groups {
				to.groups[i].present |= from.groups[i].present
			}
		} else if from.sparse != nil {
			for _, offset := range from.sparse.offsets[:from.sparse.count] {
				a.Add(Address(from.number<<pageBits | uint64(offset)))
			}
		}
	}
	*other = Addresses{}
}

// placeFor is find, in a table that has room for one more page.
func (a *Addresses) placeFor(number uint64) *page {
	if 2*a.pages >= len(a.table) {
		old := a.table
		a.table, a.last = make([]page, max(64, 2*len(old))), nil
		for _, p := range old {
			if !p.isFree() {
				*a.find(p.number) = p
			}
		}
	}
	return a.find(number)
}

// find returns a page's place in the table, or the free place where it would go.
func (a *Addresses) find(number uint64) *page {
	const fibonacci = 0x9E3779B97F4A7C15
	mask := uint64(len(a.table) - 1)
	for i := number * fibonacci >> 32; ; i++ {
		if p := &a.table[i&mask]; p.number == number || p.isFree() {
			return p
		}
	}
}

// number gives the objects their numbers, and returns how many there are.
func (a *Addresses) number() (count uint64) {
	a.placeFor(0) // find needs a table
	pages := slices.DeleteFunc(slices.Clone(a.table), func(p page) bool { return p.isFree() })
	slices.SortFunc(pages, func(p, q page) int { return cmp.Compare(p.number, q.number) })
	for _, p := range pages {
		if p.sparse != nil {
			p.sparse.before = uint32(count)
			count += uint64(p.sparse.count)
			continue
		}
		for i := range p.groups {
			p.groups[i].before = uint32(count)
			count += uint64(bits.OnesCount32(p.groups[i].present))
		}
	}
	return count
}

// object returns the object at an address, or 0 if there is none.
func (a *Addresses) object(address Address) Object {
	p := a.find(uint64(address >> pageBits))
	if p.groups == nil {
		return p.sparse.object(uint16(address % (1 << pageBits)))
	}
	g := p.groups[address%(1<<pageBits)>>groupBits]
	upTo := g.present << (31 - address%(1<<groupBits)) // the address's own bit is now the highest
	return Object(g.before+uint32(bits.OnesCount32(upTo))) & Object(int32(upTo)>>31)
}

func (s *sparsePage) object(offset uint16) Object {
	if s != nil {
		if at, found := slices.BinarySearch(s.offsets[:s.count], offset); found {
			return Object(s.before) + Object(at) + 1
		}
	}
	return 0
}
