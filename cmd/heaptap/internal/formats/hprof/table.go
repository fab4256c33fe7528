package hprof

// idTable is a map from ids that are not 0. It is looked up for every object, at a third of the cost of Go's own.
type idTable[V any] struct {
	entries []idEntry[V] // open addressing; the length is a power of two
	used    int
}

type idEntry[V any] struct {
	key   id
	value V
}

// find returns a key's entry, or the free one where it would go. The table must have had an add.
func (t *idTable[V]) find(key id) *idEntry[V] {
	const fibonacci = 0x9E3779B97F4A7C15
	for i := int(key * fibonacci >> 33); ; i++ {
		if e := &t.entries[i&(len(t.entries)-1)]; e.key == key || e.key == 0 {
			return e
		}
	}
}

// add returns a key's value, which is zero if the key is new.
func (t *idTable[V]) add(key id) *V {
	if 2*t.used >= len(t.entries) {
		t.grow()
	}
	e := t.find(key)
	if e.key != key {
		e.key = key
		t.used++
	}
	return &e.value
}

func (t *idTable[V]) grow() {
	old := t.entries
	t.entries = make([]idEntry[V], max(64, 2*len(old)))
	for _, e := range old {
		if e.key != 0 {
			*t.find(e.key) = e
		}
	}
}
