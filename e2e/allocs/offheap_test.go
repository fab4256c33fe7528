package allocs

import (
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

func (s *subject) wantOffHeap(when string, bytes uint64) {
	s.t.Helper()
	if got := s.snapshot().Process.OffHeap; got != bytes {
		s.t.Errorf("%s: %d bytes are off the heap, want %d", when, got, bytes)
	}
}

func TestOffHeapBytesAreExactAndHaveSites(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 10, 11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.Serial, "offheap=on", "-Xcheck:jni")
		base := s.snapshot().Process.OffHeap
		s.Ask("malloc 50000 1000")
		s.Ask("direct 5 2000000")
		s.Ask("churn 50000")
		s.wantOffHeap("after allocating", base+60_000_000)
		rows := s.allocs()
		within(t, "small blocks", sum(rows, "(off-heap)", ".malloc").LiveBytes, 50_000_000, 0.1)
		within(t, "direct buffers", sum(rows, "(off-heap)", ".direct").LiveBytes, 10_000_000, 0)
		within(t, "freed blocks", sum(rows, "(off-heap)", ".churn").LiveBytes, 0, 0)

		s.Ask("realloc 200")
		s.wantOffHeap("after shrinking", base+20_000_000)
		s.Ask("malloc 1 40000000")
		s.Ask("free")
		s.wantOffHeap("after freeing in another thread", base+10_000_000)
		s.finish()
	})
}

func TestSmallBlocksWithMappingsOfTheirOwnAreCounted(t *testing.T) {
	t.Setenv("MALLOC_MMAP_THRESHOLD_", "4096")
	s := start(t, jvmtest.Newest(t), jvmrun.Serial, "offheap=on")
	base := s.snapshot().Process.OffHeap
	s.Ask("malloc 5000 8000")
	s.wantOffHeap("after allocating", base+40_000_000)
	s.Ask("free")
	s.wantOffHeap("after freeing", base)
	s.finish()
}

func TestBlocksCrossAttachAndDetach(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.Serial, "")
		edges := s.Ask("edges")
		s.Ask("churn 200000") // so that the callers are compiled
		s.Ask("malloc 1000 100")

		s.attach("offheap=on")
		if got := s.Ask("edges"); got != edges {
			t.Errorf("odd arguments give\n%s\nand without the agent\n%s", got, edges)
		}
		s.Ask("free")
		s.Ask("malloc 1000 800")
		s.wantOffHeap("after freeing older blocks", 800_000)

		s.control("detach")
		s.Ask("free")
		s.Ask("malloc 1000 808") // in the same chunks, under the old trailers
		s.attach("offheap=on")
		s.Ask("malloc 10 80")
		s.wantOffHeap("after a second attach", 800)
		s.Ask("realloc 16")
		s.wantOffHeap("after resizing old and new blocks", 1010*16)

		s.Send("churn 1000000")
		s.control("set", "offheap=off")
		s.control("set", "offheap=on")
		s.Expect("ok")
		s.Ask("free")
		s.finish()
	})
}

func TestOffHeapIsRefusedUnderNativeMemoryTracking(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.Serial, "offheap=on", "-XX:NativeMemoryTracking=summary")
		s.Ask("malloc 10 1000")
		s.wantOffHeap("under tracking", 0)
		s.Ask("free")
		s.finish()
		if !strings.Contains(s.Stderr(), "remove -XX:NativeMemoryTracking") {
			t.Error("stderr does not give the remedy")
		}
	})
}
