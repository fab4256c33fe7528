package leaks

import (
	"fmt"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

// withKinds adds classes of one object each, as a framework has.
func withKinds(s *snapshot.Snapshot, kinds int) {
	for i := range kinds {
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: fmt.Sprint("lib.Part", i)}, Objects: 1, Bytes: 16})
	}
}

func TestStartUpIsNoPartOfATrend(t *testing.T) {
	carts := []uint64{0, 1000, 2000, 3000, 3000, 3000, 3000, 4000, 4000}
	for suspects, loadsClasses := range []bool{true, false} {
		history := hourly(len(carts), func(hour uint64) uint64 { return carts[hour] })
		for hour, s := range history {
			if withKinds(s, 10); loadsClasses {
				withKinds(s, 10<<min(hour, 3))
			}
		}
		if result := judge(t, history); len(result.Suspects) != suspects {
			t.Errorf("classes are loaded at first: %t; the suspects are %+v", loadsClasses, result.Suspects)
		}
	}
}

func TestStartUpStillCountsWhileSnapshotsAreFew(t *testing.T) {
	history := hourly(6, leaking)
	for hour, s := range history {
		withKinds(s, 10<<hour)
	}
	only(t, judge(t, history), "shop.Cache.byUser")
}

// sampled has the carts in an instance field, of which only a sample is read, and gives its estimated entries.
func sampled(history []*snapshot.Snapshot, container *snapshot.Class, entries func(hour uint64) uint64) []*snapshot.Snapshot {
	field := &snapshot.Field{Owner: cache.Name, Name: "byUser"}
	for hour, s := range history {
		n := entries(uint64(hour))
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: cache, Objects: 5000, Bytes: 80_000})
		s.References[0] = snapshot.Reference{From: cache, Field: field, To: container, Count: 5000, Bytes: 80_000, Samples: 20}
		s.Holdings[0] = snapshot.Holding{From: cache, Field: field, Container: container, Content: cart, Entries: n, Count: n, Bytes: n * cartSize}
	}
	return history
}

func TestASampleThatRisesIsALeakOnlyIfTheCountsRiseAsFast(t *testing.T) {
	warmUp := func(hour uint64) uint64 { return 10_000 * min(hour, 3) }
	for _, container := range []*snapshot.Class{{Name: "shop.Cart[]"}, {Name: "lib.Tree"}} {
		for suspects, pace := range []uint64{10, 400} {
			history := hourly(12, func(hour uint64) uint64 { return warmUp(hour) + pace*hour })
			result := judge(t, sampled(history, container, func(hour uint64) uint64 { return 400 * (hour + 1) }))
			held := 0
			for _, s := range result.Suspects {
				held += oneIf(s.Holder != "")
			}
			if held != suspects {
				t.Errorf("%s, with %d carts an hour: the suspects are %+v", container.Name, pace, result.Suspects)
			}
		}
	}
}

// The agent reads references in few snapshots once nothing grows. Those can each be at a peak.
func TestSnapshotsWithoutReferencesCountToo(t *testing.T) {
	history := hourly(30, func(hour uint64) uint64 {
		if hour > 5 && hour%8 != 5 {
			return 5000
		}
		return 1000 * hour
	})
	for hour, s := range history {
		if s.Holdings = s.Holdings[1:]; hour > 5 && hour%8 != 5 {
			s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
		}
	}
	if result := judge(t, history); len(result.Suspects) > 0 {
		t.Errorf("the suspects are %+v", result.Suspects)
	}
}

func TestGrowthThatEndsAfterTheLastReferencesIsNoLeak(t *testing.T) {
	for suspects, fullAt := range []uint64{9, 100} {
		history := hourly(16, func(hour uint64) uint64 { return leaking(min(hour, fullAt)) })
		for _, s := range history[8:] {
			s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
		}
		if result := judge(t, history); len(result.Suspects) != suspects {
			t.Errorf("full at the hour %d: the suspects are %+v", fullAt, result.Suspects)
		}
	}
}

func TestALeakStaysNamedHoweverItsReferencesAreSpaced(t *testing.T) {
	for _, inARow := range []int{6, 13} {
		for period := 2; period <= snapshot.ReferencePeriod; period += 7 {
			history := hourly(inARow+3*period, leaking)
			for i, s := range history[inARow:] {
				if (i+1)%period != 0 {
					s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
				}
			}
			run := snapshottest.Open(t, snapshottest.File(t, history...)).Runs()[0]
			for to := inARow; to <= len(history); to++ {
				if got := Analyze(run, Options{To: to}).Suspects; len(got) != 1 || got[0].Holder != "shop.Cache.byUser" {
					t.Errorf("%d in a row, then one in %d, up to %d: the suspects are %+v", inARow, period, to, got)
				}
			}
		}
	}
}

func TestAHandfulOfObjectsIsALeakOnlyIfTheyAreLarge(t *testing.T) {
	for suspects, size := range []uint64{70_000, 700_000} {
		history := hourly(12, func(hour uint64) uint64 { return (hour + 1) / 4 })
		for _, s := range history {
			more := s.Holdings[0].Entries * size
			s.Classes[1].Bytes, s.References[2].Bytes, s.References[2].Samples = s.Classes[1].Bytes+more, s.References[2].Bytes+more, 0
		}
		if result := judge(t, history); len(result.Suspects) != suspects {
			t.Errorf("carts of %d bytes: the suspects are %+v", size, result.Suspects)
		}
	}
}

func TestALambdaIsCountedApartFromItsSiblings(t *testing.T) {
	history := hourly(8, steady)
	leaked, other := &snapshot.Class{Name: "shop.App$$Lambda/0x0000000800c01000"}, &snapshot.Class{Name: "shop.App$$Lambda/0x0000000800c02000"}
	for hour, s := range history {
		n := leaking(uint64(hour))
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: leaked, Objects: n, Bytes: 16 * n}, snapshot.ClassCount{Class: other, Objects: 1, Bytes: 16})
	}
	if result := judge(t, history); len(result.Suspects) != 1 {
		t.Errorf("the suspects are %+v", result.Suspects)
	}
}

// Strings and arrays creep up in any JVM, and stop. That says nothing of a list that gets the same ones again and again.
func TestAClassThatCreptUpAndStoppedDoesNotEndAnotherGrowth(t *testing.T) {
	table := &snapshot.Class{Name: "java.lang.Object[]", JDK: true}
	history := hourly(16, func(hour uint64) uint64 { return 1000 + 5*min(hour, 9) })
	for hour, s := range history {
		h, n := &s.Holdings[0], 100_000*uint64(hour+1)
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: table, Objects: 1, Bytes: referenceBytes * n})
		if h.Entries, h.Count, h.Bytes = n, n, n*cartSize; hour >= 8 {
			s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
		}
	}
	if got := judge(t, history).Suspects; len(got) == 0 || got[0].Holder != "shop.Cache.byUser" {
		t.Errorf("the suspects are %+v", got)
	}
}
