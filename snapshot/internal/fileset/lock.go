package fileset

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrLocked says that a set has another writer.
var ErrLocked = errors.New("another process is writing it")

// lock takes the writer's exclusive lock, which ends with the file or the process.
func lock(file *os.File) error {
	// A reader holds the lock for an instant, in Locked.
	for range 20 {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return ErrLocked
}

// Locked reports whether a writer has the lock.
func Locked(file *os.File) bool {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // cannot fail on a lock that we hold
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}
