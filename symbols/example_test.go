package symbols_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/heaptap/heaptap/symbols"
)

// Find a variable by its C++ name. For a running JVM, FindLibJVM gives the Library, and
// /proc/PID/mem is its memory.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	library := symbols.Library{Path: filepath.Join(dir, "libjvm.so")}

	table, err := symbols.Open(library, bytes.NewReader(buildLibrary(library.Path)))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer table.Close()
	heap, found := table.Lookup("Universe::_collectedHeap")
	fmt.Println(found, heap.Size)
	// Output: true 8
}

// buildLibrary makes a library with one of HotSpot's symbols, and returns its content.
func buildLibrary(path string) []byte {
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", path)
	gcc.Stdin = strings.NewReader("void *_ZN8Universe14_collectedHeapE;")
	if err := gcc.Run(); err != nil {
		log.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return content
}
