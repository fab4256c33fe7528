// Package log writes the agent's messages, to stderr or to the file of option log. A line that
// its destination does not take in time is dropped and counted, so a stalled log stalls nothing else.
package log

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/internal/javaname"
)

const (
	// roomTimeout is how long the first line of a run waits for room in a full pipe.
	roomTimeout = 100 * time.Millisecond
	// writeTimeout is how long a caller waits for a write that blocks all the same, as on a hung disk.
	writeTimeout = 500 * time.Millisecond
)

var errNoRoom = errors.New("the log takes no more")

// logger writes one line at a time.
type logger struct {
	stderr  int
	path    atomic.Pointer[string] // of the log file; it is opened for each line, so it can be rotated
	dropped atomic.Uint64

	mu       sync.Mutex
	blocked  <-chan struct{} // closed when a write that outlasted writeTimeout has ended
	reported uint64          // the dropped lines that the log has told of; the running write owns it
}

var process = logger{stderr: unix.Stderr}

// To sends messages to a file, or to stderr if the path is empty.
func To(path string) error { return process.to(path) }

// Printf writes one line, or drops it.
func Printf(format string, arguments ...any) { process.print(fmt.Sprintf(format, arguments...)) }

// Dropped returns how many lines this process has dropped.
func Dropped() uint64 { return process.dropped.Load() }

func open(path string) (int, error) {
	return unix.Open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
}

func (l *logger) to(path string) error {
	if path == "" {
		l.path.Store(nil)
		return nil
	}
	file, err := open(path)
	if err != nil {
		return fmt.Errorf("cannot write the log %s: %w; give option log another path", path, err)
	}
	l.path.Store(&path)
	return unix.Close(file)
}

// print waits for its line, so that the line is there if the JVM ends next.
func (l *logger) print(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocked != nil {
		select {
		case <-l.blocked:
			l.blocked = nil
		default:
			l.dropped.Add(1)
			return
		}
	}
	done := make(chan struct{})
	guard.Go(func() {
		defer close(done)
		l.write(message)
	})
	select {
	case <-done:
	case <-time.After(writeTimeout):
		l.blocked = done
	}
}

func (l *logger) write(message string) {
	messages, timeout := []string{message}, roomTimeout
	dropped := l.dropped.Load()
	if dropped > l.reported {
		notice := fmt.Sprintf("lines dropped while the log took no more: %d", dropped-l.reported)
		messages, timeout = []string{notice, message}, 0
	}
	if err := l.send(messages, timeout); err != nil {
		l.dropped.Add(1)
		return
	}
	l.reported = dropped
}

// send falls back on stderr if the log file fails.
func (l *logger) send(messages []string, timeout time.Duration) error {
	if path := l.path.Load(); path != nil {
		if file, err := open(*path); err == nil {
			defer unix.Close(file)
			err := writeIfRoom(file, lines(time.Now().Format(time.RFC3339)+" ", messages), timeout)
			if err == nil || errors.Is(err, errNoRoom) {
				return err
			}
		}
	}
	return writeIfRoom(l.stderr, lines("", messages), timeout)
}

func lines(prefix string, messages []string) (text []byte) {
	for _, message := range messages {
		text = fmt.Appendf(text, "%sheaptap: %s\n", prefix, javaname.Printable(message))
	}
	return text
}

// writeIfRoom polls, since O_NONBLOCK on stderr would change the application's writes too. It
// avoids os.File, which ends the process if stderr is a broken pipe.
func writeIfRoom(file int, text []byte, timeout time.Duration) error {
	for len(text) > 0 {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(file), Events: unix.POLLOUT}}, int(timeout.Milliseconds()))
		if err == nil && ready == 0 {
			return errNoRoom
		}
		written, err := unix.Write(file, text)
		if errors.Is(err, unix.EAGAIN) {
			return errNoRoom
		} else if err != nil {
			return err
		}
		text = text[written:]
	}
	return nil
}
