package asm_test

import (
	"fmt"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// Scan one word of a mark bitmap. There is no class table, so each marked object goes to Go.
func ExampleCountMarked() {
	const heapSize, wordSize = 512, 8
	heap, bitmap := mem.Map(heapSize), mem.Map(wordSize)
	defer mem.Unmap(heap, heapSize)
	defer mem.Unmap(bitmap, wordSize)
	*mem.At[uint64](bitmap) = 1<<0 | 1<<3 | 1<<40

	var thread asm.Thread
	marks := asm.Marks{Next: uintptr(bitmap), End: uintptr(bitmap + wordSize), Start: uintptr(heap), Scale: wordSize}
	for object := asm.CountMarked(&thread, &marks); object != 0; object = asm.CountMarked(&thread, &marks) {
		fmt.Println("an object at", object-uintptr(heap))
	}
	// Output:
	// an object at 0
	// an object at 24
	// an object at 320
}
