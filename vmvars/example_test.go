package vmvars_test

import (
	"fmt"
	"io"
	"log"

	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// These come from package symbols' example.
var (
	table  symbols.Resolver
	memory io.ReaderAt
)

func ExampleQuery() {
	vm, err := vmvars.Load(table, memory)
	if err != nil {
		log.Fatal(err)
	}
	q := vm.Query()
	marked := q.Constant("markWord::marked_value", "markOopDesc::marked_value")
	maxHeap := q.Word(q.Flag("MaxHeapSize"))
	if err := q.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(marked, maxHeap)
}
