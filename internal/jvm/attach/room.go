package attach

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/internal/limits"
)

func counted(noun string) func(uint64) string {
	return func(n uint64) string { return fmt.Sprint(n, " ", noun) }
}

func bytesOf(noun string) func(uint64) string {
	return func(n uint64) string { return humanize.IBytes(n) + " of " + noun }
}

// needs is the room in which the agent can start and still leave some to the application.
// The library checks again before it starts Go, in agent/internal/boot/room.c.
var needs = []struct {
	read   func(pid int) (limits.Usage, error)
	room   uint64
	format func(uint64) string
}{
	{limits.Descriptors, 32, counted("file descriptors")},
	{limits.Threads, 16, counted("threads")},
	{limits.Data, 128 << 20, bytesOf("data")},
	{limits.AddressSpace, 2 << 30, bytesOf("address space")},
	{limits.Memory, 32 << 20, bytesOf("memory")},
}

// CheckRoom returns an error that names a limit which the JVM is too near for the agent to be
// loaded. It only reads /proc, and passes over a limit that the caller may not read.
func (j *JVM) CheckRoom() error {
	for _, need := range needs {
		var usage limits.Usage
		err := j.peek(func() (err error) {
			usage, err = need.read(j.PID)
			return err
		})
		if err == nil && usage.Room() < need.room {
			return fmt.Errorf("JVM %d is too near a limit to load the agent: it has room for %s and needs %s; raise %s",
				j.PID, need.format(usage.Room()), need.format(need.room), usage.Name)
		}
	}
	return nil
}
