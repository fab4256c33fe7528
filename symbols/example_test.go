package symbols_test

import (
	"fmt"
	"log"
	"os"

	"github.com/heaptap/heaptap/symbols"
)

// Find a vtable in another process's JVM.
func Example() {
	const pid = 4242
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		log.Fatal(err)
	}
	library, err := symbols.FindLibJVM(pid)
	if err != nil {
		log.Fatal(err)
	}
	table, err := symbols.Open(library, memory)
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()
	fmt.Println(table.Lookup("vtable for InstanceKlass"))
}
