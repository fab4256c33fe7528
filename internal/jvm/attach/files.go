package attach

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"

	securejoin "github.com/cyphar/filepath-securejoin"
	pathrs "github.com/cyphar/filepath-securejoin/pathrs-lite"
	"golang.org/x/sys/unix"
)

// tempDir holds HotSpot's attach files, whatever java.io.tmpdir says.
const tempDir = "/tmp"

// resolve returns an O_PATH handle. Symlinks and ".." cannot lead out of the JVM's root.
func (j *JVM) resolve(name string) (*os.File, error) {
	handle, err := pathrs.OpenatInRoot(j.root, name)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errno}
	}
	return handle, err
}

// handlePath names the very file that a handle refers to, with no second look-up.
func handlePath(handle *os.File) string {
	return "/proc/self/fd/" + strconv.Itoa(int(handle.Fd()))
}

// OpenFile opens for reading a regular file that the JVM can read, named as the JVM sees it.
func (j *JVM) OpenFile(name string) (file *os.File, err error) {
	err = j.asOwner(func() error {
		handle, err := j.resolve(name)
		if err != nil {
			return err
		}
		defer handle.Close()
		if info, err := handle.Stat(); err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("%q is not a regular file", name)
		}
		fd, err := unix.Open(handlePath(handle), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return &fs.PathError{Op: "open", Path: name, Err: err}
		}
		file = os.NewFile(uintptr(fd), name)
		return nil
	})
	return file, err
}

// readFile reads a small file of the JVM's.
func (j *JVM) readFile(name string) ([]byte, error) {
	const limit = 1 << 20
	file, err := j.OpenFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%q is larger than %d bytes", name, limit)
	}
	return content, err
}

// HostPath returns a name under which the caller sees one of the JVM's files.
func (j *JVM) HostPath(name string) string {
	name = path.Join("/", name)
	if !j.Contained() {
		return name
	}
	// The caller would follow an absolute symlink from its own root.
	root := procPath(j.PID, "root")
	resolved := root + name
	_ = j.asOwner(func() error {
		joined, err := securejoin.SecureJoin(root, name)
		resolved = cmp.Or(joined, resolved)
		return err
	})
	return resolved
}

// Contained reports whether the JVM has a file system view of its own.
func (j *JVM) Contained() bool {
	if j.ownRoot {
		return false
	}
	shared := false
	_ = j.asOwner(func() error {
		shared = sameFile(handlePath(j.root), "/") && sameFile(procPath(j.PID, "ns/mnt"), "/proc/self/ns/mnt")
		return nil
	})
	return !shared
}

// actor runs file operations under some user's credentials.
type actor func(work func() error) error

func asCaller(work func() error) error { return work() }

// tempFile is a file that we made in the JVM's file system.
type tempFile struct {
	path string
	dir  *os.File
	as   actor
}

// create makes a new file in dir, which it takes over. It never opens an existing file or a symlink.
func create(as actor, dir *os.File, name string, mode fs.FileMode, content io.Reader) (*tempFile, error) {
	temp := &tempFile{path: name, dir: dir, as: as}
	var file *os.File
	err := as(func() error {
		fd, err := unix.Openat(int(dir.Fd()), path.Base(name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return &fs.PathError{Op: "create", Path: name, Err: err}
		}
		file = os.NewFile(uintptr(fd), name)
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	})
	if err == nil {
		return temp, nil
	}
	if file != nil {
		temp.remove()
	} else {
		_ = dir.Close()
	}
	return nil, err
}

// createTemp makes a private file in the JVM's temporary folder, owned by the JVM's user.
func (j *JVM) createTemp(name string, content io.Reader) (*tempFile, error) {
	var file *tempFile
	dir, err := j.openDir(tempDir)
	if err == nil {
		file, err = create(j.asOwner, dir, path.Join(tempDir, name), 0o600, content)
	}
	if err != nil {
		return nil, fmt.Errorf("attaching to JVM %d needs a writable %s in its file system: %w", j.PID, tempDir, err)
	}
	return file, nil
}

func (j *JVM) openDir(name string) (dir *os.File, err error) {
	err = j.asOwner(func() (err error) {
		dir, err = j.resolve(name)
		return err
	})
	return dir, err
}

func uniqueName(suffix string) string { return ".heaptap-" + rand.Text() + suffix }

// remove ignores failure: only the JVM's user can have moved or protected the file.
func (t *tempFile) remove() {
	_ = t.as(func() error { return unix.Unlinkat(int(t.dir.Fd()), path.Base(t.path), 0) })
	_ = t.dir.Close()
}
