package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// credentials are what the kernel checks a thread's file and socket access against.
type credentials struct {
	uid, gid     int // effective, in the caller's user namespace
	groups       []int
	capabilities uint64 // effective
}

// asOwner runs work with no more privilege than the JVM has. That keeps a hostile process from
// borrowing root's, and HotSpot asks for it too: JDK 8 talks only to its own uid and gid.
//
// Linux keeps credentials per thread, so the rest of the program is unaffected.
func (j *JVM) asOwner(work func() error) (err error) {
	runtime.LockOSThread()
	caller, err := threadCredentials()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	owner := j.owner
	owner.capabilities &= caller.capabilities
	if caller.capabilities&(1<<unix.CAP_SETGID) == 0 {
		owner.groups = caller.groups
	}
	defer func() {
		if restoreErr := caller.assume(caller.capabilities); restoreErr != nil {
			// The thread stays locked, so it ends with its goroutine.
			err = errors.Join(err, fmt.Errorf("restoring the caller's credentials: %w", restoreErr))
			return
		}
		runtime.UnlockOSThread()
	}()
	if err := owner.assume(caller.capabilities); errors.Is(err, fs.ErrPermission) {
		return j.denied()
	} else if err != nil {
		return fmt.Errorf("acting as uid %d: %w", owner.uid, err)
	}
	return work()
}

func threadCredentials() (credentials, error) {
	groups, err := unix.Getgroups()
	if err != nil {
		return credentials{}, err
	}
	var sets [2]unix.CapUserData
	err = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	capabilities := uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective)
	return credentials{unix.Geteuid(), unix.Getegid(), groups, capabilities}, err
}

// assume gives the calling thread these credentials, using the capabilities in privilege to do so.
// The real and saved ids stay: they are the way back, and keep the JVM's user from tracing us.
func (c credentials) assume(privilege uint64) error {
	if err := setCapabilities(privilege); err != nil {
		return err
	}
	current, err := threadCredentials()
	if err != nil {
		return err
	}
	if !slices.Equal(current.groups, c.groups) {
		if err := unix.Setgroups(c.groups); err != nil {
			return err
		}
	}
	if err := setEffectiveID(unix.SYS_SETRESGID, current.gid, c.gid); err != nil {
		return err
	}
	if err := setEffectiveID(unix.SYS_SETRESUID, current.uid, c.uid); err != nil {
		return err
	}
	return setCapabilities(c.capabilities)
}

// setEffectiveID makes the system call itself, because Go's wrappers change every thread.
func setEffectiveID(call uintptr, from, to int) error {
	const unchanged = ^uintptr(0)
	if from == to {
		return nil
	}
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(to), unchanged); errno != 0 {
		return errno
	}
	return nil
}

func setCapabilities(effective uint64) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	wanted := sets
	wanted[0].Effective, wanted[1].Effective = uint32(effective), uint32(effective>>32)
	if wanted == sets {
		return nil // some sandboxes forbid the call
	}
	return unix.Capset(&header, &wanted[0])
}
