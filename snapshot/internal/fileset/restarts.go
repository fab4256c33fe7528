package fileset

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// blockSize is the least that a file takes of a disk.
const blockSize = 4096

// Restarts removes the sets that earlier runs of a program left under other names.
// It passes over whatever it cannot read, lock or remove.
type Restarts struct {
	Own     string    // the path of this run's set
	Started time.Time // of this run
	Glob    string    // matches the paths of the others

	// Recognise decodes a header of a set. A set is removed only if it accepts every header.
	Recognise func(set string, header *wire.Input) (started time.Time, ok bool)
	// Evidence lists, by set, the other files that go with it. It may be nil.
	Evidence func() map[string][]string
}

// earlierRun is a set that may be removed.
type earlierRun struct {
	path     string
	files    []string // the current one is last, since it carries the lock
	size     int64
	end      time.Time
	duration time.Duration // of the longest process in it
}

// usable is the part of the free room that one run may fill. The rest is for the runs after it,
// so that they need not remove it.
func usable(free int64) int64 { return max(free, 0) / 4 * 3 }

// Allowance removes earlier runs, shortest first, until this one has the bytes that it needs of
// maxBytes. It returns how many it may use. A run that lasted longer than this one gives way only
// until this one has a quarter, and the longest of those never does.
func (r *Restarts) Allowance(maxBytes, needed int64) int64 {
	needed = min(needed+needed/2, usable(maxBytes)) // with room to grow until the next call
	runs := r.list()
	if room := usable(maxBytes - totalSize(runs)); room >= needed {
		return room // as is usual, and without opening a file
	}
	runs = r.removable(runs)
	evidence, kept := r.evidence(), totalSize(runs)
	for i, run := range runs {
		if usable(maxBytes-kept) >= needed {
			break
		}
		if run.duration > time.Since(r.Started) && (i == len(runs)-1 || maxBytes-kept >= maxBytes/4) {
			break
		}
		if run.remove(slices.Concat(evidence[run.path], run.files)) {
			kept -= run.size
		}
	}
	return usable(maxBytes - kept)
}

// TrimEvidence removes the evidence of earlier runs, shortest first, until it takes at most
// maxBytes or only that of the longest is left. It returns the size of what is left.
func (r *Restarts) TrimEvidence(maxBytes int64) (kept int64) {
	evidence := r.evidence()
	runs := r.removable(slices.DeleteFunc(r.list(), func(run earlierRun) bool { return len(evidence[run.path]) == 0 }))
	for i := range runs {
		runs[i].size = diskSize(evidence[runs[i].path])
	}
	kept = totalSize(runs)
	for i, run := range runs {
		if kept > maxBytes && i < len(runs)-1 && run.remove(evidence[run.path]) {
			kept -= run.size
		}
	}
	return kept
}

func (r *Restarts) evidence() map[string][]string {
	if r.Evidence == nil {
		return nil
	}
	return r.Evidence()
}

// list finds the other sets by their names alone.
func (r *Restarts) list() []earlierRun {
	current, _ := filepath.Glob(r.Glob) // a malformed glob matches nothing
	rotated, _ := filepath.Glob(r.Glob + rotatedInfix + "*")
	rotatedOf := map[string][]string{}
	for _, path := range rotated {
		rotatedOf[SetPath(path)] = append(rotatedOf[SetPath(path)], path)
	}
	var runs []earlierRun
	for _, path := range current {
		if path != filepath.Clean(r.Own) && path == SetPath(path) {
			files := slices.Concat(rotatedOf[path], []string{path})
			runs = append(runs, earlierRun{path: path, files: files, size: diskSize(files)})
		}
	}
	return runs
}

// removable keeps the runs that are of this program and have ended, and sorts them shortest first.
func (r *Restarts) removable(runs []earlierRun) []earlierRun {
	var ended []earlierRun
	for _, run := range runs {
		ours := true
		for _, path := range slices.Backward(run.files) {
			ours = ours && r.inspect(&run, path)
		}
		if ours {
			ended = append(ended, run)
		}
	}
	slices.SortFunc(ended, func(a, b earlierRun) int {
		return cmp.Or(cmp.Compare(a.duration, b.duration), a.end.Compare(b.end))
	})
	return ended
}

// inspect adds one file's times to run. It reports whether the file has no writer, and only this program's records.
func (r *Restarts) inspect(run *earlierRun, path string) bool {
	file, info, err := OpenRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if Locked(file) || !wire.StartsWith(file, wire.Magic) {
		return false
	}
	var started time.Time
	recognised := false
	s := wire.NewScanner(file, 0, info.Size())
	for s.Next() {
		if s.Record.Type == wire.HeaderRecord {
			started, recognised = r.Recognise(run.path, &s.Record.Values)
		}
		if !recognised {
			return false
		}
		if at := s.Record.Time(); !at.IsZero() {
			run.duration = max(run.duration, at.Sub(started))
		}
	}
	if path == run.path {
		run.end = info.ModTime()
	}
	return recognised && s.Err == nil
}

// remove removes files while it holds the run's lock, unless the run has been written to again.
func (run earlierRun) remove(files []string) bool {
	file, _, err := OpenRegular(run.path)
	if err != nil {
		return errors.Is(err, os.ErrNotExist) // another JVM was first
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return false
	}
	if info, err := StatIfNamed(file, run.path); err != nil || !info.ModTime().Equal(run.end) {
		return false
	}
	for _, path := range files {
		if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return false
		}
	}
	return true
}

func diskSize(paths []string) (size int64) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			size += max(info.Size(), blockSize)
		}
	}
	return size
}

func totalSize(runs []earlierRun) (size int64) {
	for _, run := range runs {
		size += run.size
	}
	return size
}
