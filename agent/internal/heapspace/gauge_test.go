package heapspace

import (
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

const megabyte = 1 << 20

func TestFootprint(t *testing.T) {
	g1 := packing{shared: [2]sharedRegion{{megabyte, megabyte}}, unit: megabyte}
	zgc := func(version string, maxHeap uint64) packing {
		return zgcPages(nil, snapshot.Header{Version: version, MaxHeap: maxHeap})
	}
	for _, c := range []struct {
		name       string
		packing    packing
		size, want uint64
	}{
		{"no regions", packing{}, megabyte + 16, megabyte + 16},
		{"two to a region", g1, 350_000, megabyte / 2},
		{"humongous", g1, megabyte/2 + 16, megabyte},
		{"just over a region", g1, megabyte + 16, 2 * megabyte},
		{"no medium pages", zgc("17.0.9", 64*megabyte), 300_000, 2 * megabyte},
		{"medium pages of 32 MB", zgc("17.0.9", 8192*megabyte), megabyte + 16, 32 * megabyte / 31},
		{"medium pages of one size", zgc("11.0.21", 64*megabyte), megabyte + 16, 32 * megabyte / 31},
		{"a large page", zgc("25", 8192*megabyte), 4*megabyte + 16, 6 * megabyte},
	} {
		if got := c.packing.footprint(c.size); got != c.want {
			t.Errorf("%s: %d bytes take %d, want %d", c.name, c.size, got, c.want)
		}
	}
}

func TestCollectionsWithoutASnapshot(t *testing.T) {
	g, start := NewGauge(nil, snapshot.Header{MaxHeap: 100}), time.Now()
	ended := func(kind snapshot.Kind, began, end time.Duration, used uint64) snapshot.Collection {
		return snapshot.Collection{Kind: kind, Time: start.Add(end), Duration: end - began, UsedAfter: used}
	}
	g.Measure(&snapshot.Snapshot{Collection: ended(snapshot.Full, 2, 3, 30), Classes: []snapshot.ClassCount{{Bytes: 30}}}, Arrays{Largest: 10})
	g.Observe(ended(snapshot.Concurrent, 1, 4, 90))
	g.Observe(ended(snapshot.Young, 5, 6, 90))
	if g.Latest().IsFull() {
		t.Errorf("garbage counts as alive: %+v", g.Latest())
	}
	if g.Observe(ended(snapshot.Concurrent, 7, 8, 60)); !g.Latest().IsFull() {
		t.Errorf("there is no room to double the array: %+v", g.Latest())
	}
}
