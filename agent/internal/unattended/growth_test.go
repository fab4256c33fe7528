package unattended

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// graphsOf returns which of n snapshots get a graph, counting from 1. The heap is in megabytes.
func graphsOf(n int, heap func(i float64) float64) (at []int) {
	var g growth
	for i := 1; i <= n; i++ {
		live, now := uint64(1e6*heap(float64(i))), time.Unix(int64(i), 0)
		if g.observe(live, now) {
			g.noteGraph(live, 0, now)
			at = append(at, i)
		}
	}
	return at
}

func TestGrowthGraphsFollowTheFloor(t *testing.T) {
	for name, test := range map[string]struct {
		heap func(i float64) float64
		want []int
	}{
		"steady":                {func(float64) float64 { return 1000 }, []int{6}},
		"a trickle":             {func(i float64) float64 { return 1000 + i/100 }, []int{6}},
		"a slow leak":           {func(i float64) float64 { return 1000 + 1.1*i }, []int{6, 16, 26, 36}},
		"a faster leak":         {func(i float64) float64 { return 1000 + 10*min(i, 15) }, []int{6, 11, 16, 21}},
		"a late leak":           {func(i float64) float64 { return 1000 + 4*max(i-25, 0) }, []int{6, 33, 38}},
		"after a start-up peak": {func(i float64) float64 { return 1000 + 1.1*i + 2000*max(2-i, 0) }, []int{6, 17, 27, 37}},
		"after a spike":         {func(i float64) float64 { return 1000 + 1.1*i + 2000*max(1-math.Abs(i-8), 0) }, []int{6, 8, 16, 26, 36}},
	} {
		if got := graphsOf(40, test.heap); !slices.Equal(got, test.want) {
			t.Errorf("%s: graphs at the snapshots %v, want %v", name, got, test.want)
		}
	}
}

func TestASteadyHeapStopsTakingGraphs(t *testing.T) {
	const snapshots = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, heap := range map[string]func(i float64) float64{
		"noise":      func(float64) float64 { return 1000 + 200*random.Float64() },
		"a sawtooth": func(i float64) float64 { return 1000 + 30*math.Mod(i, 20) },
		"daily load": func(i float64) float64 { return 1000 - 200*math.Cos(i/15) + 20*random.Float64() },
	} {
		at := graphsOf(snapshots, heap)
		if late := slices.DeleteFunc(slices.Clone(at), func(i int) bool { return i < snapshots/100 }); len(at) > 12 || len(late) > 3 {
			t.Errorf("%s: graphs at the snapshots %v", name, at)
		}
	}
}
