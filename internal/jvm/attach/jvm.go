// Package attach controls a running HotSpot JVM through its attach mechanism, on JDK 8 to 25.
//
// The JVM may belong to another user or live in a container, and it is not trusted: every path
// in its file system is resolved inside its root, with its credentials and none of the caller's.
package attach

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// ErrNotJVM means that a process has not loaded HotSpot.
var ErrNotJVM = errors.New("not a HotSpot JVM")

// JVM is a running HotSpot process.
type JVM struct {
	PID    int
	Libjvm string // as the JVM sees its file system; empty if the caller may not see its mappings
	// Progress, if set, is told again and again what a request is waiting for.
	Progress func(string)

	innerPID int // in the JVM's own pid namespace
	owner    credentials
	musl     bool
	ownRoot  bool // the JVM's root cannot be opened, and is the caller's
	proc     procfs.Proc
	process  *os.Process // a pidfd where the kernel has them, so no signal reaches a reused pid
	root     *os.File
}

// Open inspects a JVM without disturbing it. It waits for one that has only just been launched.
func Open(pid int) (*JVM, error) { return OpenContext(context.Background(), pid) }

// OpenContext is Open, and waits no longer than ctx lasts.
func OpenContext(ctx context.Context, pid int) (*JVM, error) {
	for {
		jvm, err := inspect(pid)
		if !errors.Is(err, ErrNotJVM) || !launching(pid) || ctx.Err() != nil {
			return jvm, err
		}
		sleepBriefly()
	}
}

func inspect(pid int) (*JVM, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil, fmt.Errorf("no process has pid %d; `heaptap status` lists the JVMs", pid)
	}
	state, err := readStatus(proc)
	if err != nil {
		return nil, err
	}
	if state.pid != pid {
		return nil, fmt.Errorf("%d is a thread; its process has pid %d", pid, state.pid)
	}
	jvm := &JVM{PID: pid, innerPID: state.innerPID, owner: state.owner, proc: proc}
	err = jvm.peek(jvm.readProcess)
	if errors.Is(err, fs.ErrPermission) {
		err = jvm.readPrivilegedProcess()
	}
	if err != nil {
		return nil, err
	}
	if jvm.process, err = os.FindProcess(pid); err != nil {
		return nil, errors.Join(err, jvm.root.Close())
	}
	return jvm, nil
}

// peek reads /proc as the caller, or else as the JVM's user: root in a container usually lacks
// CAP_SYS_PTRACE, and then only the same user may look.
func (j *JVM) peek(read func() error) error {
	err := read()
	if errors.Is(err, fs.ErrPermission) {
		return j.asOwner(read)
	}
	return err
}

func (j *JVM) readProcess() error {
	mappings, err := j.proc.ProcMaps()
	if err != nil {
		return err
	}
	for _, mapping := range mappings {
		file := strings.TrimSuffix(mapping.Pathname, " (deleted)")
		switch name := path.Base(file); {
		case name == "libjvm.so":
			j.Libjvm = file
		case strings.HasPrefix(name, "ld-musl-"), strings.HasPrefix(name, "libc.musl-"), strings.HasSuffix(file, "-musl/libc.so"):
			j.musl = true
		case strings.HasPrefix(name, "libj9vm"):
			return fmt.Errorf("process %d is %w: it runs OpenJ9", j.PID, ErrNotJVM)
		}
	}
	if j.Libjvm == "" {
		return j.notJVM()
	}
	if !sameFile(procPath(j.PID, "ns/user"), "/proc/self/ns/user") {
		j.owner.capabilities = 0 // they hold in its own user namespace only
	}
	j.root, err = os.OpenFile(procPath(j.PID, "root"), unix.O_PATH|unix.O_DIRECTORY, 0)
	return err
}

// readPrivilegedProcess is for a process of the caller's user that has a capability which the
// caller lacks, such as systemd's AmbientCapabilities give. The kernel hides its mappings and its
// root, but not its threads' names or its mounts.
func (j *JVM) readPrivilegedProcess() error {
	if os.Geteuid() != j.owner.uid {
		return j.denied()
	}
	if !j.hasThread("VM Thread") {
		return j.notJVM()
	}
	its, itsErr := j.proc.MountInfo()
	ours, ourErr := procfs.GetMounts()
	sameMount := func(a, b *procfs.MountInfo) bool { return a.MountID == b.MountID && a.MountPoint == b.MountPoint }
	if itsErr != nil || ourErr != nil || !slices.EqualFunc(its, ours, sameMount) {
		return fmt.Errorf("%w: JVM %d has its own mounts, and privileges that you lack; run heaptap as root", fs.ErrPermission, j.PID)
	}
	var err error
	j.root, err = os.OpenFile("/", unix.O_PATH|unix.O_DIRECTORY, 0)
	j.ownRoot = true
	return err
}

func (j *JVM) notJVM() error {
	return fmt.Errorf("process %d is %w; `heaptap status` lists the JVMs", j.PID, ErrNotJVM)
}

// Close releases the handles on the process. The JVM and its agent carry on.
func (j *JVM) Close() error {
	return errors.Join(j.root.Close(), j.process.Release())
}

func (j *JVM) denied() error {
	return fmt.Errorf("%w: process %d runs as uid %d, gid %d; run heaptap as that user or as root",
		fs.ErrPermission, j.PID, j.owner.uid, j.owner.gid)
}

func procPath(pid int, name string) string {
	return path.Join("/proc", strconv.Itoa(pid), name)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
