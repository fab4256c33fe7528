// Package log writes the agent's messages, to stderr or to the file of option log.
package log

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heaptap/heaptap/internal/javaname"
)

// logPath is the log file, if there is one. It is opened for each line, so it can be rotated.
var logPath atomic.Pointer[string]

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
}

// To sends messages to a file, or to stderr if the path is empty.
func To(path string) error {
	if path == "" {
		logPath.Store(nil)
		return nil
	}
	file, err := openLog(path)
	if err != nil {
		return fmt.Errorf("cannot write the log: %w; give option log another path", err)
	}
	logPath.Store(&path)
	return file.Close()
}

// Printf writes one line.
func Printf(format string, arguments ...any) {
	line := "heaptap: " + javaname.Printable(fmt.Sprintf(format, arguments...)) + "\n"
	if path := logPath.Load(); path != nil {
		if file, err := openLog(*path); err == nil {
			defer file.Close()
			if _, err := file.WriteString(time.Now().Format(time.RFC3339) + " " + line); err == nil {
				return
			}
		}
	}
	// os.Stderr would kill the process if it is a broken pipe.
	_, _ = syscall.Write(syscall.Stderr, []byte(line))
}
