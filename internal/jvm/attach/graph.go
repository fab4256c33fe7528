package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/control"
)

// ErrCannotTrace is part of the error for a JVM whose graph the agent can never capture.
var ErrCannotTrace = errors.New("cannot capture a graph")

// Graph captures the JVM's object graph, and copies its file to out. If out is nil, the agent writes
// the file beside its snapshots. An agent that has to be loaded starts no session.
func (j *JVM) Graph(ctx context.Context, library string, request control.GraphRequest, out io.Writer) (control.GraphReply, error) {
	if out == nil {
		return j.requestGraph(ctx, library, request)
	}
	pipe, err := j.createPipe()
	if err != nil {
		return control.GraphReply{}, err
	}
	defer pipe.close()
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(out, struct{ io.Reader }{pipe.reader})
		copied <- err
		_ = pipe.reader.Close() // the agent's next write then fails
	}()
	request.Pipe = pipe.path
	reply, err := j.requestGraph(ctx, library, request)
	if err != nil {
		select {
		case err = <-copied: // the cause of the agent's failure
		default:
		}
		return reply, err
	}
	_ = pipe.writer.Close()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return reply, err
}

func (j *JVM) requestGraph(ctx context.Context, library string, request control.GraphRequest) (control.GraphReply, error) {
	reply, err := j.loadAndSend(ctx, library, control.Request{Command: control.Graph, Graph: request})
	if err != nil && (reply.Graph.Unsupported || j.musl) {
		err = fmt.Errorf("%w: %w", ErrCannotTrace, err)
	}
	return reply.Graph, err
}

// pipe is a FIFO in the JVM's temporary folder. Through it a graph takes no space in the JVM's file
// system, and the JVM needs no right to where it goes.
type pipe struct {
	*tempFile
	// The writer keeps the reader from seeing an end before the agent has opened the FIFO.
	reader, writer *os.File
}

func (j *JVM) createPipe() (*pipe, error) {
	dir, err := j.openDir(tempDir)
	if err != nil {
		return nil, fmt.Errorf("attaching to JVM %d needs %s in its file system: %w", j.PID, tempDir, err)
	}
	name := uniqueName(".fifo")
	p := &pipe{tempFile: &tempFile{path: path.Join(tempDir, name), dir: dir, as: j.asOwner}}
	open := func(mode int) (*os.File, error) {
		fd, err := unix.Openat(int(dir.Fd()), name, mode|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(fd), p.path), nil
	}
	if err := j.asOwner(func() (err error) {
		if err = unix.Mkfifoat(int(dir.Fd()), name, 0o600); err != nil {
			return err
		}
		if p.reader, err = open(unix.O_RDONLY); err != nil {
			return err
		}
		p.writer, err = open(unix.O_WRONLY)
		return err
	}); err != nil {
		p.close()
		return nil, fmt.Errorf("attaching to JVM %d needs a writable %s in its file system: %w", j.PID, tempDir, err)
	}
	return p, nil
}

func (p *pipe) close() {
	_, _ = p.reader.Close(), p.writer.Close() // either may be nil or closed
	p.remove()
}
