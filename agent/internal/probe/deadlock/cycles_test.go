package deadlock

import (
	"slices"
	"testing"
)

func TestOnlyLastingCyclesAreReportedAndOnce(t *testing.T) {
	graph := waitGraph{}
	var got []string
	for reading := range int64(20) {
		got = append(got, graph.update(map[int64]wait{
			1: {"bystander", "A", 2, 1},
			2: {"left", "B", 3, 1},
			3: {"right", "A", 2, reading / 10}, // interrupted once
			4: {"busy", "C", 5, reading},
			5: {"also busy", "D", 4, 1},
			6: {"patient", "E", 7, 1},
		})...)
	}
	want := []string{`deadlock: "left" waits for B, held by "right"; "right" waits for A, held by "left"`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
