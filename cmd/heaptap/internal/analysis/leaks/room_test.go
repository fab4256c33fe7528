package leaks

import (
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

func TestTheSameObjectsAgainAreALeakOnlyIfTheyTakeRoom(t *testing.T) {
	array := &snapshot.Class{Name: "java.lang.Object[]", JDK: true}
	for suspects, grows := range []bool{false, true} {
		var history []*snapshot.Snapshot
		for hour := range uint64(8) {
			entries, slots := 100_000*(hour+1), uint64(1_000_000)
			if grows {
				slots = entries
			}
			s := shop(time.Duration(hour)*time.Hour, 10)
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: array, Objects: 1, Bytes: slots * referenceBytes})
			s.Holdings[0].Entries, s.Holdings[0].Count, s.Holdings[0].Bytes = entries, entries, entries*cartSize
			history = append(history, s)
		}
		if result := judge(t, history); len(result.Suspects) != suspects {
			t.Errorf("the array grows: %t; the suspects are %+v", grows, result.Suspects)
		}
	}
}

func TestAMetricsSampleThatFillsIsNoSuspect(t *testing.T) {
	values := &snapshot.Field{Owner: "com.codahale.metrics.ExponentiallyDecayingReservoir", Name: "values"}
	reservoir := &snapshot.Class{Name: values.Owner}
	history := hourly(8, leaking)
	for _, s := range history {
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: reservoir, Objects: 100, Bytes: 4800})
		s.References[0].From, s.References[0].Field = reservoir, values
		s.Holdings[0].From, s.Holdings[0].Field = reservoir, values
	}
	if result := judge(t, history); len(result.Suspects) > 0 {
		t.Errorf("the suspects are %+v", result.Suspects)
	}
}

func TestAFewEntriesAreNoLeakOfAClassThatStandsStill(t *testing.T) {
	history := hourly(12, func(hour uint64) uint64 { return 10_000 * min(hour, 2) })
	for hour, s := range history {
		s.Holdings[0].Entries = 2 * uint64(hour)
	}
	if result := judge(t, history); len(result.Suspects) > 0 {
		t.Errorf("the suspects are %+v", result.Suspects)
	}
}
