package offheap

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// This file runs on Java threads, inside Unsafe's methods, so it is runtime-free.
//
// A block is what malloc returned, so the JVM's own methods and ours can free each other's. A
// counted block is told from the others by a trailer in its last usable word: its size and whether
// it is a sample, masked with its address and a key.

const (
	trailerSize = 8
	sampledBit  = 1       // sizes are whole words
	largeBlock  = 1 << 20 // is always a sample
)

// key is new each time that counting starts, so older trailers no longer count.
var key atomic.Uint64

// block is an address from malloc, and how many bytes malloc_usable_size gives for it.
type block struct{ address, usable mem.Address }

//go:nosplit
func (b block) trailer() *uint64 { return mem.At[uint64](b.address + b.usable&^7 - trailerSize) }

//go:nosplit
func (b block) mask() uint64 { return (uint64(b.address) ^ key.Load()) * asm.HashFactor }

// counter is one thread's share of the live bytes: an atomic add would cost more than the JVM's
// own methods do. When its thread ends it passes, with its sum, to another.
type counter struct {
	taken  atomic.Uint32 // first, for offheap.c to clear
	live   int64
	random uint64
	_      [104]byte // so that no two share a cache line
}

var (
	counters [512]counter
	// shared serves the threads that found none free.
	shared counter
)

//go:nosplit
func takeCounter() *counter {
	for i := range counters {
		if c := &counters[i]; c.taken.Load() == 0 && c.taken.CompareAndSwap(0, 1) {
			c.random ^= uint64(mem.Of(c)) ^ key.Load()
			return c
		}
	}
	return &shared
}

// counterAt returns the counter in a thread-local variable, which it fills at the first call.
//
//go:nosplit
func counterAt(variable mem.Address) *counter {
	own := mem.At[mem.Address](variable)
	if *own == 0 {
		*own = mem.Of(takeCounter())
	}
	return mem.At[counter](*own)
}

//go:nosplit
func (c *counter) add(bytes int64) {
	if c == &shared {
		atomic.AddInt64(&c.live, bytes)
	} else {
		c.live += bytes
	}
}

// liveBytes sums the counted blocks that were not seen to be freed, under any key.
func liveBytes() int64 {
	live := atomic.LoadInt64(&shared.live)
	for i := range counters {
		live += atomic.LoadInt64(&counters[i].live)
	}
	return live
}

// track counts a new block, and reports whether it is a sample: by a chance of size in interval,
// and never if that is 0.
//
//go:nosplit
func (c *counter) track(b block, size, interval uint64) (sampled bool) {
	c.add(int64(size))
	c.random = c.random*6364136223846793005 + 1442695040888963407 // Knuth's MMIX
	sampled = (size >= largeBlock || (c.random>>32)*interval>>32 < size) && interval != 0
	if sampled {
		size |= sampledBit
	}
	*b.trailer() = size ^ b.mask()
	return sampled
}

// untrack takes a block off the count, and returns its size and sampledBit; 0 if it was not counted.
//
//go:nosplit
func (c *counter) untrack(b block) uint64 {
	if b.usable < trailerSize {
		return 0
	}
	trailer := *b.trailer() ^ b.mask()
	if trailer >= uint64(b.usable&^7) {
		return 0
	}
	*b.trailer() = 0
	c.add(-int64(trailer &^ sampledBit))
	return trailer
}

// onAllocate is heaptap_unsafe_state's track.
//
//go:nosplit
func onAllocate(frame *asm.Frame) {
	c, b := counterAt(mem.Address(frame.Args[0])), block{mem.Address(frame.Args[1]), mem.Address(frame.Args[2])}
	size, interval := uint64(frame.Args[3]), uint64(frame.Args[4])
	switch {
	case !c.track(b, size, interval):
		frame.Return(notSampled)
	case size >= largeBlock:
		frame.Return(sampledAlways)
	default:
		frame.Return(sampledByChance)
	}
}

// onFree is heaptap_unsafe_state's untrack.
//
//go:nosplit
func onFree(frame *asm.Frame) {
	c, b := counterAt(mem.Address(frame.Args[0])), block{mem.Address(frame.Args[1]), mem.Address(frame.Args[2])}
	frame.Return(uintptr(c.untrack(b)))
}
