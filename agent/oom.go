package agent

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// killDeadline is how long option kill waits for the archive.
const killDeadline = 10 * time.Second

// outOfMemory runs on a thread that is about to throw OutOfMemoryError. It acts once a session,
// and allocates nothing in the Java heap.
func (s *session) outOfMemory(t *jvmti.Thread, description string) {
	s.exhaustion.Do(func() {
		_ = t.Ignore(jvmti.ResourceExhausted)
		settings := s.options()
		if settings.Kill {
			time.AfterFunc(killDeadline, killJVM)
			defer killJVM()
		}
		a := alert{subject: subject{kind: "oom"}, message: "OutOfMemoryError: " + description}
		if path := s.archivePath(); path != "" {
			if err := s.writeArchive(t, path, description); err != nil {
				a.message += fmt.Sprintf("; cannot write %s: %v", path, err)
			} else {
				a.message += "; the evidence is in " + path
				a.archive = path
			}
		}
		if settings.Kill {
			a.message += "; killing the JVM, as option kill asks"
		}
		s.raise(a)
	})
}

func killJVM() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }

func (s *session) archivePath() string {
	if pattern := s.options().Archive; pattern != options.BesideFile {
		return s.path(pattern)
	}
	file := s.sink.file()
	return strings.TrimSuffix(file, filepath.Ext(file)) + "-oom.zip"
}

// writeArchive leaves a whole archive at path, or none.
func (s *session) writeArchive(t *jvmti.Thread, path, description string) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.fillArchive(t, file, description), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (s *session) fillArchive(t *jvmti.Thread, file io.Writer, description string) error {
	text := func(content string) func(io.Writer) error {
		return func(to io.Writer) error {
			_, err := io.WriteString(to, content)
			return err
		}
	}
	archive := zip.NewWriter(file)
	for _, member := range []struct {
		name   string
		method uint16
		write  func(io.Writer) error
	}{
		{"threads.txt", zip.Deflate, func(to io.Writer) error { return dumpThreads(t, to) }},
		{"summary.txt", zip.Deflate, text(summary(s.header, description))},
		{"flags.txt", zip.Deflate, text(flagsReport())},
		{"memory.txt", zip.Deflate, text(memoryReport())},
		{snapshot.ArchiveMember, zip.Store, func(to io.Writer) error { // compressed already
			s.engine.flush()
			return s.sink.copyRecent(to)
		}},
	} {
		to, err := archive.CreateHeader(&zip.FileHeader{Name: member.name, Method: member.method, Modified: time.Now()})
		if err == nil {
			err = member.write(to)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
