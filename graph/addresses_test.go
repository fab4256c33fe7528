package graph

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMergedAddressesAreNumberedInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sets [3]Addresses
	added := map[Address]bool{}
	for range 2000 {
		page, set := Address(1+random.IntN(1000))<<(pageBits+random.IntN(2)*30), &sets[random.IntN(len(sets))]
		for range random.IntN(45) { // on both sides of what a sparse page takes
			address := page + Address(random.IntN(1<<pageBits))
			set.Add(address)
			added[address] = true
		}
	}
	sets[0].Merge(&sets[1])
	sets[0].Merge(&sets[2])
	if count := sets[0].number(); count != uint64(len(added)) {
		t.Fatalf("%d addresses, want %d", count, len(added))
	}
	for i, address := range slices.Sorted(maps.Keys(added)) {
		if got, next := sets[0].object(address), sets[0].object(address+1); got != Object(i+1) || (next != 0) != added[address+1] {
			t.Fatalf("%#x is object %d, want %d, and the next address is %d", address, got, i+1, next)
		}
	}
}
