package fileset

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// countOffset is where the byte-range lock of PublishCount starts, far beyond any record.
const countOffset = 1 << 48

// PublishCount shows readers a rising count, as the length of a lock, which needs no disk space.
func (a *Appender) PublishCount(count uint64) {
	if a.file != nil && count > 0 {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: countOffset, Len: int64(count)}
		_ = unix.FcntlFlock(a.file.Fd(), unix.F_OFD_SETLK, &lock) // the next snapshot has the count too
	}
}

// PublishedCount returns the count that the file's writer has published, or 0.
func PublishedCount(file *os.File) uint64 {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: countOffset, Len: 1}
	if unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK || lock.Start != countOffset {
		return 0
	}
	return uint64(lock.Len)
}
