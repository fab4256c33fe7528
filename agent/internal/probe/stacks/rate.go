package stacks

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// rate moves a sampler's interval so that sampling takes a 400th of one core. JVM threads run
// this code, so it is runtime-free. Its layout is that of heaptap_rate.
type rate struct {
	interval    atomic.Uint64 // the mean bytes between samples
	least, most uint64
	since, cost atomic.Int64 // in nanoseconds: when the interval was last set, and what samples have cost since
}

const (
	coreShare = 400
	// The interval is reconsidered once an allowance is spent, however fast, so that a short run
	// still has enough samples. The allowance grows with the interval.
	allowancePerByte = 48 // nanoseconds
	longestAllowance = int64(25 * time.Millisecond)
	longestPeriod    = int64(10 * time.Second)
)

func (r *rate) reset(least, most uint64, now int64) {
	r.least, r.most = least, most
	r.interval.Store(least)
	r.since.Store(now)
	r.cost.Store(0)
}

// spend adds the cost of a sample, and reports whether it has set the interval anew.
//
//go:nosplit
func (r *rate) spend(now, cost int64) bool {
	interval, since := r.interval.Load(), r.since.Load()
	spent, elapsed := r.cost.Add(cost), now-since
	if spent < min(int64(interval)*allowancePerByte, longestAllowance) && elapsed < longestPeriod {
		return false
	}
	if elapsed <= 0 || !r.since.CompareAndSwap(since, now) {
		return false // another thread is setting it
	}
	r.cost.Store(0)

	largestStep := int64(2)
	if spent >= longestAllowance {
		largestStep = 4
	}
	next := int64(interval) * min(spent*coreShare, elapsed*largestStep) / elapsed
	r.interval.Store(min(max(uint64(next), r.least), r.most))
	return true
}

// onSample is heaptap_spend.
//
//go:nosplit
func onSample(frame *asm.Frame) {
	r, now, cost := mem.At[rate](mem.Address(frame.Args[0])), int64(frame.Args[1]), int64(frame.Args[2])
	if r.spend(now, cost) {
		frame.Return(1)
	} else {
		frame.Return(0)
	}
}
