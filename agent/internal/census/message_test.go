package census

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

func requireRows(t *testing.T, s *snapshot.Snapshot, want ...string) {
	t.Helper()
	var got []string
	for _, row := range s.Classes {
		got = append(got, fmt.Sprintf("%d %s in %d", row.Objects, row.Class.Name, row.Bytes))
	}
	for _, r := range s.References {
		got = append(got, fmt.Sprintf("%d %s.%s -> %s, %d samples", r.Count, r.Field.Owner, r.Field.Name, r.To.Name, r.Samples))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAMessageSurvivesItsRoundTrip(t *testing.T) {
	for _, refs := range []snapshot.RefsMode{snapshot.RefsSampled, snapshot.RefsExact} {
		t.Run(fmt.Sprint("refs", refs), func(t *testing.T) {
			h := newFakeHeap(t, refs)
			// A name of eight bytes needs no padding, and the other is in modified UTF-8.
			order, item := h.class("ab/Order", "item"), h.class("ab/It\xed\xa0\x81\xed\xb0\x80m", "none")
			h.add(3, order, h.add(2, item, 0))
			all := []string{"3 ab.Order in 72", "2 ab.It\U00010400m in 48", "3 ab.Order.item -> ab.It\U00010400m, 0 samples"}
			requireRows(t, h.snapshot(), all...)
			requireRows(t, h.snapshot(), all...) // with the names that the first message brought

			h.pass(true) // its message is passed over
			h.pass(false)
			if h.decoder.Decode(h.passes, new(snapshot.Snapshot)) {
				t.Error("a pass that was given up left a message")
			}
			requireRows(t, h.snapshot(), all...)

			// The class dies, and a new one gets its Klass.
			h.live = h.live[:2]
			requireRows(t, h.snapshot(), all[1])
			(mem.Address(order) + h.q.Field("Klass::_name")).Publish(h.symbol("ab/Reborn"))
			h.add(1, order, 0)
			requireRows(t, h.snapshot(), all[1], "1 ab.Reborn in 24")
		})
	}
}

func TestAClassThatGoesWhileReferencesAreSkippedLeavesNoName(t *testing.T) {
	h := newFakeHeap(t, snapshot.RefsSampled)
	class := h.class("ab/Old", "field")
	h.add(1, class, 0)
	for range snapshot.TrendSnapshots {
		h.snapshot()
	}
	h.live, schedule.lastRead = nil, math.MaxInt64 // however slow this machine is
	requireRows(t, h.snapshot())
	(mem.Address(class) + h.q.Field("Klass::_name")).Publish(h.symbol("ab/New"))
	h.add(1, class, 0)
	requireRows(t, h.snapshot(), "1 ab.New in 24")
}

func TestAReferenceIsExactOnlyIfEveryInstanceWasRead(t *testing.T) {
	h := newFakeHeap(t, snapshot.RefsSampled)
	common := h.class("ab/Common", "field")
	h.add(1, common, h.add(1, h.class("ab/Rare", "none"), 0)) // a first pass reads a class's first instances for certain
	h.add(100_000, common, 0)
	if references := h.snapshot().References; len(references) != 1 || references[0].Samples == 0 {
		t.Errorf("got %+v", references)
	}
}

func TestAPassMapsNoMemory(t *testing.T) {
	const classCount = 20_000
	h := newFakeHeap(t, snapshot.RefsSampled)
	last := h.add(1, h.class("ab/First", "none"), 0)
	for i := range classCount {
		last = h.add(3, h.class(fmt.Sprintf("com/example/service/handlers/RequestHandler%d", i), "successor"), last)
	}
	before := pool.mappedLate.Load()
	for _, complete := range []bool{true, true, false, true} {
		Reserve(classCount, 1)
		if !complete {
			h.pass(false)
		} else if s := h.snapshot(); len(s.Classes) != classCount+1 {
			t.Errorf("there are %d classes", len(s.Classes))
		}
	}
	if late := pool.mappedLate.Load() - before; late != 0 {
		t.Errorf("%d blocks were mapped in a pass", late)
	}
}

func TestWhichPassesReadReferences(t *testing.T) {
	h := newFakeHeap(t, snapshot.RefsSampled)
	filler, leaked := h.class("ab/Filler", "none"), h.class("ab/Leaked", "field")
	target := h.add(100_000, filler, 0)
	// require runs a step before each pass. In want, R is a pass with references.
	require := func(what, want string, step func()) {
		t.Helper()
		var got strings.Builder
		for range len(want) {
			step()
			got.WriteString(map[snapshot.RefsMode]string{snapshot.RefsSampled: "R", snapshot.RefsOff: "."}[h.snapshot().Refs])
			schedule.lastRead = math.MaxInt64 // however slow this machine is
		}
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", what, &got, want)
		}
	}
	period := strings.Repeat(".", mostSkipped) + "R"
	age := func() { schedule.lastRead = mem.Monotonic.Now() - int64(staleAfter) }
	require("a steady heap", "RRRRRR"+period, func() {})
	require("its collections are far apart", period, age)
	crept := h.class("ab/Crept", "none")
	require("a class creeps up", period, func() { h.add(2, crept, 0) })
	h.add(1000, filler, 0)
	require("it has grown once", ".RR"+period, func() {})
	require("the heap grows", ".RRRRRRRR"+period, func() { h.add(300, filler, 0) })
	require("a small leak begins beside that", ".RRRRRRRR"+period, func() { h.add(300, filler, 0); h.add(20, leaked, target) })
	require("it grows by a tenth each time", "..R..R", func() { h.add(len(h.live)/10, filler, 0) })
	require("its collections are far apart", "RRR", age)
	done := RequestReferences()
	require("snapshots are asked for", "RRR", func() {})
	done()
	require("no longer", period, func() {})
	SetRefs(snapshot.RefsExact)
	for range 2 * snapshot.TrendSnapshots {
		if h.snapshot().Refs != snapshot.RefsExact {
			t.Fatal("refs=exact skipped a pass")
		}
	}
}

func TestReleaseGivesBackAllThatPassesTook(t *testing.T) {
	h := newFakeHeap(t, snapshot.RefsSampled)
	h.add(100, h.class("ab/Plain", "none"), 0)
	h.snapshot()
	if Release(); pool.inUse != 0 {
		t.Errorf("%d bytes are still in use", pool.inUse)
	}
}
