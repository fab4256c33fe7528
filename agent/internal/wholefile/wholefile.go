// Package wholefile writes files that appear only when they are whole.
package wholefile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Write has fill write a file of mode 0600, which then replaces the one at path. Until then it has
// no name, so a JVM that is killed meanwhile leaves nothing on the disk.
func Write(path string, fill func(*os.File) error) error {
	folder := filepath.Dir(path)
	hidden := filepath.Join(folder, fmt.Sprintf(".%s.%x", filepath.Base(path), rand.Uint64()))
	file, err := os.OpenFile(folder, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	unnamed := err == nil
	if !unnamed { // NFS, for one, has no such files
		if file, err = os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	defer os.Remove(hidden)
	if err = fill(file); err == nil && unnamed {
		// A link cannot replace a file, so it takes the hidden name first.
		err = unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, hidden, unix.AT_SYMLINK_FOLLOW)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(hidden, path)
}
