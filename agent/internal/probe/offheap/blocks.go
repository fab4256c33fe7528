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

// largeBlock is the size from which a block is always a sample.
const largeBlock = 1 << 20

// key is new each time that counting starts, so older trailers no longer count.
var key atomic.Uint64

// trailerOf takes the block's size from malloc_usable_size.
//
//go:nosplit
func trailerOf(block, usable mem.Address) *uint64 {
	return mem.At[uint64](block + usable&^7 - trailerSize)
}

//go:nosplit
func maskOf(block mem.Address) uint64 { return (uint64(block) ^ key.Load()) * asm.HashFactor }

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

// track counts a new block, and draws whether it is a sample: with a chance of size in interval,
// and never if interval is 0.
//
//go:nosplit
func track(c *counter, block, usable mem.Address, size, interval uint64) (draw int) {
	c.add(int64(size))
	c.random = c.random*6364136223846793005 + 1442695040888963407 // Knuth's MMIX
	switch {
	case size < largeBlock && (c.random>>32)*interval>>32 >= size, interval == 0:
		draw = notSampled
	case size < largeBlock:
		draw, size = sampledByChance, size|sampledBit
	default:
		draw, size = sampledAlways, size|sampledBit
	}
	*trailerOf(block, usable) = size ^ maskOf(block)
	return draw
}

// untrack takes a block off the count, and returns its size and sampledBit; 0 if it was not counted.
//
//go:nosplit
func untrack(c *counter, block, usable mem.Address) uint64 {
	if usable < trailerSize {
		return 0
	}
	place := trailerOf(block, usable)
	trailer := *place ^ maskOf(block)
	if trailer >= uint64(usable&^7) {
		return 0
	}
	*place = 0
	c.add(-int64(trailer &^ sampledBit))
	return trailer
}
