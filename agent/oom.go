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

	"github.com/heaptap/heaptap/internal/jvmti"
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
	texts := []snapshot.Text{
		{Name: "threads.txt", Content: threadDump(t)},
		{Name: "summary.txt", Content: summary(s.header, description)},
		{Name: "flags.txt", Content: flagsReport()},
		{Name: "memory.txt", Content: memoryReport()},
	}
	s.engine.flush()

	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.fillArchive(file, texts), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (s *session) fillArchive(file io.Writer, texts []snapshot.Text) error {
	archive := zip.NewWriter(file)
	// Snapshots are compressed already.
	member, err := archive.CreateHeader(&zip.FileHeader{Name: snapshot.ArchiveMember, Method: zip.Store, Modified: time.Now()})
	if err != nil {
		return err
	}
	if err := s.sink.copyRecent(member); err != nil {
		return err
	}
	for _, text := range texts {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: text.Name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		if _, err := io.WriteString(member, text.Content); err != nil {
			return err
		}
	}
	return archive.Close()
}
