package trend

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const least = 3

// clockOf has a point at each of the hours, after so many gigabytes of work; none if there are none.
func clockOf(hours, work Series) *Clock {
	c := new(Clock)
	for i, hour := range hours {
		var allocated uint64
		if work != nil {
			allocated = uint64(1e9 * (1 + work[i]))
		}
		c.Add(time.Unix(0, 0).Add(time.Duration(hour*float64(time.Hour))), allocated, i)
	}
	return c
}

func evenClock(n int) *Clock { return clockOf(curve(n, func(x float64) float64 { return x }), nil) }

func grows(c *Clock, y Series) bool { return c.Fit(y, least).Shape == Growing }

func curve(n int, at func(x float64) float64) Series {
	y := make(Series, n)
	for i := range y {
		y[i] = at(float64(i))
	}
	return y
}

func TestGrowthTellsLeaksFromOtherCurves(t *testing.T) {
	for name, test := range map[string]struct {
		y     Series
		leaks bool
	}{
		"linear":                     {Series{10, 20, 30, 40, 50, 60}, true},
		"beside much stable data":    {Series{1e9, 1e9 + 5, 1e9 + 10, 1e9 + 15, 1e9 + 20, 1e9 + 25}, true},
		"uneven":                     {Series{10, 14, 31, 36, 52, 58}, true},
		"with a dip":                 {Series{10, 22, 20, 40, 50, 60}, true},
		"once seen in mid-work":      {Series{10, 20, 70, 30, 40, 50, 60}, true},
		"accelerating":               {Series{10, 20, 40, 80, 160, 320}, true},
		"after a warm-up":            {Series{0, 1000, 1010, 1020, 1030, 1040}, true},
		"after a long warm-up":       {curve(32, func(x float64) float64 { return 1000*min(x, 12) + 10*x }), true},
		"beginning late":             {curve(32, func(x float64) float64 { return 100 + 10*max(x-23, 0) }), true},
		"resuming after a warm-up":   {curve(24, func(x float64) float64 { return 50*min(x, 2) + 10*max(x-16, 0) }), true},
		"collected once more":        {Series{10, 20, 30, 40, 50, 50}, true},
		"in bursts":                  {curve(32, func(x float64) float64 { return 100 * math.Floor((x+3)/6) }), true},
		"beneath a sawtooth":         {curve(32, func(x float64) float64 { return 10*x + 60*math.Mod(x, 4) }), true},
		"slowing a little":           {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.93, x) }), true},
		"beneath a cache that fills": {curve(16, func(x float64) float64 { return 20*x - 1000*math.Pow(0.5, x) }), true},
		"as the machine gets busy":   {Series{521, 2161, 3641, 5121, 6561, 7641, 8681, 9401}, true},
		"ever slower to add to":      {curve(12, func(x float64) float64 { return 1000 * math.Sqrt(x+1) }), true},
		"partly evicted":             {Series{6000, 5000, 11000, 10000, 16000, 15000, 21000, 20000}, true},
		"after a start-up peak":      {curve(32, func(x float64) float64 { return 10*x + 5000*max(2-x, 0) }), true},

		"flat":                     {Series{10, 10, 10, 10, 10, 10}, false},
		"one step":                 {Series{10, 10, 10, 90, 90, 90}, false},
		"one late step":            {Series{10, 10, 10, 10, 10, 90}, false},
		"filled":                   {Series{10, 20, 30, 40, 40, 40}, false},
		"filled late":              {curve(32, func(x float64) float64 { return 10 * min(x, 27) }), false},
		"nearly filled":            {Series{100, 200, 300, 400, 430, 430}, false},
		"approaching a limit":      {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.65, x) }), false},
		"approaching it later":     {curve(32, func(x float64) float64 { return 1e6 - 1e6*math.Pow(0.88, x) }), false},
		"filling ever more slowly": {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.8, x) }), false},
		"and for longer":           {curve(32, func(x float64) float64 { return 1e6 - 1e6*math.Pow(0.96, x) }), false},
		"with a few popular keys":  {curve(12, func(x float64) float64 { return 1000 * math.Log(x+2) }), false},
		"filled and fluctuating":   {Series{2200, 6500, 10000, 10600, 10000, 11300}, false},
		"filled at the last":       {curve(30, func(x float64) float64 { return 10 * min(x, 27) }), false},
		"one step half way":        {Series{83, 83, 83, 83, 99, 99, 99, 99}, false},
		"a step after a spike":     {Series{10, 10, 70, 10, 40, 40, 40}, false},
		"warm-up, then one event":  {Series{0, 50, 75, 75, 75, 75, 75, 75, 75, 75, 120, 150}, false},
		"a tooth":                  {Series{50, 10, 20, 30, 40, 50}, false},
		"long teeth":               {curve(32, func(x float64) float64 { return 100 * math.Mod(x+1, 11) }), false},
		"daily load":               {curve(32, func(x float64) float64 { return 1000 - 500*math.Cos(x/3.4) }), false},
		"shrinking":                {Series{60, 50, 40, 30, 20, 10}, false},
	} {
		if got := grows(evenClock(len(test.y)), test.y); got != test.leaks {
			t.Errorf("%s: %v grows = %v", name, test.y, got)
		}
	}
}

