package process

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
)

// A ration is 1 ms of CPU time a minute, of which a hundred minutes' worth can be saved up.
// The probe has five, so that together they stay under 0.01% of a core.
const (
	timePerCPUTime = 60_000
	maxSavings     = 100 * time.Minute
)

// ration bounds the cost of a figure that is slow to read in a large process, or is wanted
// often in a burst of collections. The zero value has its full savings.
type ration struct{ paidUntil time.Time }

// spend calls read, unless the ration is used up.
func (r *ration) spend(read func()) {
	now := time.Now()
	if r.paidUntil.After(now) {
		return
	}
	if earliest := now.Add(-maxSavings); r.paidUntil.Before(earliest) {
		r.paidUntil = earliest
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cpu := mem.Clock(unix.CLOCK_THREAD_CPUTIME_ID)
	start := cpu.Now()
	read()
	r.paidUntil = r.paidUntil.Add(time.Duration(cpu.Now()-start) * timePerCPUTime)
}
