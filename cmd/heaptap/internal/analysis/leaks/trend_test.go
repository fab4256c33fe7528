package leaks

import (
	"math"
	"math/rand/v2"
	"testing"
)

func evenClock(n int) clock {
	var c clock
	for i := range n {
		c.hours, c.ordinal = append(c.hours, float64(i)), append(c.ordinal, float64(i+1))
	}
	return c
}

func curve(n int, at func(x float64) float64) series {
	y := make(series, n)
	for i := range y {
		y[i] = at(float64(i))
	}
	return y
}

func TestGrowthTellsLeaksFromOtherCurves(t *testing.T) {
	for name, test := range map[string]struct {
		y     series
		leaks bool
	}{
		"linear":                     {series{10, 20, 30, 40, 50, 60}, true},
		"beside much stable data":    {series{1e9, 1e9 + 5, 1e9 + 10, 1e9 + 15, 1e9 + 20, 1e9 + 25}, true},
		"uneven":                     {series{10, 14, 31, 36, 52, 58}, true},
		"with a dip":                 {series{10, 22, 20, 40, 50, 60}, true},
		"accelerating":               {series{10, 20, 40, 80, 160, 320}, true},
		"after a warm-up":            {series{0, 1000, 1010, 1020, 1030, 1040}, true},
		"after a long warm-up":       {curve(32, func(x float64) float64 { return 1000*min(x, 12) + 10*x }), true},
		"beginning late":             {curve(32, func(x float64) float64 { return 100 + 10*max(x-23, 0) }), true},
		"collected once more":        {series{10, 20, 30, 40, 50, 50}, true},
		"in bursts":                  {curve(32, func(x float64) float64 { return 100 * math.Floor((x+3)/6) }), true},
		"beneath a sawtooth":         {curve(32, func(x float64) float64 { return 10*x + 60*math.Mod(x, 4) }), true},
		"slowing a little":           {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.93, x) }), true},
		"beneath a cache that fills": {curve(16, func(x float64) float64 { return 20*x - 1000*math.Pow(0.5, x) }), true},
		"as the machine gets busy":   {series{521, 2161, 3641, 5121, 6561, 7641, 8681, 9401}, true},
		"ever slower to add to":      {curve(12, func(x float64) float64 { return 1000 * math.Sqrt(x+1) }), true},
		"partly evicted":             {series{6000, 5000, 11000, 10000, 16000, 15000}, true},
		"after a start-up peak":      {curve(32, func(x float64) float64 { return 10*x + 5000*max(2-x, 0) }), true},

		"flat":                     {series{10, 10, 10, 10, 10, 10}, false},
		"one step":                 {series{10, 10, 10, 90, 90, 90}, false},
		"one late step":            {series{10, 10, 10, 10, 10, 90}, false},
		"filled":                   {series{10, 20, 30, 40, 40, 40}, false},
		"filled late":              {curve(32, func(x float64) float64 { return 10 * min(x, 27) }), false},
		"nearly filled":            {series{100, 200, 300, 400, 430, 430}, false},
		"approaching a limit":      {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.65, x) }), false},
		"approaching it later":     {curve(32, func(x float64) float64 { return 1e6 - 1e6*math.Pow(0.88, x) }), false},
		"filling ever more slowly": {curve(6, func(x float64) float64 { return 1000 - 1000*math.Pow(0.8, x) }), false},
		"and for longer":           {curve(32, func(x float64) float64 { return 1e6 - 1e6*math.Pow(0.96, x) }), false},
		"with a few popular keys":  {curve(12, func(x float64) float64 { return 1000 * math.Log(x+2) }), false},
		"filled and fluctuating":   {series{2200, 6500, 10000, 10600, 10000, 11300}, false},
		"filled at the last":       {curve(30, func(x float64) float64 { return 10 * min(x, 27) }), false},
		"one step half way":        {series{83, 83, 83, 83, 99, 99, 99, 99}, false},
		"a tooth":                  {series{50, 10, 20, 30, 40, 50}, false},
		"long teeth":               {curve(32, func(x float64) float64 { return 100 * math.Mod(x+1, 11) }), false},
		"daily load":               {curve(32, func(x float64) float64 { return 1000 - 500*math.Cos(x/3.4) }), false},
		"shrinking":                {series{60, 50, 40, 30, 20, 10}, false},
	} {
		if _, got := evenClock(len(test.y)).growth(test.y, leastObjects); got != test.leaks {
			t.Errorf("%s: %v grows = %v", name, test.y, got)
		}
	}
}

func TestGrowthMayKeepPaceWithTimeOrWithWork(t *testing.T) {
	c := evenClock(6)
	c.hours = series{0, 0.1, 0.2, 3, 3.1, 9}
	for _, y := range []series{{0, 10, 20, 300, 310, 900}, {10, 20, 30, 40, 50, 60}} {
		if _, ok := c.growth(y, leastObjects); !ok {
			t.Errorf("%v does not grow", y)
		}
	}
	if _, ok := c.growth(series{10, 20, 30, 40, 50, 50}, leastObjects); ok {
		t.Error("a long standstill is taken for growth")
	}
}

func TestTrickleIsNotCreditedWithTheWarmUpBeforeIt(t *testing.T) {
	// The hash nodes of a Tomcat whose sessions have all been made by the fifth snapshot.
	y := series{15809, 20724, 25479, 30479, 35479, 35479, 35479, 35479, 35482, 35482, 35485, 35482, 35485, 35485, 35485, 35485, 35485, 35485}
	c := evenClock(len(y))
	c.hours = series{0, 1.18, 1.87, 2.44, 3, 3.49, 3.93, 4.28, 4.65, 4.93, 5.31, 5.62, 5.87, 6.13, 6.42, 6.66, 6.95, 7.18}
	if w, ok := c.growth(y, leastObjects); ok && c.gain(y, w) > leastEntries {
		t.Errorf("it gains %.0f in %v", c.gain(y, w), w)
	}
}

func TestNoiseSeldomGrowsAndSeldomHidesGrowth(t *testing.T) {
	const trials = 5000
	random := rand.New(rand.NewPCG(1, 2))
	for n, tolerated := range map[int]float64{6: 0.01, 12: 0.003, 32: 0.002} {
		c, invented, missed := evenClock(n), 0.0, 0.0
		for range trials {
			if _, ok := c.growth(curve(n, func(float64) float64 { return 1e4 + 100*random.NormFloat64() }), leastObjects); ok {
				invented++
			}
			if _, ok := c.growth(curve(n, func(x float64) float64 { return 1e4 + 100*random.NormFloat64() + 3000*x/float64(n) }), leastObjects); !ok {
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
		y     series
		leaks bool
	}{
		{series{1, 2, 4, 4, 8, 8}, true},
		{series{2, 4, 4, 8, 8, 8}, true},
		{series{1, 4, 8, 8, 8, 8}, false},
		{series{4, 4, 4, 4, 8, 8}, false},
		{series{1, 2, 8, 4, 8, 8}, false},
	} {
		if got := c.doubles(test.y, 1); got != test.leaks {
			t.Errorf("%v doubles = %v", test.y, got)
		}
	}
}
