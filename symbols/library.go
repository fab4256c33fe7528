package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/mem"
)

// Library is a libjvm.so as a process has loaded it.
type Library struct {
	Path string  // as this process can open it
	Base uintptr // where its first byte is mapped
	Root string  // the process's root folder as this process can open it; empty for this process

	// DebugFile optionally names a stripped library's debug file, or a folder laid out like /usr/lib/debug.
	DebugFile string
}

// FindLibJVM returns the libjvm.so of a process.
func FindLibJVM(pid int) (Library, error) {
	process, root, err := openProcess(pid)
	if err != nil {
		return Library{}, err
	}
	mappings, err := process.ProcMaps()
	if err != nil {
		return Library{}, err
	}
	for _, m := range mappings {
		// A replaced file is found all the same; Open then sees that it is not the loaded one.
		path := strings.TrimSuffix(m.Pathname, " (deleted)")
		if filepath.Base(path) == "libjvm.so" && m.Offset == 0 {
			return Library{Path: root + path, Base: m.StartAddr, Root: root}, nil
		}
	}
	return Library{}, fmt.Errorf("process %d has not loaded libjvm.so, so it is not a HotSpot JVM", pid)
}

func openProcess(pid int) (process procfs.Proc, root string, err error) {
	if pid == os.Getpid() {
		process, err = procfs.Self()
		return process, "", err
	}
	process, err = procfs.NewProc(pid)
	return process, fmt.Sprintf("/proc/%d/root", pid), err
}

// checkLoaded proves that file is what the process runs. A package upgrade replaces the file
// under a running JVM, and not every build has a build id, so it compares the headers, the notes
// and samples from all through the code.
func (l Library) checkLoaded(file *elf.File, memory io.ReaderAt) error {
	const samples, sampleSize = 16, 1024
	compared := 0
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_W != 0 {
			continue
		}
		for i := range uint64(samples) {
			offset := segment.Filesz / samples * i
			want := make([]byte, min(sampleSize, segment.Filesz-offset))
			if _, err := segment.ReadAt(want, int64(offset)); err != nil {
				return fmt.Errorf("reading %s: %w", l.Path, err)
			}
			got, err := mem.Reader{ReaderAt: memory}.Bytes(mem.Address(l.Base+uintptr(segment.Vaddr+offset)), len(want))
			if err != nil || !bytes.Equal(got, want) {
				return fmt.Errorf("%s is not the file that this JVM loaded; restart the JVM after a JDK upgrade", l.Path)
			}
			compared += len(want)
		}
	}
	if compared == 0 {
		return fmt.Errorf("%s has no code; reinstall the JDK", l.Path)
	}
	return nil
}