func TestShapes(t *testing.T) {
	for name, test := range map[string]struct {
		y    Series
		want Fit
	}{
		"noise":      {Series{10, 30, 12, 28, 15, 31}, Fit{}},
		"a step":     {Series{10, 10, 10, 90, 90, 90}, Fit{Shape: Stepped, Start: 2, End: 5, Gain: 80}},
		"a cache":    {Series{0, 64, 96, 112, 120, 124}, Fit{Shape: Levelling, End: 5, Gain: 124}},
		"slowing":    {Series{0, 60, 115, 165, 210, 250}, Fit{Shape: Growing, End: 5, Gain: 250, PerHour: 50, Slows: true}},
		"start-up":   {Series{0, 1000, 1010, 1020, 1030, 1040}, Fit{Shape: Growing, Start: 1, End: 5, Gain: 40, PerHour: 10}},
		"late start": {Series{5, 5, 15, 25, 35, 45}, Fit{Shape: Growing, Start: 1, End: 5, Gain: 40, PerHour: 10}},
	} {
		if got := evenClock(6).Fit(test.y, least); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestGrowthIsMeasuredAgainstWork(t *testing.T) {
	hours := Series{0, 1, 2, 3, 4, 5, 6, 7}
	idle, falling := Series{0, 10, 20, 30, 30, 30, 30, 30}, Series{0, 640, 960, 1120, 1200, 1240, 1260, 1270}
	for _, y := range []Series{idle, falling} {
		if fit := clockOf(hours, y).Fit(y, least); fit.Shape != Growing || fit.Slows {
			t.Errorf("%v in step with the work: %+v", y, fit)
		}
		if grows(clockOf(hours, hours), y) {
			t.Errorf("%v grows under a steady load", y)
		}
	}
	if fit := clockOf(hours, idle).Fit(idle, least); fit.PerHour != 10 {
		t.Errorf("idle hours have changed the rate to %v", fit.PerHour)
	}
	if fit := clockOf(hours, curve(8, func(x float64) float64 { return x * x * x })).Fit(hours, least); fit.Shape != Growing || fit.Slows {
		t.Errorf("a timer's leak under a rising load: %+v", fit)
	}
}

func TestABufferThatFillsSteadilyNeverSeemsToStop(t *testing.T) {
	for n := 6; n <= MaxPoints; n++ {
		y := curve(n, func(x float64) float64 { return math.Exp2(math.Ceil(math.Log2(1000 * (x + 1)))) })
		if fit := evenClock(n).FitCapacity(y, 1); fit.Shape != Growing {
			t.Errorf("%v: %+v", y, fit)
		}
	}
}

func TestOneBurstOfWorkDoesNotHideThatACacheIsFull(t *testing.T) {
	if c := clockOf(Series{0, 1, 2, 3, 4, 5}, Series{0, 40, 42, 44, 46, 48}); grows(c, Series{4, 8, 12, 14, 14, 14}) {
		t.Error("it grows")
	}
}

func TestUnevenSnapshotsWithoutWork(t *testing.T) {
	c := clockOf(Series{0, 0.1, 0.2, 3, 3.1, 9}, nil)
	if !grows(c, Series{0, 10, 20, 300, 310, 900}) || !grows(c, Series{10, 20, 30, 40, 50, 60}) || grows(c, Series{10, 20, 30, 40, 50, 50}) {
		t.Error("growth may keep pace with the time or the snapshots, but not stand still for long")
	}
}

func TestTrickleIsNotCreditedWithTheWarmUpBeforeIt(t *testing.T) {
	// The hash nodes of a Tomcat whose sessions have all been made by the fifth snapshot.
	y := Series{15809, 20724, 25479, 30479, 35479, 35479, 35479, 35479, 35482, 35482, 35485, 35482, 35485, 35485, 35485, 35485, 35485, 35485}
	hours := Series{0, 1.18, 1.87, 2.44, 3, 3.49, 3.93, 4.28, 4.65, 4.93, 5.31, 5.62, 5.87, 6.13, 6.42, 6.66, 6.95, 7.18}
	if fit := clockOf(hours, nil).Fit(y, least); fit.Shape == Growing && fit.Gain > 100 {
		t.Errorf("got %+v", fit)
	}
}

func TestNoiseSeldomGrowsAndSeldomHidesGrowth(t *testing.T) {
	const trials = 5000
	random := rand.New(rand.NewPCG(1, 2))
	for n, tolerated := range map[int]float64{6: 0.01, 12: 0.003, 32: 0.002} {
		c, invented, missed := evenClock(n), 0.0, 0.0
		for range trials {
			if grows(c, curve(n, func(float64) float64 { return 1e4 + 100*random.NormFloat64() })) {
				invented++
			}
			if !grows(c, curve(n, func(x float64) float64 { return 1e4 + 100*random.NormFloat64() + 3000*x/float64(n) })) {
				missed++
			}
		}
		t.Logf("%d snapshots: %.2f%% invented, %.2f%% missed", n, 100*invented/trials, 100*missed/trials)
		if invented > tolerated*trials || missed > 0.03*trials {
			t.Errorf("%d snapshots: %v invented and %v missed of %d", n, invented, missed, trials)
		}
	}
}

func TestDoublingBuffers(t *testing.T) {
	c := evenClock(6)
	for _, test := range []struct {
		y     Series
		leaks bool
	}{
		{Series{1, 2, 4, 4, 8, 8}, true},
		{Series{2, 4, 4, 8, 8, 8}, true},
		{Series{2, 4, 8, 8, 8, 8}, false},
		{Series{1, 4, 8, 8, 8, 8}, false},
		{Series{4, 4, 4, 4, 8, 8}, false},
		{Series{1, 2, 8, 4, 8, 8}, false},
	} {
		if got := c.FitCapacity(test.y, 1).Shape == Growing; got != test.leaks {
			t.Errorf("%v doubles = %v", test.y, got)
		}
	}
}

// G1 counts a small program's allocation in steps of half a megabyte.
func TestRoughWorkDoesNotHideThatACacheLevelsOff(t *testing.T) {
	entries := Series{4245, 7293, 9443, 11033, 12150, 12973}
	for _, work := range []Series{{0, 1.9, 2.8, 3.7, 4.6, 5.5}, {0, 1.9, 2.8, 3.7, 5.0, 5.5}, {0, 1.9, 3.3, 4.2, 4.6, 5.1}} {
		for i := range work {
			work[i] /= 1000 // megabytes
		}
		c := clockOf(Series{0, 1, 2, 3, 4, 5}, work)
		c.AllowForRounding("G1")
		if fit := c.Fit(entries, least); fit.Shape != Levelling {
			t.Errorf("after the work %v it is %+v", work, fit)
		}
	}
}

func TestALeakUnderASmallAndFallingLoadDoesNotLevelOff(t *testing.T) {
	entries, work := Series{0, 3200, 4800, 5600, 6000, 6200}, Series{0, 3.2e-3, 4.8e-3, 5.6e-3, 6e-3, 6.2e-3} // 6 MB in all
	for _, collector := range []string{"Serial", "G1"} {
		c := clockOf(Series{0, 1, 2, 3, 4, 5}, work)
		c.AllowForRounding(collector)
		if fit := c.Fit(entries, least); fit.Shape != Growing || fit.Slows {
			t.Errorf("on %s it is %+v", collector, fit)
		}
	}
}

func TestAPageOfZGCIsNoBurstOfWork(t *testing.T) {
	hours, entries := Series{0, 1, 2, 3, 4, 5}, Series{4000, 8000, 12_000, 14_000, 14_000, 14_000}
	for isIdleAtTheEnd, work := range map[bool]Series{false: {0, 6e-3, 8e-3, 28e-3, 28e-3, 30e-3}, true: {0, 40e-3, 80e-3, 100e-3, 102e-3, 104e-3}} {
		c := clockOf(hours, work)
		if c.AllowForRounding("ZGC"); grows(c, entries) != isIdleAtTheEnd {
			t.Errorf("after the work %v it is %+v", work, c.Fit(entries, least))
		}
	}
}
