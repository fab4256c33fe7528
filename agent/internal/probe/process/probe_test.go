package process

import (
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

func TestAReadingEachMinuteUntilTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readings := make(chan snapshot.Reading, 10)
		p := New(func(r *snapshot.Reading) { readings <- *r })
		for range 2 { // as after `heaptap set`
			if err := p.Configure(nil, options.Options{}); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(150 * time.Second)
		p.Stop(nil)
		time.Sleep(time.Hour)
		if len(readings) != 2 {
			t.Fatalf("%d readings in two and a half minutes", len(readings))
		}
		if got := (<-readings).Process; got.RSS == 0 || got.Descriptors < 3 || got.CPUTime == 0 || got.Limits.MilliCPUs == 0 {
			t.Errorf("the kernel's figures are %+v", got)
		}
	})
}

func TestARationBoundsTheCPUTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, minutes = 10 * time.Millisecond, 50
		var r ration
		var spent time.Duration
		cpu := mem.Clock(unix.CLOCK_THREAD_CPUTIME_ID)
		for range minutes * 60 {
			r.spend(func() {
				for end := cpu.Now() + int64(cost); cpu.Now() < end; {
				}
				spent += cost
			})
			time.Sleep(time.Second)
		}
		if allowed := (maxSavings+minutes*time.Minute)/timePerCPUTime + cost; spent > allowed || spent < 2*cost {
			t.Errorf("%v spent; want several reads, within %v", spent, allowed)
		}
	})
}
