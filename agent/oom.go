package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/heaptap/heaptap/agent/internal/alert"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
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
		message, archive := "OutOfMemoryError: "+description, ""
		if path := s.archivePath(); path != "" {
			if err := alert.WriteArchive(path, alert.Evidence{Header: s.header, Description: description, Thread: t, History: s.copyHistory}); err != nil {
				message += fmt.Sprintf("; cannot write %s: %v", path, err)
			} else {
				message += "; the evidence is in " + path
				archive = path
			}
		}
		if settings.Kill {
			message += "; killing the JVM, as option kill asks"
		}
		s.alerts.OutOfMemory(message, archive)
	})
}

func killJVM() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }

func (s *session) archivePath() string {
	if pattern := s.options().Archive; pattern != options.BesideFile {
		return s.path(pattern)
	}
	file := s.recorder.File()
	return strings.TrimSuffix(file, filepath.Ext(file)) + "-oom.zip"
}

func (s *session) copyHistory(to io.Writer) error {
	s.engine.Flush()
	return s.recorder.CopyRecent(to)
}
