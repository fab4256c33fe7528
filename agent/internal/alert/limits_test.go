package alert

import (
	"slices"
	"testing"

	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

const megabyte = 1 << 20

// heapOf has a class a.Big, half of it in each of two loaders, and a class a.Small.
func heapOf(big, small uint64) *snapshot.Snapshot {
	heap := snapshot.HeapSpace{Taken: (big + small) * megabyte, Capacity: 96 * megabyte}
	return &snapshot.Snapshot{Heap: heap, Classes: []snapshot.ClassCount{
		{Class: &snapshot.Class{Name: "a.Big", LoaderID: 1}, Bytes: big * megabyte / 2},
		{Class: &snapshot.Class{Name: "a.Big", LoaderID: 2}, Bytes: big * megabyte / 2},
		{Class: &snapshot.Class{Name: "a.Small"}, Bytes: small * megabyte},
	}}
}

func TestEachAlertIsRaisedOnce(t *testing.T) {
	var a thresholds
	for i, step := range []struct {
		big, small uint64
		want       []string
	}{
		{49, 1, nil},
		{50, 1, []string{"a.Big takes 50 MiB, 50% of the maximum heap"}},
		{60, 1, nil},
		{30, 1, nil},
		{60, 30, []string{"live objects take 90 MiB, 94% of the 96 MiB that the heap can hold"}},
		{20, 30, nil},
		{60, 30, []string{"a.Big takes 60 MiB, 60% of the maximum heap"}},
	} {
		var got []string
		for _, raised := range a.check(heapOf(step.big, step.small), options.Defaults(), 100*megabyte) {
			got = append(got, raised.message)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestUnknownMaximumRaisesNothing(t *testing.T) {
	s := heapOf(60, 30)
	s.Heap.Capacity = 0
	if raised := new(thresholds).check(s, options.Defaults(), 0); len(raised) > 0 {
		t.Errorf("raised %+v", raised)
	}
}

func TestTopLine(t *testing.T) {
	var a thresholds
	for _, step := range []struct {
		big, small uint64
		want       string
	}{
		{40, 10, "top: a.Big 40 MiB, a.Small 10 MiB"},
		{30, 20, "top: a.Big 30 MiB (-10 MiB), a.Small 20 MiB (+10 MiB)"},
	} {
		if got := a.topLine(heapOf(step.big, step.small), 5); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}
