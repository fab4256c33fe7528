package attach

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/limits"
)

const (
	firstResend = 250 * time.Millisecond
	// otherClient is how long the owner of a trigger file gets to start the listener. It may have been killed.
	otherClient = 2 * time.Second
)

// connect reaches the JVM's attach listener, and starts it if need be.
func (j *JVM) connect(ctx context.Context) (net.Conn, error) {
	// The listener ends when it cannot accept. It takes a socket and a connection, and a request one more.
	if err := j.checkRoom("answer", descriptors(4)); err != nil {
		return nil, err
	}
	conn, err := j.dial(ctx)
	if !notListening(err) {
		return conn, err
	}
	if j.attachDisabled() {
		return nil, fmt.Errorf("JVM %d runs with -XX:+DisableAttachMechanism; restart it without that flag, or with -agentpath", j.PID)
	}
	// HotSpot exits when it cannot start the listener's thread.
	if err := j.checkRoom("start its attach listener", threads(2)); err != nil {
		return nil, err
	}
	return j.startListener(ctx)
}

// notListening counts a refusal too: an earlier process with the same pid left that socket.
func notListening(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED)
}

func (j *JVM) socketPath() string {
	return path.Join(tempDir, ".java_pid"+strconv.Itoa(j.innerPID))
}

// dial waits while the listener's backlog is full: it serves one client at a time.
func (j *JVM) dial(ctx context.Context) (net.Conn, error) {
	for ; ctx.Err() == nil; sleepBriefly() {
		if conn, err := j.dialOnce(ctx); !errors.Is(err, unix.EAGAIN) {
			return conn, err
		}
	}
	return nil, j.unanswered(ctx)
}

func (j *JVM) unanswered(ctx context.Context) error {
	return fmt.Errorf("JVM %d has not answered: %w", j.PID, context.Cause(ctx))
}

func (j *JVM) dialOnce(ctx context.Context) (conn net.Conn, err error) {
	err = j.asOwner(func() error {
		socket, err := j.resolve(j.socketPath())
		if err != nil {
			return err
		}
		defer socket.Close()
		conn, err = new(net.Dialer).DialContext(ctx, "unix", handlePath(socket))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to JVM %d: %w", j.PID, err)
	}
	if err := j.checkPeer(conn.(*net.UnixConn)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// checkPeer refuses a socket that another process put in the JVM's place.
func (j *JVM) checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	if int(peer.Pid) != j.PID {
		return fmt.Errorf("the attach socket %s belongs to another process (pid %d), not to JVM %d; remove it, or give each container its own /tmp",
			j.socketPath(), peer.Pid, j.PID)
	}
	return nil
}

// startListener leaves a trigger file and sends SIGQUIT, which HotSpot then takes as a request
// for the listener and not for a thread dump.
func (j *JVM) startListener(ctx context.Context) (net.Conn, error) {
	trigger := triggerFile{jvm: j}
	defer trigger.remove()
	start := time.Now()
	elapsed, _ := limits.Age(j.proc)
	placed, signalled, signalAt := false, false, start
	for ; ctx.Err() == nil; sleepBriefly() {
		if conn, err := j.dial(ctx); !notListening(err) {
			return conn, err
		}
		state, err := readStatus(j.proc)
		if err != nil || state.exited {
			return nil, fmt.Errorf("JVM %d has exited", j.PID)
		}
		j.report("waiting for the JVM to open its attach socket; it may be in a long pause, or have attaching disabled")
		starting := elapsed+time.Since(start) < startupTime
		switch {
		case !state.catchesSIGQUIT && !starting:
			return nil, fmt.Errorf("JVM %d has no attach socket and does not catch SIGQUIT, so it was left alone; "+
				"with -Xrs, %s must not be deleted", j.PID, j.socketPath())
		case state.stopped && !signalled:
			// It would find the signal after the trigger file has gone.
			return nil, fmt.Errorf("JVM %d is stopped; resume it with `kill -CONT %d`, or leave the debugger", j.PID, j.PID)
		case state.catchesSIGQUIT && !placed:
			// Only the client that has the file signals, and only once a further dial has shown that no other just did.
			if err := trigger.place(); err != nil {
				return nil, err
			}
			if placed = true; trigger.file == nil {
				signalAt = time.Now().Add(otherClient)
			}
		case state.catchesSIGQUIT && (!signalled || starting) && time.Now().After(signalAt):
			// A starting JVM drops the signal. Any other gets one only, since a needless one prints a thread dump.
			if err := trigger.pull(); err != nil {
				return nil, err
			}
			signalled, signalAt = true, time.Now().Add(firstResend+time.Since(start))
		}
	}
	return nil, j.unanswered(ctx)
}

type triggerFile struct {
	jvm  *JVM
	file *tempFile // nil while none is ours
}

func (t *triggerFile) place() (err error) {
	if t.file != nil {
		return nil
	}
	name := ".attach_pid" + strconv.Itoa(t.jvm.innerPID)
	for range 2 { // another client's file may go between the two steps
		if t.file, err = t.jvm.createTemp(name, strings.NewReader("")); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err = t.jvm.checkOwned(path.Join(tempDir, name)); err == nil {
			break // another client is attaching too, or was killed
		}
	}
	return err
}

func (t *triggerFile) pull() error {
	j := t.jvm
	if err := t.place(); err != nil {
		return err
	}
	if err := j.process.Signal(unix.SIGQUIT); err != nil {
		return fmt.Errorf("signalling JVM %d: %w", j.PID, err)
	}
	return nil
}

func (t *triggerFile) remove() {
	if t.file != nil {
		t.file.remove()
	}
}

func (j *JVM) checkOwned(name string) error {
	if file, err := j.OpenFile(name); err == nil {
		defer file.Close()
		var stat unix.Stat_t
		if unix.Fstat(int(file.Fd()), &stat) == nil && int(stat.Uid) == j.owner.uid {
			return nil
		}
	}
	return fmt.Errorf("%s is in the way of attaching to JVM %d, as it is not a file of that JVM's user; remove it", name, j.PID)
}

// attachDisabled looks for the flag where it can be seen, to spare the JVM a thread dump.
func (j *JVM) attachDisabled() bool {
	var environment []string
	_ = j.peek(func() (err error) {
		environment, err = j.proc.Environ()
		return err
	})
	variable := func(name string) string {
		for _, entry := range environment {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
	arguments, _ := j.proc.CmdLine()
	options, _ := splitCommandLine(arguments)
	// In HotSpot's order, so the last one wins.
	all := strings.Join([]string{variable("JAVA_TOOL_OPTIONS"), variable("JDK_JAVA_OPTIONS"), strings.Join(options, " "), variable("_JAVA_OPTIONS")}, " ")
	return strings.LastIndex(all, "-XX:+DisableAttachMechanism") > strings.LastIndex(all, "-XX:-DisableAttachMechanism")
}
