package leaks

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

const mb = 1 << 20

func steady(uint64) uint64 { return 1000 }

// with changes the process of each hour.
func with(history []*snapshot.Snapshot, change func(hour uint64, p *snapshot.Process)) []*snapshot.Snapshot {
	for i, s := range history {
		change(uint64(i), &s.Process)
	}
	return history
}

// judgeWithError judges a history in which memory ran out after so many snapshots.
func judgeWithError(t *testing.T, history []*snapshot.Snapshot, after int, resource snapshot.Resource, options Options) Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.htap")
	w := snapshot.NewWriter(path, snapshottest.Header(4711), 0)
	for i, s := range history {
		err := w.WriteSnapshot(s)
		if i+1 == after && err == nil {
			err = w.WriteOutOfMemory(snapshot.OutOfMemory{Time: s.Time.Add(time.Second), Resource: resource, Message: "no room"})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return Analyze(snapshottest.Open(t, path).Runs()[0], options)
}

func TestEachStateHasItsFirstLineAndNextStep(t *testing.T) {
	const full = 3_900_000
	once := func(carts uint64) func(uint64) uint64 {
		return func(hour uint64) uint64 { return carts * uint64(oneIf(hour == 0)) }
	}
	for name, test := range map[string]struct {
		history  []*snapshot.Snapshot
		errorAt  int
		resource snapshot.Resource
		state    State
		says     string
	}{
		"died after one snapshot, and unwound": {
			hourly(2, once(full)), 1, snapshot.HeapResource, OutOfMemory,
			`^the JVM ran out of heap \(no room\); ~4.0 GB of shop.Cart is held by shop.Cache.byUser\n.*heaptap holders 4711`,
		},
		"one allocation failed long ago": {hourly(9, steady), 1, snapshot.HeapResource, OutOfMemory, "with room to spare, and ran on"},
		"no thread could start":          {hourly(2, steady), 2, snapshot.ThreadsResource, OutOfMemory, "^the JVM ran out of threads"},
		"full and steady": {
			history: hourly(8, func(uint64) uint64 { return full }), state: NearlyFull,
			says: `^nearly full: heap at 94%, 4.0 GB of 4.3 GB; ~4.0 GB of shop.Cart is held by shop.Cache.byUser`,
		},
		"few descriptors left": {
			history: with(hourly(1, steady), func(_ uint64, p *snapshot.Process) { p.Descriptors, p.Limits.Descriptors = 1000, 1024 }),
			state:   NearlyFull, says: "^nearly full: file descriptors at 98%, 1,000 of 1,024",
		},
		"growing": {history: hourly(8, leaking), state: Growing, says: "^shop.Cart keeps growing, held by shop.Cache.byUser; heap full in about 17 days"},
		"one step": {
			history: hourly(8, func(hour uint64) uint64 { return 1000 + 30_000*min(hour/4, 1) }), state: GrewAndStayed,
			says: "^grew and stayed: the live heap went from 52 MB to 83 MB",
		},
		"healthy": {
			history: with(hourly(8, steady), func(hour uint64, p *snapshot.Process) { p.Allocated = 1e9 * (hour + 1) }),
			state:   Healthy, says: "^no leak found in 8 snapshots over 7 h and 7.0 GB of allocation\n$",
		},
		"short": {history: hourly(5, leaking), state: TooLittleData, says: "there are 5, and it takes 6\n.*`heaptap holders 4711` answers now"},
	} {
		got := judgeWithError(t, test.history, test.errorAt, test.resource, Options{})
		isSick := test.state == OutOfMemory || test.state == NearlyFull || test.state == Growing
		if text := got.Headline + "\n" + got.Next; got.State != test.state || got.Fails() != isSick || !regexp.MustCompile(test.says).MatchString(text) {
			t.Errorf("%s: %s: %s", name, got.State, text)
		}
	}
}

func TestTimerOnSerialNeedsForce(t *testing.T) {
	path, header := filepath.Join(t.TempDir(), "app.htap"), snapshottest.Header(7)
	header.Collector = "Serial"
	snapshottest.Write(t, path, header, hourly(2, steady)...)
	if next := judgeFile(t, path).Next; !regexp.MustCompile("`heaptap set 7 interval=10s.force=on`").MatchString(next) {
		t.Error(next)
	}
}

func TestEachResourceCountsDownToItsOwnLimit(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(hour uint64, p *snapshot.Process)
		kind     Kind
		exhausts snapshot.Resource
		hours    float64
	}{
		"metaspace": {
			func(hour uint64, p *snapshot.Process) { p.Metaspace, p.Limits.Metaspace = (30+10*hour)*mb, 200*mb },
			Metaspace, snapshot.MetaspaceResource, 10,
		},
		"direct buffers": {
			func(hour uint64, p *snapshot.Process) { p.DirectBuffers, p.Limits.DirectBuffers = (1+hour)*mb, 100*mb },
			OffHeap, snapshot.DirectBuffersResource, 92,
		},
		"direct buffers in a small container": {
			func(hour uint64, p *snapshot.Process) {
				p.DirectBuffers, p.Limits.DirectBuffers, p.Cgroup, p.Limits.Cgroup = (1+hour)*mb, 1000*mb, (73+hour)*mb, 100*mb
			},
			OffHeap, snapshot.CgroupResource, 20,
		},
		"threads": {
			func(hour uint64, p *snapshot.Process) { p.ThreadsLive, p.Limits.Threads = 30+10*hour, 400 },
			Thread, snapshot.ThreadsResource, 30,
		},
		"descriptors": {
			func(hour uint64, p *snapshot.Process) { p.Descriptors, p.Limits.Descriptors = 30+10*hour, 1000 },
			Descriptor, snapshot.DescriptorsResource, 90,
		},
		"malloc": {
			func(hour uint64, p *snapshot.Process) {
				p.HeapResident, p.RSS, p.Limits.RSS = 100*mb, (300+100*hour)*mb, 8000*mb
			},
			OffHeap, snapshot.RSSResource, 70,
		},
	} {
		// A leak of heap beside it would take longer.
		got := judge(t, with(hourly(8, leaking), test.change)).Suspects
		if len(got) != 2 || got[0].Kind != test.kind || got[0].Exhausts != test.exhausts || !near(got[0].Exhaustion.Hours(), test.hours) || got[1].Exhaustion != 0 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestHeapPagesThatAreFirstUsedAreNoLeak(t *testing.T) {
	history := with(hourly(8, steady), func(hour uint64, p *snapshot.Process) {
		p.HeapResident, p.RSS, p.Limits.RSS = 400*(hour+1)*mb, (100+410*(hour+1))*mb, 8000*mb
	})
	if got := judge(t, history); got.State != Healthy {
		t.Errorf("got %+v", got)
	}
}

func TestOptionsNarrowTheVerdict(t *testing.T) {
	history := hourly(16, func(hour uint64) uint64 { return leaking(min(hour, 8)) })
	for _, test := range []struct {
		options Options
		state   State
	}{
		{Options{To: 9}, Growing},
		{Options{To: 9, Ignore: []string{"Cache.byUser"}}, GrewAndStayed},
		{Options{To: 9, Ignore: []string{"shop.Cart"}}, GrewAndStayed},
		{Options{To: 9, Ignore: []string{"User", ""}}, Growing},
		{Options{To: 9, MinGrowth: 70 * mb}, Growing},
		{Options{To: 9, MinGrowth: 90 * mb}, GrewAndStayed},
		{Options{From: 9}, Healthy},
		{Options{From: 12}, TooLittleData},
		{Options{From: 99}, TooLittleData},
	} {
		if got := judgeWithError(t, history, 0, 0, test.options); got.State != test.state {
			t.Errorf("%+v: %s", test.options, got.Headline)
		}
	}
}

func TestSharesAddUpAndNameOnlyWhatWasMeasured(t *testing.T) {
	s := shop(0, 10_000)
	s.Classes[1].Objects, s.Classes[1].Bytes = s.Classes[1].Objects+5, s.Classes[1].Bytes+5*mb // some local's
	got := map[string]uint64{}
	for class, shares := range Shares(s) {
		for _, share := range shares {
			got[class+" "+share.Path.String()] += share.Bytes
		}
	}
	for path, bytes := range map[string]uint64{
		"shop.Cart static shop.Cache.byUser -> HashMap (10,000 entries) -> Cart":  10_000 * cartSize,
		"shop.Cart static shop.Cache.archive -> HashMap (50,000 entries) -> Cart": archived * cartSize,
		"byte[] shop.Cart.state -> byte[]":                                        60_000 * stateSize,
		"byte[] ":                                                                 5 * mb,
	} {
		if got[path] != bytes {
			t.Errorf("%s has not %d bytes: %v", path, bytes, got)
		}
	}

	s.References[2].Count *= 3 // the same arrays, more than once
	if shares := Shares(s)["byte[]"]; len(shares) != 1 || shares[0].Path != nil {
		t.Errorf("got %+v", shares)
	}
}

func TestNoHolderBehindASoftReference(t *testing.T) {
	soft := &snapshot.Class{Name: "java.lang.ref.SoftReference", JDK: true}
	referent := &snapshot.Field{Owner: "java.lang.ref.Reference", Name: "referent", Kind: snapshot.SoftReferent, JDK: true}
	memo, items := &snapshot.Class{Name: "shop.Memo"}, &snapshot.Field{Owner: "shop.Memo", Name: "items"}
	history := hourly(8, leaking)
	for _, s := range history {
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: soft, Objects: 1, Bytes: 40}, snapshot.ClassCount{Class: memo, Objects: 1, Bytes: 16})
		s.References = append(s.References, snapshot.Reference{From: soft, Field: referent, To: memo, Count: 1, Bytes: 16})
		s.Holdings[0].From, s.Holdings[0].Field = memo, items
	}
	only(t, judge(t, history), "")
}

func TestAHeapIsNeverSaidToHaveGrownToLess(t *testing.T) {
	history := hourly(8, func(hour uint64) uint64 { return 1000 + 30_000*min(hour/4, 1) })
	history[0].Classes = append(history[0].Classes, snapshot.ClassCount{Class: &snapshot.Class{Name: "shop.Import"}, Objects: 1, Bytes: 100 * mb})
	if got := judge(t, history).Headline; !regexp.MustCompile("^grew and stayed: the live heap went from 52 MB to 83 MB").MatchString(got) {
		t.Error(got)
	}
}
