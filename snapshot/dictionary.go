package snapshot

import (
	"maps"
	"math/bits"
	"slices"
)

// forgetSlack is how many unused keys a dictionary keeps, besides one for each key in use.
// They save defining a class again whose last instance is gone only for a while.
const forgetSlack = 2048

// dictionary gives the writer's keys their IDs. ID 0 is the zero key, and no ID is given twice.
type dictionary[K comparable] struct {
	ids     map[K]uint32
	written uint32   // the highest ID whose definition is in the file
	fresh   []K      // the keys with the IDs after written, to be defined by the current record
	used    []uint64 // bit set of the IDs in the current record
}

func (d *dictionary[K]) id(key K) uint32 {
	var zero K
	if key == zero {
		return 0
	}
	id, known := d.ids[key]
	if !known {
		if d.ids == nil {
			d.ids = map[K]uint32{}
		}
		d.fresh = append(d.fresh, key)
		id = d.written + uint32(len(d.fresh))
		d.ids[key] = id
	}
	d.use(id)
	return id
}

func (d *dictionary[K]) use(id uint32) {
	for int(id/64) >= len(d.used) {
		d.used = append(d.used, 0)
	}
	d.used[id/64] |= 1 << (id % 64)
}

// rowOrder is a row's ID in the upper half and its place in the caller's slice in the lower.
type rowOrder uint64

func (r rowOrder) id() uint32 { return uint32(r >> 32) }
func (r rowOrder) row() int   { return int(uint32(r)) }

// sorted orders n rows by the IDs of their keys. New keys get their IDs in the order of compare,
// which puts similar definitions side by side for the compressor.
func (d *dictionary[K]) sorted(n int, key func(row int) K, compare func(a, b K) int) []rowOrder {
	type newRow struct {
		key K
		row uint32
	}
	var unknown []newRow
	if len(d.ids) == 0 && n > 0 {
		d.ids, d.fresh, unknown = make(map[K]uint32, n), make([]K, 0, n), make([]newRow, 0, n)
	}
	order := make([]rowOrder, 0, n)
	for row := range n {
		k := key(row)
		if id, known := d.ids[k]; known {
			d.use(id)
			order = append(order, rowOrder(id)<<32|rowOrder(row))
		} else {
			unknown = append(unknown, newRow{k, uint32(row)})
		}
	}
	slices.SortStableFunc(unknown, func(a, b newRow) int { return compare(a.key, b.key) })
	for _, u := range unknown {
		order = append(order, rowOrder(d.id(u.key))<<32|rowOrder(u.row))
	}
	slices.Sort(order)
	return order
}

// settle ends a record. If it was not written, its definitions are taken back.
func (d *dictionary[K]) settle(written bool) {
	if !written {
		for _, key := range d.fresh {
			delete(d.ids, key)
		}
	} else if len(d.fresh) > 0 {
		d.written += uint32(len(d.fresh))
		d.forgetUnused()
	}
	d.fresh = nil
	clear(d.used)
}

// forgetUnused keeps memory flat while classes come and go.
func (d *dictionary[K]) forgetUnused() {
	inUse := 0
	for _, word := range d.used {
		inUse += bits.OnesCount64(word)
	}
	if len(d.ids) > 2*inUse+forgetSlack {
		maps.DeleteFunc(d.ids, func(_ K, id uint32) bool { return d.used[id/64]&(1<<(id%64)) == 0 })
	}
}
