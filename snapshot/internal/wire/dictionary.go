package wire

import (
	"maps"
	"math/bits"
	"slices"
)

// forgetSlack is how many unused keys a dictionary keeps, besides one for each key in use.
// They save defining a class again whose last instance is gone only for a while.
const forgetSlack = 2048

// Dictionary gives the writer's keys their IDs. ID 0 is the zero key, and no ID is given twice.
type Dictionary[K comparable] struct {
	ids     map[K]uint32
	Written uint32   // the highest ID whose definition is in the file
	Fresh   []K      // the keys with the IDs after Written, to be defined by the current record
	used    []uint64 // bit set of the IDs in the current record
}

// ID returns the key's ID, and marks it as used by the current record.
func (d *Dictionary[K]) ID(key K) uint32 {
	var zero K
	if key == zero {
		return 0
	}
	id, known := d.ids[key]
	if !known {
		if d.ids == nil {
			d.ids = map[K]uint32{}
		}
		d.Fresh = append(d.Fresh, key)
		id = d.Written + uint32(len(d.Fresh))
		d.ids[key] = id
	}
	d.use(id)
	return id
}

func (d *Dictionary[K]) use(id uint32) {
	for int(id/64) >= len(d.used) {
		d.used = append(d.used, 0)
	}
	d.used[id/64] |= 1 << (id % 64)
}

// RowOrder is a row's ID in the upper half and its place in the caller's slice in the lower.
type RowOrder uint64

// ID returns the ID of the row's key.
func (r RowOrder) ID() uint32 { return uint32(r >> 32) }

// Row returns the row's place.
func (r RowOrder) Row() int { return int(uint32(r)) }

// Sorted orders n rows by the IDs of their keys. New keys get their IDs in the order of compare,
// which puts similar definitions side by side for the compressor.
func (d *Dictionary[K]) Sorted(n int, key func(row int) K, compare func(a, b K) int) []RowOrder {
	type newRow struct {
		key K
		row uint32
	}
	var unknown []newRow
	if len(d.ids) == 0 && n > 0 {
		d.ids, d.Fresh, unknown = make(map[K]uint32, n), make([]K, 0, n), make([]newRow, 0, n)
	}
	order := make([]RowOrder, 0, n)
	for row := range n {
		k := key(row)
		if id, known := d.ids[k]; known {
			d.use(id)
			order = append(order, RowOrder(id)<<32|RowOrder(row))
		} else {
			unknown = append(unknown, newRow{k, uint32(row)})
		}
	}
	slices.SortStableFunc(unknown, func(a, b newRow) int { return compare(a.key, b.key) })
	for _, u := range unknown {
		order = append(order, RowOrder(d.ID(u.key))<<32|RowOrder(u.row))
	}
	slices.Sort(order)
	return order
}

// EndRecord keeps the current record's definitions if it was written, and takes them back if not.
func (d *Dictionary[K]) EndRecord(written bool) {
	if !written {
		for _, key := range d.Fresh {
			delete(d.ids, key)
		}
	} else if len(d.Fresh) > 0 {
		d.Written += uint32(len(d.Fresh))
		d.forgetUnused()
	}
	d.Fresh = nil
	clear(d.used)
}

// forgetUnused keeps memory flat while classes come and go.
func (d *Dictionary[K]) forgetUnused() {
	inUse := 0
	for _, word := range d.used {
		inUse += bits.OnesCount64(word)
	}
	if len(d.ids) > 2*inUse+forgetSlack {
		maps.DeleteFunc(d.ids, func(_ K, id uint32) bool { return d.used[id/64]&(1<<(id%64)) == 0 })
	}
}
