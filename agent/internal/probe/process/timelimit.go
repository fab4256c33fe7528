package process

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/guard"
)

// timeLimited runs calls that may block for long, one at a time. The zero value is ready.
type timeLimited struct{ busy atomic.Bool }

// run reports whether call ended in time. A late call goes on, and no other starts until it ends.
func (l *timeLimited) run(timeout time.Duration, call func()) bool {
	if l.busy.Swap(true) {
		return false
	}
	done := make(chan struct{})
	guard.Go(func() {
		defer close(done)
		defer l.busy.Store(false)
		call()
	})
	select {
	case <-done:
		return true
	case <-time.After(timeout):
		return false
	}
}
