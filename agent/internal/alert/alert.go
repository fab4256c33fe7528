// Package alert tells the user when a limit is passed or the JVM runs out of memory, and writes the
// OutOfMemoryError archive.
package alert

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Alert is a limit that was passed, a deadlock or an OutOfMemoryError.
type Alert struct {
	subject
	bytes, limit uint64
	archive      string
	message      string
}

// subject is what an alert is about.
type subject struct {
	kind  string // "class", "heap", "metaspace", "deadlock" or "oom"
	class string
}

// Monitor raises a session's alerts.
type Monitor struct {
	header   snapshot.Header
	file     func() string
	settings atomic.Pointer[options.Options]

	mu         sync.Mutex
	thresholds thresholds
}

// NewMonitor returns a monitor for a JVM. file gives the path of its snapshot file.
func NewMonitor(header snapshot.Header, file func() string, settings options.Options) *Monitor {
	m := &Monitor{header: header, file: file}
	m.Configure(settings)
	return m
}

// Configure applies new options.
func (m *Monitor) Configure(settings options.Options) { m.settings.Store(&settings) }

// Check logs a snapshot's top line, and raises its alerts.
func (m *Monitor) Check(s *snapshot.Snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	settings := *m.settings.Load()
	if line := m.thresholds.topLine(s, settings.Top); line != "" {
		log.Printf("%s", line)
	}
	for _, a := range m.thresholds.check(s, settings, m.header.MaxHeap) {
		m.raise(a)
	}
}

// OutOfMemory raises the alert "oom". archive is empty if none was written.
func (m *Monitor) OutOfMemory(message, archive string) {
	m.raise(Alert{subject: subject{kind: "oom"}, message: message, archive: archive})
}

// Deadlock raises the alert "deadlock".
func (m *Monitor) Deadlock(message string) {
	m.raise(Alert{subject: subject{kind: "deadlock"}, message: message})
}

// raise logs an alert and runs the user's command.
func (m *Monitor) raise(a Alert) {
	log.Printf("alert: %s", a.message)
	command := m.settings.Load().AlertCommand
	if command == "" {
		return
	}
	// The details go in the environment, where a class's name cannot become shell syntax.
	err := startCommand(command, []string{
		"HEAPTAP_ALERT=" + a.kind,
		"HEAPTAP_MESSAGE=" + javaname.Printable(a.message),
		"HEAPTAP_CLASS=" + javaname.Printable(a.class),
		fmt.Sprint("HEAPTAP_BYTES=", a.bytes),
		fmt.Sprint("HEAPTAP_LIMIT=", a.limit),
		fmt.Sprint("HEAPTAP_PID=", m.header.PID),
		"HEAPTAP_FILE=" + m.file(),
		"HEAPTAP_ARCHIVE=" + a.archive,
	})
	if err != nil {
		log.Printf("cannot run alert_command: %v", err)
	}
}
