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

// Addresses is a set of objects' addresses, in two bits for each address of a page that has any.
// Pages are found by hashing, because ZGC spreads a heap over terabytes. The zero value is empty.
type Addresses struct {
	table []page // open addressing; the length is a power of two
	pages int
	last  page // that Add used
}

type page struct {
	number uint64
	groups *[1 << (pageBits - groupBits)]group
}

type group struct {
	present uint32
	before  uint32 // how many objects have lower addresses than the group
}

// Add puts an address in the set. Null is left out.
func (a *Addresses) Add(address Address) {
	if address == 0 {
		return
	}
	if number := uint64(address >> pageBits); a.last.groups == nil || a.last.number != number {
		a.last = a.pageFor(number)
	}
	a.last.groups[address%(1<<pageBits)>>groupBits].present |= 1 << (address % (1 << groupBits))
}

// Memory returns how many bytes the set takes.
func (a *Addresses) Memory() uint64 {
	const groupSize, pageEntrySize = 8, 16
	return uint64(a.pages*groupSize<<(pageBits-groupBits) + len(a.table)*pageEntrySize)
}

// Merge moves another set's addresses into this one, so that several goroutines can each collect some.
func (a *Addresses) Merge(other *Addresses) {
	for _, from := range other.table {
		if from.groups == nil {
			continue
		}
		to := a.placeFor(from.number)
		if to.groups == nil {
			*to = from
			a.pages++
			continue
		}
		for i := range from.groups {
			to.groups[i].present |= from.groups[i].present
		}
	}
	*other = Addresses{}
}

// placeFor is find, in a table that has room for one more page.
func (a *Addresses) placeFor(number uint64) *page {
	if 2*a.pages >= len(a.table) {
		old := a.table
		a.table = make([]page, max(64, 2*len(old)))
		for _, p := range old {
			if p.groups != nil {
				*a.find(p.number) = p
			}
		}
	}
	return a.find(number)
}

func (a *Addresses) pageFor(number uint64) page {
	p := a.placeFor(number)
	if p.groups == nil {
		*p = page{number, new([1 << (pageBits - groupBits)]group)}
		a.pages++
	}
	return *p
}

// find returns a page's place in the table, or the free place where it would go.
func (a *Addresses) find(number uint64) *page {
	const fibonacci = 0x9E3779B97F4A7C15
	mask := uint64(len(a.table) - 1)
	for i := number * fibonacci >> 32; ; i++ {
		if p := &a.table[i&mask]; p.number == number || p.groups == nil {
			return p
		}
	}
}

// number gives the objects their numbers, and returns how many there are.
func (a *Addresses) number() (count uint64) {
	a.pageFor(0) // find needs a table
	pages := slices.DeleteFunc(slices.Clone(a.table), func(p page) bool { return p.groups == nil })
	slices.SortFunc(pages, func(p, q page) int { return cmp.Compare(p.number, q.number) })
	for _, p := range pages {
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
		return 0
	}
	g := p.groups[address%(1<<pageBits)>>groupBits]
	upTo := g.present << (31 - address%(1<<groupBits)) // the address's own bit is now the highest
	return Object(g.before+uint32(bits.OnesCount32(upTo))) & Object(int32(upTo)>>31)
}
