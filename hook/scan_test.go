package hook

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// markedHeap lays out marked objects of 32 bytes whose classes take turns, ready to be counted in assembly.
func markedHeap(tb testing.TB, objects, classes mem.Address) (*bitmap, *[4]uint32) {
	const size, tableBits, tableSize = 32, 8, 1 << 16
	runtime.LockOSThread()
	heap, table, counters := mem.Map(objects*size), mem.Map(tableSize), mem.Map(tableSize)
	marks := &bitmap{words: mem.Map(objects), start: heap, shift: 3}
	for i := range objects {
		*mem.At[uint32](heap + i*size + 8) = uint32(1 + i%classes)
		*mem.Index[uint64](marks.words, i/16) |= 1 << (i % 16 * 4)
	}
	*mem.At[asm.ClassTable](table) = asm.ClassTable{Factor: 1 << asm.HomeShift, Mask: 1<<tableBits - 1}
	for class := range classes {
		entry := mem.Index[asm.ClassEntry](table+mem.SizeOf[asm.ClassTable](), 1+class)
		entry.Class = uint32(class)
		entry.Key.Store(uintptr(1 + class))
		entry.Threshold.Store(math.MaxUint32)
	}
	thread := asm.CurrentThread()
	thread.Objects, thread.Classes = uintptr(counters), uint32(classes)
	asm.Count.KlassOffset, asm.Count.KlassMask = 8, math.MaxUint32
	asm.Count.Table.Store(uintptr(table))
	engine.countsInAssembly = true
	tb.Cleanup(func() {
		asm.Count.Table.Store(0)
		mem.Unmap(heap, objects*size)
		runtime.UnlockOSThread()
	})
	return marks, mem.At[[4]uint32](counters)
}

func TestScanCountsEachMarkedObjectOnce(t *testing.T) {
	for _, objects := range []mem.Address{1, 15, 16, 17, 8192, 8193, 100_003} {
		t.Run(fmt.Sprint(objects), func(t *testing.T) {
			marks, counters := markedHeap(t, objects, 1)
			if !engine.scanRange(&Worker{}, marks, marks.start, marks.start+32*objects) || counters[0] != uint32(objects) {
				t.Errorf("counted %d", counters[0])
			}
		})
	}
}

func BenchmarkScan(b *testing.B) {
	for _, objects := range []mem.Address{1 << 14, 1 << 23} {
		for _, classes := range []mem.Address{1, 4} {
			b.Run(fmt.Sprintf("objects=%d/classes=%d", objects, classes), func(b *testing.B) {
				marks, counters := markedHeap(b, objects, classes)
				for b.Loop() {
					engine.scanRange(&Worker{}, marks, marks.start, marks.start+32*objects)
					clear(counters[:])
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(objects), "ns/object")
			})
		}
	}
}
