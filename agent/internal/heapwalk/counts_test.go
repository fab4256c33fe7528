package heapwalk

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

func TestEdgesEqualAMapsAsTheTableGrows(t *testing.T) {
	const tags = 60
	c, err := newCounts(tags)
	if err != nil {
		t.Fatal(err)
	}
	defer c.free()
	random := rand.New(rand.NewPCG(1, 2))
	want := map[edgeKey]total{}
	for range 200_000 {
		// Tags 0 and from 60 up belong to no class of this walk.
		key := edgeKey{random.Uint32N(tags + 2), random.Uint32N(tags + 2), 2 + 6*random.Uint32N(2), random.Uint32N(8)}
		size := random.Uint64N(100)
		frame := asm.Frame{Args: [6]uintptr{
			uintptr(mem.Of(c)), uintptr(key.from), uintptr(key.to), uintptr(key.kind), uintptr(key.field), uintptr(size),
		}}
		if countReference(&frame); frame.Args[0] != visitObjects {
			t.Fatalf("the callback returned %#x", frame.Args[0])
		}
		if min(key.from, key.to) > 0 && max(key.from, key.to) < tags {
			want[key] = total{want[key].objects + 1, want[key].bytes + size}
		}
	}
	got := map[edgeKey]total{}
	for e := range c.edges.all() {
		got[e.edgeKey] = e.total
	}
	if !maps.Equal(got, want) {
		t.Errorf("the table's %d edges differ from the map's %d", len(got), len(want))
	}
}
