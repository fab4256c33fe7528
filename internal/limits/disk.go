package limits

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Disk returns the bytes that an ordinary user may still write in a folder, and whether files
// there take memory, as on tmpfs.
func Disk(dir string) (room uint64, inMemory bool, err error) {
	var mount unix.Statfs_t
	if err := unix.Statfs(dir, &mount); err != nil {
		return 0, false, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	inMemory = mount.Type == unix.TMPFS_MAGIC || mount.Type == unix.RAMFS_MAGIC
	if mount.Blocks == 0 { // the file system does not count them
		return Unlimited, inMemory, nil
	}
	return mount.Bavail * uint64(mount.Bsize), inMemory, nil
}
