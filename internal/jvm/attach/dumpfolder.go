package attach

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/limits"
)

const dumpFolderPrefix = ".heaptap-dump-"

// dumpFolder is a private folder in the JVM's file system. It is locked for as long as it is
// in use, which tells it from one that a killed run left.
type dumpFolder struct {
	jvm    *JVM
	path   string // as the JVM sees it
	parent *os.File
	lock   *os.File
}

// dumpPlaces returns the folders that may take a dump, as the JVM sees them.
func (j *JVM) dumpPlaces() []string {
	places := []string{tempDir, "/var/tmp"}
	_ = j.peek(func() error {
		dir, err := j.proc.Cwd()
		if dir != "" && dir != places[0] && dir != places[1] {
			places = append(places, dir)
		}
		return err
	})
	return places
}

// checkDumpPlace refuses a folder in which a dump would take memory, or fill the disk.
func checkDumpPlace(dir *os.File, space uint64) error {
	free, inMemory, err := limits.Disk(handlePath(dir))
	switch {
	case err != nil:
		return err
	case inMemory:
		return errors.New("it is a tmpfs, where a dump would take memory")
	case free < space:
		return fmt.Errorf("it has only %s free", humanize.Bytes(free))
	}
	return nil
}

func (j *JVM) newDumpFolder(place string, space uint64) (*dumpFolder, error) {
	parent, err := j.openDir(place)
	if err != nil {
		return nil, err
	}
	f := &dumpFolder{jvm: j, parent: parent}
	if err = checkDumpPlace(parent, space); err == nil {
		err = j.asOwner(func() error { return f.create(place) })
	}
	if err != nil {
		return nil, errors.Join(err, parent.Close())
	}
	return f, nil
}

func (f *dumpFolder) create(place string) (err error) {
	// Until it is locked, another run may take the new folder for a leftover.
	const attempts = 5
	for range attempts {
		name := dumpFolderPrefix + rand.Text()
		if err = unix.Mkdirat(int(f.parent.Fd()), name, 0o700); err != nil {
			return err
		}
		f.path = path.Join(place, name)
		if f.lock, err = lockFolder(f.parent, name); err == nil {
			return nil
		}
		_ = unix.Unlinkat(int(f.parent.Fd()), name, unix.AT_REMOVEDIR) // the other run may have
	}
	return err
}

// lockFolder fails if the folder is in use or gone.
func lockFolder(parent *os.File, name string) (*os.File, error) {
	fd, err := unix.Openat(int(parent.Fd()), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	folder := os.NewFile(uintptr(fd), name)
	if err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err == nil {
		err = unix.Fstatat(int(parent.Fd()), name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// size returns how much has been written in the folder.
func (f *dumpFolder) size() (bytes uint64) {
	_ = f.jvm.asOwner(func() error {
		entries, err := os.ReadDir(handlePath(f.lock))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				bytes += uint64(info.Size())
			}
		}
		return err
	})
	return bytes
}

// remove deletes the folder, with the dump and its segments.
func (f *dumpFolder) remove() error {
	err := f.jvm.asOwner(func() error { return removeFolder(f.parent, path.Base(f.path)) })
	if err != nil {
		err = fmt.Errorf("the heap dump is still in %s; delete that folder: %w", f.jvm.HostPath(f.path), err)
	}
	return errors.Join(err, f.lock.Close(), f.parent.Close())
}

// removeFolder tries again while a JVM that is still dumping adds segments, of which it has one for each thread.
func removeFolder(parent *os.File, name string) (err error) {
	const attempts = 1000
	for range attempts {
		if err = os.RemoveAll(path.Join(handlePath(parent), name)); !errors.Is(err, unix.ENOTEMPTY) {
			break
		}
	}
	return err
}

// sweepDumps deletes the folders that killed runs left in a place for this JVM's user, and returns their paths.
func (j *JVM) sweepDumps(place string) (removed []string) {
	parent, err := j.openDir(place)
	if err != nil {
		return nil
	}
	defer parent.Close()
	_ = j.asOwner(func() error {
		entries, err := os.ReadDir(handlePath(parent))
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), dumpFolderPrefix) || !j.owns(entry) {
				continue
			}
			if lock, err := lockFolder(parent, entry.Name()); err == nil {
				if removeFolder(parent, entry.Name()) == nil {
					removed = append(removed, path.Join(place, entry.Name()))
				}
				_ = lock.Close()
			}
		}
		return err
	})
	return removed
}

func (j *JVM) owns(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == j.owner.uid
}
