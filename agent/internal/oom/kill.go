package oom

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
)

// killJVM lets the dump of HeapDumpOnOutOfMemoryError end first. HotSpot writes it on the first
// thread that runs out, and meanwhile tells agents of the others.
func killJVM(e Error) {
	if path := heapDumpPath(); path != "" && e.isReported() {
		awaitDump(path, dumpStartTimeout, dumpStallTimeout)
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

const (
	// dumpStartTimeout is for a dump that never begins, as when its folder is missing.
	dumpStartTimeout = 3 * time.Second
	dumpStallTimeout = time.Minute
)

// heapDumpPath returns where HeapDumper::dump_heap writes, less any ".gz", or "" if it does not.
// Its flags can change while the JVM runs.
func heapDumpPath() string {
	vm, err := hotspot.VM()
	if err != nil {
		return ""
	}
	q := vm.Query()
	if !q.Enabled("HeapDumpOnOutOfMemoryError") {
		return ""
	}
	path := ""
	if text := q.Word(q.Flag("HeapDumpPath")); text != 0 {
		path = q.CString(text)
	}
	if info, err := os.Stat(cmp.Or(path, ".")); err == nil && info.IsDir() {
		return filepath.Join(path, fmt.Sprintf("java_pid%d.hprof", os.Getpid()))
	}
	return path
}

// awaitDump returns once the dump exists and is closed, or has stopped growing.
func awaitDump(path string, startTimeout, stallTimeout time.Duration) {
	const pollInterval = 20 * time.Millisecond
	// JDK 25 replaces %p, and earlier ones do not.
	names := []string{path, path + ".gz", strings.ReplaceAll(path, "%p", strconv.Itoa(os.Getpid()))}
	file := ""
	for deadline := time.Now().Add(startTimeout); file == ""; time.Sleep(pollInterval) {
		if file = firstExisting(names); file == "" && time.Now().After(deadline) {
			return
		}
	}
	var lastSize int64
	for deadline := time.Now().Add(stallTimeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		size, open := openSize(file)
		if !open {
			return
		}
		if size != lastSize {
			lastSize, deadline = size, time.Now().Add(stallTimeout)
		}
	}
}

// firstExisting returns a path as /proc would show it, or "".
func firstExisting(paths []string) string {
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
			return resolved
		}
	}
	return ""
}

// openSize adds up the open files of a dump: itself, and the segments ".p0", ".p1" and so on that
// parallel dumping merges into it. If it cannot tell, the dump counts as open.
func openSize(dump string) (size int64, open bool) {
	self, err := procfs.Self()
	if err != nil {
		return 0, true
	}
	targets, err := self.FileDescriptorTargets()
	for _, target := range targets {
		if target == dump || strings.HasPrefix(target, dump+".p") {
			open = true
			if info, err := os.Stat(target); err == nil {
				size += info.Size()
			}
		}
	}
	return size, open || err != nil
}
