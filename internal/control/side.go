package control

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Side is one end of a request. It holds a record lock on its own byte of the request file, which
// the kernel releases however the process ends, and which no child process inherits.
type Side int64

// The sides.
const (
	Client Side = iota // waits for the reply; once it has gone, the agent gives up the work
	Agent              // is at work; once it has gone, the file no longer changes
)

// Enter marks the side as present, until its process closes any descriptor of the file.
func (s Side) Enter(file *os.File) error {
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: int64(s), Len: 1}); err != nil {
		return fmt.Errorf("locking %s: %w", file.Name(), err)
	}
	return nil
}

// Present reports whether another process has entered as this side.
func (s Side) Present(file *os.File) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(s), Len: 1}
	return unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
