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

// need is the room that something takes under one limit.
type need struct {
	read   func(pid int) (limits.Usage, error)
	room   uint64
	format func(uint64) string
}

func descriptors(n uint64) need { return need{limits.Descriptors, n, counted("file descriptors")} }
func threads(n uint64) need     { return need{limits.Threads, n, counted("threads")} }

// CheckRoom returns an error that names a limit which the JVM is too near for the agent to start
// and still leave the application some room. The library checks again, in agent/internal/boot/room.c.
func (j *JVM) CheckRoom() error {
	return j.checkRoom("load the agent", descriptors(32), threads(16),
		need{limits.Data, 128 << 20, bytesOf("data")},
		need{limits.AddressSpace, 2 << 30, bytesOf("address space")},
		need{limits.Memory, 32 << 20, bytesOf("memory")})
}

// checkRoom only reads /proc, and passes over a limit that the caller may not read.
func (j *JVM) checkRoom(purpose string, needs ...need) error {
	for _, need := range needs {
		var usage limits.Usage
		err := j.peek(func() (err error) {
			usage, err = need.read(j.PID)
			return err
		})
		if err == nil && usage.Room() < need.room {
			return fmt.Errorf("JVM %d is too near a limit to %s: it has room for %s and needs %s; raise %s",
				j.PID, purpose, need.format(usage.Room()), need.format(need.room), usage.Name)
		}
	}
	return nil
}
