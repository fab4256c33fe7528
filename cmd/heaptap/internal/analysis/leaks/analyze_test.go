package leaks

import (
	"math"
	"math/bits"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

var (
	cart    = &snapshot.Class{Name: "shop.Cart"}
	cache   = &snapshot.Class{Name: "shop.Cache"}
	hashMap = &snapshot.Class{Name: "java.util.HashMap", JDK: true}
	bytes   = &snapshot.Class{Name: "byte[]", JDK: true}
	byUser  = &snapshot.Field{Owner: "shop.Cache", Name: "byUser", Kind: snapshot.StaticField}
	archive = &snapshot.Field{Owner: "shop.Cache", Name: "archive", Kind: snapshot.StaticField}
	state   = &snapshot.Field{Owner: "shop.Cart", Name: "state"}
)

const (
	cartSize, stateSize = 24, 1000
	archived            = 50_000
)

// shop is a heap with so many carts in Cache.byUser, beside a fixed number in Cache.archive.
func shop(at time.Duration, carts uint64) *snapshot.Snapshot {
	all := carts + archived
	return &snapshot.Snapshot{
		Collection: snapshot.Collection{Time: snapshottest.Start.Add(at), Kind: snapshot.Full, Cause: "Ergonomics", Duration: time.Second},
		Classes:    []snapshot.ClassCount{{Class: cart, Objects: all, Bytes: all * cartSize}, {Class: bytes, Objects: all, Bytes: all * stateSize}, {Class: hashMap, Objects: 2, Bytes: 96}},
		Refs:       snapshot.RefsSampled,
		References: []snapshot.Reference{
			{From: cache, Field: byUser, To: hashMap, Count: 1, Bytes: 48},
			{From: cache, Field: archive, To: hashMap, Count: 1, Bytes: 48},
			{From: cart, Field: state, To: bytes, Count: all, Bytes: all * stateSize, Samples: 300},
		},
		Holdings: []snapshot.Holding{
			{From: cache, Field: byUser, Container: hashMap, Content: cart, Entries: carts, Count: carts, Bytes: carts * cartSize},
			{From: cache, Field: archive, Container: hashMap, Content: cart, Entries: archived, Count: archived, Bytes: archived * cartSize},
		},
	}
}

func hourly(n int, carts func(hour uint64) uint64) []*snapshot.Snapshot {
	var history []*snapshot.Snapshot
	for i := range n {
		history = append(history, shop(time.Duration(i)*time.Hour, carts(uint64(i))))
	}
	return history
}

func leaking(hour uint64) uint64 { return 1000 + 10_000*hour }

func judge(t *testing.T, history []*snapshot.Snapshot) Result {
	t.Helper()
	return judgeFile(t, snapshottest.File(t, history...))
}

func judgeFile(t *testing.T, path string) Result {
	t.Helper()
	runs := snapshottest.Open(t, path).Runs()
	return Analyze(runs[len(runs)-1], Options{})
}

func only(t *testing.T, result Result, holder string) Suspect {
	t.Helper()
	if len(result.Suspects) != 1 || result.Suspects[0].Class != cart.Name || result.Suspects[0].Holder != holder {
		t.Fatalf("want carts held by %q, got %+v", holder, result)
	}
	return result.Suspects[0]
}

func near(got, want float64) bool { return math.Abs(got-want) <= 0.02*want }

func TestSuspectHasRatePathAndForecast(t *testing.T) {
	s := only(t, judge(t, hourly(6, leaking)), "shop.Cache.byUser")
	const rate = 10_000 * (cartSize + stateSize)
	free := float64(snapshottest.Header(1).MaxHeap - (archived+leaking(5))*(cartSize+stateSize))
	if !near(s.BytesPerHour, rate) || !near(s.ObjectsPerHour, 10_000) || s.Objects != leaking(5) || !near(s.Exhaustion.Hours(), free/rate) || s.Snapshots != 6 {
		t.Errorf("got %+v", s)
	}
	if got := s.Path.String(); got != "static shop.Cache.byUser -> HashMap (51,000 entries) -> Cart" {
		t.Errorf("the path is %s", got)
	}
	if len(s.Companions) != 1 || s.Companions[0].Class != "byte[]" || !near(s.Companions[0].BytesPerHour, 10_000*stateSize) {
		t.Errorf("the companions are %v", s.Companions)
	}
}

func TestFiveSnapshotsGiveNoVerdict(t *testing.T) {
	if result := judge(t, hourly(5, leaking)); result.State != TooLittleData || result.Suspects != nil {
		t.Errorf("got %+v", result)
	}
}

func TestOnlyTheNewestProcessIsJudged(t *testing.T) {
	path := snapshottest.File(t, hourly(10, leaking)...)
	snapshottest.Write(t, path, snapshottest.Header(2), hourly(7, func(uint64) uint64 { return 500_000 })...)
	if result := judgeFile(t, path); result.Snapshots != 7 || result.State != Healthy || result.Suspects != nil {
		t.Errorf("got %+v", result)
	}
}

func TestWithoutReferencesTheClassIsStillNamed(t *testing.T) {
	history := hourly(8, leaking)
	for _, s := range history[:4] { // too late for six snapshots with references
		s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
	}
	// Nothing says that the arrays are the carts'.
	if got := judge(t, history).Suspects; len(got) != 2 || got[0].Holder != "" || !near(got[0].BytesPerHour+got[1].BytesPerHour, 10_000*(cartSize+stateSize)) {
		t.Errorf("got %+v", got)
	}
}

func TestBurstBeforeOutOfMemoryErrorDoesNotHideTheLeak(t *testing.T) {
	history := hourly(4, func(hour uint64) uint64 { return 1_000_000 * (hour + 1) })
	for i := range 50 {
		history = append(history, shop(3*time.Hour+time.Duration(i+1)*1100*time.Millisecond, 4_000_000))
	}
	result := judge(t, append(history, shop(4*time.Hour, 0)))
	if only(t, result, "shop.Cache.byUser"); result.State != OutOfMemory {
		t.Error("the heap is not said to be full")
	}
}

func TestLongSawtoothsNeverBeatWithTheChosenSnapshots(t *testing.T) {
	for period := uint64(2); period < 150; period += 1 + period/10 {
		tooth := func(hour uint64) uint64 { return 1000 + 100_000*(hour%period)/period }
		if result := judge(t, hourly(400, tooth)); result.Suspects != nil {
			t.Errorf("period %d: %+v", period, result.Suspects)
		}
		if period < 40 {
			only(t, judge(t, hourly(400, func(hour uint64) uint64 { return tooth(hour) + 500*hour })), "shop.Cache.byUser")
		}
	}
}

// The JVMTI walk sees a map's table and nodes, but not its size.
func TestTableThatDoubledIsALeakOnlyWhileItFills(t *testing.T) {
	nodes := &snapshot.Class{Name: "java.util.HashMap$Node[]", JDK: true}
	table, element := &snapshot.Field{Owner: hashMap.Name, Name: "table", JDK: true}, &snapshot.Field{Kind: snapshot.ArrayElement}
	for limit, suspects := range map[uint64]int{35_000: 0, 1_000_000: 1} {
		history := hourly(6, func(hour uint64) uint64 { return min(10_000*(hour+1), limit) })
		for _, s := range history {
			carts := s.Holdings[0].Entries
			size := uint64(4) << bits.Len64(carts)
			s.Classes, s.Holdings = append(s.Classes, snapshot.ClassCount{Class: nodes, Objects: 1, Bytes: size}), nil
			s.References = append(s.References,
				snapshot.Reference{From: hashMap, Field: table, To: nodes, Count: 1, Bytes: size},
				snapshot.Reference{From: nodes, Field: element, To: cart, Count: carts, Bytes: carts * cartSize})
		}
		got := judge(t, history).Suspects
		if len(got) != suspects || suspects > 0 && got[0].Holder != "" {
			t.Errorf("up to %d carts: got %+v", limit, got)
		}
	}
}

func TestSearchThatGaveWayToAPauseIsNoFall(t *testing.T) {
	for gap := range 6 {
		history := hourly(6, leaking)
		history[gap].Holdings = history[gap].Holdings[1:]
		only(t, judge(t, history), "shop.Cache.byUser")

		history = hourly(6, func(hour uint64) uint64 { return uint64(20_000 * (1 - math.Pow(0.78, float64(hour+1)))) })
		history[gap].Holdings = history[gap].Holdings[1:]
		if got := judge(t, history).Suspects; got != nil {
			t.Errorf("a filling cache without snapshot %d: %v", gap+1, got[0].Evidence)
		}
	}
}

func TestNoiseThatHappensToFallIsNoHandover(t *testing.T) {
	history := hourly(8, func(hour uint64) uint64 { return 300 * (hour + 1) })
	for i, gone := range []uint64{60, 1500, 4700, 1000, 900, 2700, 500, 5200} {
		s := history[i]
		s.Classes[0].Objects -= gone
		s.Holdings[1].Entries -= gone
	}
	only(t, judge(t, history), "shop.Cache.byUser")
}

func TestSnapshotsInMidWorkDoNotChangeTheVerdict(t *testing.T) {
	const inFlight = 80_000
	for suspects, carts := range []func(uint64) uint64{func(hour uint64) uint64 { return min(leaking(hour), 35_000) }, leaking} {
		for at := range 6 {
			history := hourly(7, carts)
			for _, s := range history {
				s.Cause = "System.gc()"
			}
			for _, minutes := range []int{40, 20} {
				busy := shop(time.Duration(at)*time.Hour+time.Duration(minutes)*time.Minute, carts(uint64(at))+inFlight*uint64(minutes)/40)
				history = slices.Insert(history, at+1, busy)
			}
			if got := judge(t, history).Suspects; len(got) != suspects {
				t.Errorf("with two after the hour %d: got %+v, want %d", at, got, suspects)
			}
		}
	}
}

func TestAFewRequestedSnapshotsDoNotHideALongRun(t *testing.T) {
	for _, from := range []int{0, 34} {
		history := hourly(40, func(hour uint64) uint64 { return leaking(max(hour, 6)) })
		for _, s := range history[from:][:6] {
			s.Cause = "System.gc()"
		}
		if s := only(t, judge(t, history), "shop.Cache.byUser"); s.Snapshots < 30 {
			t.Errorf("it grew over %d snapshots", s.Snapshots)
		}
	}
}

func TestAFewLargeArraysDoNotSetTheSizeOfTheSmallOnes(t *testing.T) {
	history := hourly(8, steady)
	for hour, s := range history {
		large := 5 * uint64(hour)
		s.Classes[1].Objects, s.Classes[1].Bytes = s.Classes[1].Objects+large, s.Classes[1].Bytes+large*mb
	}
	if got, all := judge(t, history).Suspects, history[7].Classes[1].Bytes; len(got) != 1 || got[0].Bytes > all {
		t.Errorf("all arrays take %d bytes; got %+v", all, got)
	}
}

func TestClockSetBack(t *testing.T) {
	history := hourly(8, leaking)
	history[4].Time, history[5].Time = history[2].Time, history[2].Time
	if s := only(t, judge(t, history), "shop.Cache.byUser"); s.BytesPerHour <= 0 || s.BytesPerHour > 1e9 {
		t.Errorf("got %+v", s)
	}
}

func TestLeakAmongThousandsOfFluctuatingClasses(t *testing.T) {
	for _, shape := range []snapshottest.Shape{
		{Snapshots: 6, Leak: 500}, {Snapshots: 6}, {Snapshots: 14, Leak: 500}, {Snapshots: 14}, {Snapshots: 100, Leak: 500}, {Snapshots: 100},
	} {
		shape.Classes, shape.References = 3000, 5000
		path := filepath.Join(t.TempDir(), "app.htap")
		shape.Write(t, path)
		suspects := judgeFile(t, path).Suspects
		if len(suspects) != min(shape.Leak, 1) || len(suspects) == 1 && suspects[0].Holder != snapshottest.LeakHolder {
			t.Errorf("%+v: %d suspects", shape, len(suspects))
			for _, s := range suspects {
				t.Log(s.Class, s.Holder, s.Evidence)
			}
		}
	}
}

func BenchmarkAnalyzeWeek(b *testing.B) {
	path := filepath.Join(b.TempDir(), "week.htap")
	snapshottest.Week.Write(b, path)
	run := snapshottest.Open(b, path).Runs()[0]
	for b.Loop() {
		if suspects := Analyze(run, Options{}).Suspects; len(suspects) != 1 {
			b.Fatalf("%d suspects", len(suspects))
		}
	}
}

// At start-up everything rises together. Here the carts' boxes are empty, and other boxes lead to the reports.
func TestWhatRoseOnceIsNotChargedWithAllThatItsClassesLeadTo(t *testing.T) {
	const carts, small, reportSize = 10_000, 16, 4000
	box, shelf, report := &snapshot.Class{Name: "lib.Box"}, &snapshot.Class{Name: "lib.Shelf"}, &snapshot.Class{Name: "lib.Report"}
	history := hourly(12, func(hour uint64) uint64 { return 1 + carts*min(hour/2, 1) })
	for _, s := range history {
		n := s.Holdings[0].Entries
		add := func(from, to *snapshot.Class, objects, size uint64) {
			s.Classes = append(s.Classes, snapshot.ClassCount{Class: to, Objects: objects, Bytes: objects * size})
			s.References = append(s.References, snapshot.Reference{From: from, Field: &snapshot.Field{Owner: from.Name, Name: "part"}, To: to, Count: n, Bytes: n * size})
		}
		add(cart, box, 2*n, small)
		add(box, shelf, n, small)
		add(shelf, report, n, reportSize)
	}
	stayed := judge(t, history).Stayed
	i := slices.IndexFunc(stayed, func(s Suspect) bool { return s.Holder == "shop.Cache.byUser" })
	if i < 0 || math.Abs(float64(stayed[i].Growth)/(carts*(cartSize+stateSize+small))-1) > 0.05 {
		t.Errorf("got %+v", stayed)
	}
}

func TestAClassIsNeverSaidToGainMoreThanItDid(t *testing.T) {
	const step = 12 * mb
	history := hourly(6, steady)
	for hour, s := range history {
		arrays := &s.Classes[1]
		arrays.Objects += []uint64{0, 20, 22, 50, 60, 73}[hour]
		arrays.Bytes += step * uint64(oneIf(hour >= 3))
		s.Refs, s.References, s.Holdings = snapshot.RefsOff, nil, nil
	}
	result := judge(t, history)
	if all := slices.Concat(result.Suspects, result.Stayed); len(all) != 1 || all[0].Growth > step {
		t.Errorf("%+v", all)
	}
}
