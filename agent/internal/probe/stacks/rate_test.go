package stacks

import (
	"testing"
	"time"
)

func TestSamplingTakesItsShareOfACore(t *testing.T) {
	const least, most, sampleCost = 32 << 10, 256 << 20, 5000
	var r rate
	r.reset(least, most, 0)
	now := int64(0)
	// allocate returns the share of the time that samples took.
	allocate := func(bytesPerSecond int64, length time.Duration) float64 {
		start, samples := now, 0
		for ; now-start < int64(length); samples++ {
			now += int64(r.interval.Load()) * int64(time.Second) / bytesPerSecond
			r.spend(now, sampleCost)
		}
		return float64(samples*sampleCost) / float64(now-start)
	}
	for _, bytesPerSecond := range []int64{1 << 30, 8 << 30, 100 << 20} {
		allocate(bytesPerSecond, 30*time.Second)
		if share := allocate(bytesPerSecond, time.Minute); share < 0.95/400 || share > 1.05/400 {
			t.Errorf("at %d bytes a second sampling takes 1/%.0f of a core", bytesPerSecond, 1/share)
		}
	}
	if allocate(1<<20, time.Minute); r.interval.Load() != least {
		t.Errorf("a slow application has the interval %d", r.interval.Load())
	}
	if allocate(1<<40, time.Second); r.interval.Load() != most {
		t.Errorf("the fastest application has the interval %d", r.interval.Load())
	}
}
