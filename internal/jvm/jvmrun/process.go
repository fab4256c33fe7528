package jvmrun

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// crashLogLines is enough of an hs_err file to hold the signal, the thread and its native frames.
const crashLogLines = 70

// Process is a running child that takes commands on stdin and answers in lines on stdout.
type Process struct {
	PID int
	Dir string // its working directory, where a crash log goes

	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout output
	stderr output
	read   int // bytes of stdout that Expect has consumed
	exited chan struct{}
}

// Start runs cmd, which must not have its standard streams set. The child dies with this process.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{Dir: cmd.Dir, cmd: cmd, exited: make(chan struct{})}
	p.stdout.grew = make(chan struct{}, 1)
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = time.Second // a grandchild may hold the pipes open
	if cmd.Env == nil {
		cmd.Env = Environ()
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	var err error
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	p.PID = cmd.Process.Pid
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// The parent-death signal is sent when the forking thread ends, so that thread is held.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}
}

// String is the command line.
func (p *Process) String() string { return p.cmd.String() }

// Send writes one line to stdin.
func (p *Process) Send(line string) error {
	if _, err := io.WriteString(p.stdin, line+"\n"); err != nil {
		return fmt.Errorf("sending %q: %w", line, err)
	}
	return nil
}

// Expect skips to the next line of stdout that starts with prefix, and returns the rest of it.
func (p *Process) Expect(ctx context.Context, prefix string) (string, error) {
	for {
		exited := p.Exited()
		for line := range strings.Lines(p.stdout.from(p.read)) {
			if !strings.HasSuffix(line, "\n") {
				break
			}
			p.read += len(line)
			if rest, ok := strings.CutPrefix(line, prefix); ok {
				return strings.TrimSpace(rest), nil
			}
		}
		if exited {
			return "", fmt.Errorf("the JVM ended (%s) before it printed %q", p.cmd.ProcessState, prefix)
		}
		select {
		case <-p.stdout.grew:
		case <-p.exited:
		case <-ctx.Done():
			return "", fmt.Errorf("waiting for the JVM to print %q: %w", prefix, ctx.Err())
		}
	}
}

// Ask sends a command and returns the rest of the next line that starts with "ok".
func (p *Process) Ask(ctx context.Context, command string) (string, error) {
	if err := p.Send(command); err != nil {
		return "", err
	}
	return p.Expect(ctx, "ok")
}

// Wait closes stdin and returns the exit status: 128 plus its number if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	_ = p.stdin.Close() // already closed if the process has ended
	select {
	case <-p.exited:
	case <-ctx.Done():
		return 0, errors.New("the JVM did not exit in time")
	}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return p.cmd.ProcessState.ExitCode(), nil
}

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the process, if it still runs, and reaps it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stdout is everything that the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.from(0) }

// Stderr is everything that the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.from(0) }

// CrashLog is the start of the JVM's hs_err file, or empty if it wrote none.
func (p *Process) CrashLog() string {
	file, err := os.Open(filepath.Join(p.Dir, fmt.Sprintf("hs_err_pid%d.log", p.PID)))
	if err != nil {
		return ""
	}
	defer file.Close()
	var head strings.Builder
	for lines, n := bufio.NewScanner(file), 0; n < crashLogLines && lines.Scan(); n++ {
		head.WriteString(lines.Text() + "\n")
	}
	return head.String()
}

// output collects a stream without ever blocking the child.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
	grew chan struct{}
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grew <- struct{}{}:
	default:
	}
	return o.text.Write(data)
}

func (o *output) from(offset int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text.Bytes()[offset:])
}
