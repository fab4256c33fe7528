package offheap

import (
	"testing"

	"github.com/heaptap/heaptap/internal/mem"
)

func TestOnlyBlocksOfThisKeyCount(t *testing.T) {
	const usable, size = 72, 56
	block := mem.Map(usable)
	defer mem.Unmap(block, usable)
	var c counter
	key.Store(1)
	if got := untrack(&c, block, usable); got != 0 {
		t.Errorf("the JVM's own block has the size %d", got)
	}
	if track(&c, block, usable, size, 1) != sampledByChance || c.live != size || untrack(&c, block, usable) != size|sampledBit {
		t.Errorf("a sample leaves %d bytes", c.live)
	}
	if untrack(&c, block, usable) != 0 || c.live != 0 {
		t.Errorf("a block that is used again leaves %d bytes", c.live)
	}
	track(&c, block, usable, size, 0)
	key.Store(2)
	if got := untrack(&c, block, usable); got != 0 {
		t.Errorf("a block from before the last attach has the size %d", got)
	}
}

func TestMoreThreadsThanCounters(t *testing.T) {
	const threads = len(counters) + 10
	before, distinct := liveBytes(), map[*counter]bool{}
	for range threads {
		c := takeCounter()
		defer c.taken.Store(0)
		c.add(8)
		distinct[c] = true
	}
	if live := liveBytes() - before; live != 8*int64(threads) || len(distinct) != len(counters)+1 {
		t.Errorf("%d bytes in %d counters", live, len(distinct))
	}
}
