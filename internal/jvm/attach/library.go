package attach

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// LibraryName is the agent's file name, and the soname of every agent built on the engine.
const LibraryName = "libheaptap.so"

// FindLibrary returns the absolute path of the agent: the one given by a flag if that is not empty,
// else the one beside the running program, else the one in ../lib/heaptap from there.
func FindLibrary(given string) (string, error) {
	if given != "" {
		if _, err := os.Stat(given); err != nil {
			return "", fmt.Errorf("cannot find the agent library: %w", err)
		}
		return filepath.Abs(given)
	}
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(program)
	places := []string{filepath.Join(dir, LibraryName), filepath.Join(dir, "..", "lib", "heaptap", LibraryName)}
	for _, place := range places {
		if _, err := os.Stat(place); err == nil {
			return place, nil
		}
	}
	return "", fmt.Errorf("cannot find the agent library at %s; name it with --library", strings.Join(places, " or "))
}

// checkLoadable refuses a library that the JVM's dynamic linker would reject obscurely, or crash on.
func (j *JVM) checkLoadable(library *os.File) error {
	if j.musl {
		return fmt.Errorf("JVM %d runs on musl (Alpine), which heaptap does not support; use a JDK image built on glibc", j.PID)
	}
	agent, err := elf.NewFile(library)
	if err != nil {
		return fmt.Errorf("%s is not a whole shared library: %w", library.Name(), err)
	}
	if machine, known := j.machine(); known && machine != agent.Machine {
		return fmt.Errorf("JVM %d is built for another architecture (%s) than %s (%s); give --library a build for the JVM's",
			j.PID, architecture(machine), library.Name(), architecture(agent.Machine))
	}
	return nil
}

// machine asks libjvm and not the program, which may be an emulator. It reads the header alone,
// as debug/elf is not meant for hostile files.
func (j *JVM) machine() (elf.Machine, bool) {
	file, err := j.OpenFile(j.Libjvm)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	var header elf.Header32 // the same as the 64-bit header, up to Machine
	err = binary.Read(file, binary.LittleEndian, &header)
	return elf.Machine(header.Machine), err == nil
}

func architecture(machine elf.Machine) string {
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}

// deliver returns a path from which the JVM can load the library, and a function to call afterwards.
func (j *JVM) deliver(library *os.File) (string, func(), error) {
	info, err := library.Stat()
	if err != nil {
		return "", nil, err
	}
	if j.canMap(library.Name(), info) {
		return library.Name(), func() {}, nil
	}
	var firstErr error
	for _, place := range j.stagingPlaces() {
		staged, err := j.stage(place, io.NewSectionReader(library, 0, info.Size()))
		if err == nil {
			return staged.path, staged.remove, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return "", nil, fmt.Errorf("JVM %d has no folder that is both writable and executable (%w); "+
		"mount one, or mount the library at %s", j.PID, firstErr, library.Name())
}

// canMap reports whether the JVM sees this very file under name, and may run code from it.
func (j *JVM) canMap(name string, library os.FileInfo) bool {
	file, err := j.OpenFile(name)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && os.SameFile(info, library) && executable(file)
}

func executable(file *os.File) bool {
	var mount unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &mount) == nil && mount.Flags&unix.ST_NOEXEC == 0
}

// place is a folder that may take a copy of the library for as long as loading lasts.
type place struct {
	dir string
	as  actor
}

func (j *JVM) stagingPlaces() []place {
	places := []place{{tempDir, j.asOwner}, {"/var/tmp", j.asOwner}, {"/dev/shm", j.asOwner}}
	_ = j.peek(func() error {
		dir, err := j.proc.Cwd()
		if dir != "" {
			places = append(places, place{dir, j.asOwner})
		}
		return err
	})
	mounts, _ := j.proc.MountInfo()
	for _, mount := range mounts {
		if _, writable := mount.Options["rw"]; writable && stagingFileSystems[mount.FSType] {
			places = append(places, place{mount.MountPoint, j.asOwner})
		}
	}
	// A read-only container with noexec scratch space still has this tmpfs, which only root may write.
	if j.ownsTmpfs("/dev") {
		places = append(places, place{"/dev", asCaller})
	}
	return places
}

// stagingFileSystems leaves out the kernel's own, and those on a network, which can hang.
var stagingFileSystems = map[string]bool{"tmpfs": true, "overlay": true, "ext4": true, "xfs": true, "btrfs": true, "zfs": true}

// ownsTmpfs reports whether name is itself a tmpfs mount, and so no symlink to somewhere else.
func (j *JVM) ownsTmpfs(name string) bool {
	mounts, _ := j.proc.MountInfo()
	found := false
	for _, mount := range mounts {
		if mount.MountPoint == name {
			found = mount.FSType == "tmpfs" && mount.Root == "/"
		}
	}
	return found
}

func (j *JVM) stage(where place, library io.Reader) (*tempFile, error) {
	dir, err := j.openDir(where.dir)
	if err != nil {
		return nil, err
	}
	if !executable(dir) {
		return nil, errors.Join(fmt.Errorf("%s is mounted noexec", where.dir), dir.Close())
	}
	return create(where.as, dir, path.Join(where.dir, uniqueName("-"+LibraryName)), 0o444, library)
}
