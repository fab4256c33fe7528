// Command faulty is the agent with a bug: two of its goroutines follow a nil pointer once a file
// named "panic" appears.
package main

import (
	"os"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/heaptap/heaptap/agent"
)

//go:linkname spawn github.com/heaptap/heaptap/agent.spawn
func spawn(func())

var nowhere *int

func bug() {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat("panic"); err == nil {
			*nowhere++
		}
	}
}

func init() {
	agent.Start()
	spawn(bug)
	spawn(bug)
}

func main() {}
