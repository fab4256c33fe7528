package hook

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
)

// patch is the change of one pointer.
type patch struct {
	name    string
	address mem.Address
	from    []mem.Address // the values that it may have
	to      mem.Address
}

// patcher writes pointers into this process, and leaves each page as protected as it was.
type patcher struct {
	mappings []*procfs.ProcMap
}

// patching keeps one patcher from closing a page that another is about to write to.
var patching sync.Mutex

func applyPatches(patches []patch) error { return withPatcher(patcher.applyAll, patches) }

func revertPatches(patches []patch) error { return withPatcher(patcher.revertAll, patches) }

func withPatcher(change func(patcher, []patch) error, patches []patch) error {
	patching.Lock()
	defer patching.Unlock()
	p, err := newPatcher()
	if err != nil {
		return err
	}
	return change(p, patches)
}

func newPatcher() (patcher, error) {
	process, err := procfs.Self()
	if err != nil {
		return patcher{}, err
	}
	mappings, err := process.ProcMaps()
	return patcher{mappings}, err
}

// applyAll makes all the patches in order, or none.
func (p patcher) applyAll(patches []patch) error {
	for i, change := range patches {
		if err := p.apply(change); err != nil {
			// The one that failed may have been written before its page was closed again.
			return errors.Join(err, p.revertAll(patches[:i+1]))
		}
	}
	return nil
}

// revertAll undoes those of the patches that are in place, last first.
func (p patcher) revertAll(patches []patch) (err error) {
	for i := len(patches) - 1; i >= 0; i-- {
		change := patches[i]
		if value, unreadable := (mem.Reader{ReaderAt: mem.Self{}}).Word(change.address); unreadable == nil && value == change.to {
			err = errors.Join(err, p.apply(patch{change.name, change.address, []mem.Address{change.to}, change.from[len(change.from)-1]}))
		}
	}
	return err
}

func (p patcher) apply(change patch) (err error) {
	protection, ok := p.protection(change.address)
	if !ok || change.address%mem.WordSize != 0 {
		return fmt.Errorf("%s is not in the JVM's data", change.name)
	}
	if protection&unix.PROT_WRITE == 0 {
		if err := protect(change.address, protection|unix.PROT_WRITE); err != nil {
			return fmt.Errorf("making %s writable: %w", change.name, err)
		}
		defer func() { err = errors.Join(err, protect(change.address, protection)) }()
	}
	for _, value := range change.from {
		if change.address.Swap(value, change.to) {
			return nil
		}
	}
	return fmt.Errorf("%s has changed since the plan was made, perhaps by another tool", change.name)
}

func (p patcher) protection(address mem.Address) (protection int, ok bool) {
	for _, m := range p.mappings {
		if m.StartAddr <= uintptr(address) && uintptr(address) < m.EndAddr {
			protection = unix.PROT_READ
			if m.Perms.Write {
				protection |= unix.PROT_WRITE
			}
			if m.Perms.Execute {
				protection |= unix.PROT_EXEC
			}
			return protection, m.Perms.Read
		}
	}
	return 0, false
}

func protect(address mem.Address, protection int) error {
	page := uintptr(os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MPROTECT, uintptr(address)&^(page-1), page, uintptr(protection)); errno != 0 {
		return errno
	}
	return nil
}
