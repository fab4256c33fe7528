package sites

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/snapshot"
)

func pairs(words ...uint64) (table []byte) {
	for _, word := range words {
		table = binary.NativeEndian.AppendUint64(table, word)
	}
	return table
}

func describe(t *Table, id uint64, name string) {
	t.Receive(&queue.Record{
		Kind: queue.Method, ID: id, Class: []byte("La/B;"), Name: []byte(name), File: []byte("B.java"), Table: pairs(0, 10, 5, 11),
	})
}

func allocate(t *Table, id, method uint64, class string, size, interval uint64) {
	t.Receive(&queue.Record{
		Kind: queue.Begin, ID: id, Amount: size, Interval: interval, Time: int64(id),
		Class: []byte(class), Name: []byte("pool-3-thread-14"), Table: pairs(method, 7),
	})
}

func newHeapTable() *Table { return NewTable(snapshot.HeapSite, func() {}) }

func surviveAll(t *Table) {
	ids := t.Followed()
	t.NoteCleared(ids, make([]bool, len(ids)), math.MaxInt64)
}

func TestOnlyWhatACollectionHasSeenIsAlive(t *testing.T) {
	table := newHeapTable()
	describe(table, 1, "make")
	for id := range uint64(4) {
		allocate(table, id+1, 1, "[B", 100, 0)
	}
	table.NoteCleared([]uint64{1, 2, 3, 4}, []bool{true, false, false, false}, 4)

	rows := table.AppendSites(nil)
	want := snapshot.Site{
		Class: "byte[]", Thread: "pool-#-thread-#", Stack: []string{"a.B.make(B.java:11)"},
		Objects: 4, Bytes: 400, LiveObjects: 2, LiveBytes: 200, Exact: true,
	}
	if fmt.Sprint(rows) != fmt.Sprint([]snapshot.Site{want}) {
		t.Errorf("got %+v", rows)
	}
	if dead := table.TakeForgotten(); !slices.Equal(dead, []uint64{1}) {
		t.Errorf("the references to delete are %v", dead)
	}
}

func TestEstimatesAreUnbiasedAtEverySize(t *testing.T) {
	const interval, volume = 4096, 100 << 20
	for _, size := range []uint64{24, 1000, 4096, 20_000} {
		random, table := rand.New(rand.NewPCG(1, size)), newHeapTable()
		distance := random.ExpFloat64() * interval
		for range volume / size {
			if distance -= float64(size); distance <= 0 {
				allocate(table, 0, 1, "[B", size, interval)
				distance = random.ExpFloat64() * interval
			}
		}
		if got := table.CloseWindow(false).Bytes; math.Abs(float64(got)/volume-1) > 0.02 {
			t.Errorf("objects of %d bytes add up to %d, want %d", size, got, volume)
		}
	}
}

func TestFoldingKeepsTheTotalsAndALateLeak(t *testing.T) {
	const busy, leak = 5 * MaxSites, 1 << 40
	table := newHeapTable()
	describe(table, leak, "leak")
	for i := range uint64(busy) {
		describe(table, i, fmt.Sprint("m", i))
		allocate(table, 0, i, fmt.Sprintf("La/C%d;", i%3000), 1<<20, 0)
		if i >= busy-2*MaxSites {
			allocate(table, i, leak, "[I", 16, 0)
		}
	}
	surviveAll(table)

	rows := table.AppendSites(nil)
	var bytes uint64
	for _, row := range rows {
		bytes += row.Bytes
		if row.Class == "int[]" && (row.LiveObjects != 2*MaxSites || len(row.Stack) != 1) {
			t.Errorf("the leak is %+v", row)
		}
	}
	const want = busy<<20 + 2*MaxSites*16
	if window := table.CloseWindow(true); len(rows) > MaxSites || bytes != want || window.Bytes != want {
		t.Errorf("%d rows hold %d bytes and the window %d, want %d", len(rows), bytes, window.Bytes, want)
	}
}

func TestThinningBoundsWhatIsFollowed(t *testing.T) {
	const objects = 10 * MaxFollowed
	table := newHeapTable()
	for id := range uint64(objects) {
		allocate(table, id+1, 1, "[B", 32, 0)
	}
	surviveAll(table)
	row, followed := table.AppendSites(nil)[0], len(table.Followed())
	if followed > MaxFollowed || followed+len(table.TakeForgotten()) != objects {
		t.Errorf("%d samples are followed, or references were lost", followed)
	}
	if row.Objects != objects || row.Exact || row.LiveObjects < objects*9/10 {
		t.Errorf("got %+v", row)
	}
}

func TestASampleOnItsWayKeepsItsNamesWhenMethodsAreForgotten(t *testing.T) {
	forgotten := 0
	table := NewTable(snapshot.OffHeapSite, func() { forgotten++ })
	for id := range uint64(maxMethods + 1) {
		describe(table, id, "old")
	}
	allocate(table, 0x1000, 3, "", 64, 256)
	row := table.AppendSites(nil)[0]
	if forgotten != 1 || row.Stack[0] != "a.B.old(B.java:11)" || row.LiveBytes != 256 {
		t.Errorf("forgot %d times, and got %+v", forgotten, row)
	}
	table.Receive(&queue.Record{Kind: queue.End, ID: 0x1000})
	if row := table.AppendSites(nil)[0]; row.LiveBytes != 0 || row.Bytes != 256 {
		t.Errorf("after the free: %+v", row)
	}
}
