// Command faulty is the agent with bugs. Two of its goroutines run into the one that a symbolic
// link called "bug" names, once that appears.
package main

import (
	"os"
	"runtime/debug"
	"sync"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/heaptap/heaptap/agent"
	"github.com/heaptap/heaptap/internal/mem"
)

//go:linkname spawn github.com/heaptap/heaptap/agent/internal/guard.Go
func spawn(func())

var (
	nowhere *int
	hoard   []byte
)

func recurse(depth int) int { return recurse(depth+1) + 1 }

func bug(name string) {
	switch name {
	case "nil":
		*nowhere++
	case "wild":
		*mem.At[int](1 << 20)++
	case "memory":
		hoard = make([]byte, 1<<47)
	case "stack":
		debug.SetMaxStack(1 << 20)
		recurse(0)
	case "unlock":
		new(sync.Mutex).Unlock()
	case "goroutine":
		go panic("in a goroutine that nothing guards")
	}
}

func await() {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if name, err := os.Readlink("bug"); err == nil {
			bug(name)
			return
		}
	}
}

func init() {
	agent.Start()
	spawn(await)
	spawn(await)
}

func main() {}
