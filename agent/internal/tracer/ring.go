package tracer

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
)

const (
	blockSize = 256<<10 - 64
	// maxStall is how long a pause waits for a full ring from which nothing is taken.
	maxStall = 2 * time.Second
)

// ring is the memory through which a trace hands its streams to a goroutine, even from a child
// process. So the trace itself never writes to a file. The blocks follow it.
type ring struct {
	outcome atomic.Uint32
	mask    uint64 // the number of blocks, less one
	_       [48]byte

	marked, written atomic.Uint64 // objects
	sent, received  atomic.Uint64 // blocks
	_               [32]byte
}

type block struct {
	filled  atomic.Uint64 // 1 + the number of the block that this place holds
	size    uint32
	segment uint32
	stream  graph.Stream
	_       [47]byte
	data    [blockSize]byte
}

//go:nosplit
func (r *ring) block(number uint64) *block {
	return mem.Index[block](mem.Of(r)+mem.SizeOf[ring](), mem.Address(number&r.mask))
}

// stop ends the trace, unless it has ended.
//
//go:nosplit
func (r *ring) stop(why outcome) { r.outcome.CompareAndSwap(uint32(running), uint32(why)) }

//go:nosplit
func (r *ring) result() outcome { return outcome(r.outcome.Load()) }

func (r *ring) hasFailed() bool {
	result := r.result()
	return result != running && result != finished
}

// awaitBlock waits for a block's place to be free, and reports whether it is.
//
//go:nosplit
func (t *tracing) awaitBlock(number uint64) bool {
	var since int64
	for last := ^uint64(0); ; idle() {
		received := t.ring().received.Load()
		switch {
		case number-received <= t.ring().mask:
			return true
		case t.hasStopped():
			return false
		case received != last:
			last, since = received, mem.Monotonic.Now()
		case !t.inChild && mem.Monotonic.Now()-since > int64(maxStall):
			t.stop(stalled)
		}
	}
}

// awaitBacklog returns once the ring is three quarters full, or the trace has ended. Until then,
// compressing would only take a processor from the trace.
func (r *ring) awaitBacklog() {
	for r.result() == running && 4*r.sent.Load() < 3*r.mask {
		time.Sleep(2 * time.Millisecond)
	}
}

// receive passes on the blocks in order, until the trace has ended and none is left, or it has failed.
func (r *ring) receive(take func(*block) error) error {
	for number := uint64(0); ; {
		result, b := r.result(), r.block(number)
		switch {
		case r.hasFailed():
			return nil
		case b.filled.Load() == number+1:
			if err := take(b); err != nil {
				r.stop(writeFailed)
				return err
			}
			number++
			r.received.Store(number)
		case result == finished:
			return nil
		default:
			time.Sleep(200 * time.Microsecond)
		}
	}
}
