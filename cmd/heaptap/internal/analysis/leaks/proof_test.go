package leaks

import (
	"testing"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestALateLeakIsProvenOnlyByGraphsOfItsTime(t *testing.T) {
	const begins, none = 14, -1
	run := snapshottest.Open(t, snapshottest.File(t, hourly(24, func(hour uint64) uint64 { return leaking(max(hour, begins) - begins) })...)).Runs()[0]
	for _, test := range []struct {
		graphs   []int // their hours
		baseline int
		proven   bool
	}{
		{[]int{5}, none, false},
		{[]int{5, 10}, 5, false},
		{[]int{20}, none, true},
		{[]int{2, 10, 20}, 10, true},
		{[]int{5, 16, 18, 22}, 16, true},
		{[]int{5, 22, 22}, 5, true},
	} {
		options, baseline := Options{}, none
		for _, hour := range test.graphs {
			options.Graphs = append(options.Graphs, &graphs.Source{Header: graph.Header{Time: run.Entries[hour].Time.Add(time.Minute)}})
		}
		options.Holders = func(earlier, _ *graphs.Source) (*ownership.Result, error) {
			if earlier != nil {
				baseline = int(earlier.Time.Sub(snapshottest.Start).Hours())
			}
			field := &ownership.Node{Holder: "shop.Cache.byUser", Path: "static shop.Cache.byUser", Weight: ownership.Weight{Bytes: mb, Growth: mb}}
			return &ownership.Result{Compared: earlier != nil, Tree: &ownership.Node{Children: []*ownership.Node{field}}}, nil
		}
		if s := only(t, Analyze(run, options), "shop.Cache.byUser"); s.Proven != test.proven || baseline != test.baseline {
			t.Errorf("with graphs at the hours %v: proven is %v, against the hour %d", test.graphs, s.Proven, baseline)
		}
	}
}

func TestLoadersThatDoNotPileUpAreALeakOnlyIfNobodyCanWantThem(t *testing.T) {
	for _, test := range []struct {
		holder    string
		replaced  bool
		snapshots int
		suspects  int
	}{
		{"shop.Scripts.compiled", false, 8, 0},
		{"shop.Scripts.compiled", false, 2, 1},
		{"shop.Events.listeners", true, 8, 1},
		{"java.sql.DriverManager.registeredDrivers", false, 8, 1},
	} {
		run := snapshottest.Open(t, snapshottest.File(t, hourly(test.snapshots, steady)...)).Runs()[0]
		loaders := []ownership.StaleLoaders{{Class: "shop.Loader", Count: 5, Replaced: test.replaced}}
		result := Analyze(run, Options{
			Graphs: []*graphs.Source{{Header: graph.Header{Time: run.Entries[1].Time}}},
			Holders: func(_, _ *graphs.Source) (*ownership.Result, error) {
				return &ownership.Result{Tree: &ownership.Node{}, Holders: []ownership.Holder{{Name: test.holder, Kind: ownership.Static, Loaders: loaders}}}, nil
			},
		})
		if len(result.Suspects) != test.suspects {
			t.Errorf("%+v: the suspects are %+v", test, result.Suspects)
		}
	}
}

func TestWhatAGraphGivesToAnotherHolderStaysInTheRate(t *testing.T) {
	run := snapshottest.Open(t, snapshottest.File(t, hourly(8, leaking)...)).Runs()[0]
	const table, carts = 3 * mb, 70_000 * (cartSize + stateSize)
	field := &ownership.Node{Holder: "shop.Cache.byUser", Path: "static shop.Cache.byUser", Weight: ownership.Weight{Bytes: table, Growth: table}}
	nearer := ownership.Holder{Name: "shop.Index.all", Weight: ownership.Weight{Bytes: carts, Growth: carts}, Release: ownership.Release{AlsoHeldBy: []string{field.Holder}}}
	s := only(t, Analyze(run, Options{
		Graphs: []*graphs.Source{{Header: graph.Header{Time: run.Entries[0].Time}}, {Header: graph.Header{Time: run.Entries[7].Time}}},
		Holders: func(_, _ *graphs.Source) (*ownership.Result, error) {
			return &ownership.Result{Compared: true, Tree: &ownership.Node{Children: []*ownership.Node{field}}, Holders: []ownership.Holder{nearer}}, nil
		},
	}), field.Holder)
	if !s.Proven || !near(s.BytesPerHour, carts/7) {
		t.Errorf("%+v", s)
	}
}

func TestLoadersThatNobodyHoldsInTheGraphAreNoLeak(t *testing.T) {
	loader := &snapshot.Class{Name: "shop.ScriptClassLoader"}
	history := hourly(8, steady)
	for hour, s := range history {
		n := 100 * uint64(hour+1)
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: loader, Objects: n, Bytes: 80 * n})
	}
	run := snapshottest.Open(t, snapshottest.File(t, history...)).Runs()[0]
	for suspects, held := range []int{1, 800} {
		h := graphtest.NewHeap()
		class, loaders := h.Class(loader.Name, 0), make([]graph.Object, held)
		for i := range loaders {
			loaders[i] = h.New(class)
		}
		h.Static(h.Class("shop.App", 0), "loaders", h.Array(h.Class("java.lang.Object[]", 0), 0, loaders...))
		result := Analyze(run, Options{
			Graphs: []*graphs.Source{{Header: graph.Header{Time: run.Entries[7].Time}}},
			Holders: func(_, _ *graphs.Source) (*ownership.Result, error) {
				return ownership.Analyze(h.Graph(t), ownership.Options{}), nil
			},
		})
		if len(result.Suspects) != suspects {
			t.Errorf("with %d in the graph, the suspects are %+v", held, result.Suspects)
		}
	}
}
