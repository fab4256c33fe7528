package agent_test

import (
	"fmt"
	"syscall"

	"github.com/heaptap/heaptap/agent"
	"github.com/heaptap/heaptap/snapshot"
)

func liveHeap(s *snapshot.Snapshot) string {
	var live uint64
	for _, row := range s.Classes {
		live += row.Bytes
	}
	return fmt.Sprintf("%d bytes are alive after %s\n", live, s.Cause)
}

// This agent also logs the size of the live heap after each snapshot.
func Example() {
	// In a main package, this call stands in an init function.
	agent.Start(agent.Extension{After: func(s *snapshot.Snapshot) {
		_, _ = syscall.Write(syscall.Stderr, []byte(liveHeap(s)))
	}})

	// Outside a JVM no snapshot comes, so a test makes its own.
	fmt.Print(liveHeap(&snapshot.Snapshot{
		Collection: snapshot.Collection{Cause: "System.gc()"},
		Classes:    []snapshot.ClassCount{{Class: &snapshot.Class{Name: "byte[]"}, Objects: 2, Bytes: 4096}},
	}))
	// Output: 4096 bytes are alive after System.gc()
}
