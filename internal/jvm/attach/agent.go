package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/control"
)

// ErrNoAgent means that a JVM has never loaded the agent.
var ErrNoAgent = errors.New("does not have the agent")

// agentThread is the name of a thread that every agent keeps, whatever its file is called.
const agentThread = "heaptap"

// oneOffOptions switch off whatever would outlast or repeat one command.
const oneOffOptions = "refs=off,interval=off,max_size=off,archive=off,graph=off,alert_class=off,alert_heap=off"

// HasAgent reports whether the JVM has loaded the agent, active or not. It only reads /proc.
func (j *JVM) HasAgent() bool { return j.hasThread(agentThread) }

func (j *JVM) hasThread(name string) bool {
	all, _ := procfs.AllThreads(j.PID)
	return slices.ContainsFunc(all, func(thread procfs.Proc) bool {
		comm, _ := thread.Comm()
		return comm == name
	})
}

// Attach starts the agent with options as after -agentpath. The library is named as for
// FindLibrary. A JVM that already has an agent keeps that one.
func (j *JVM) Attach(ctx context.Context, library, options string) (control.Reply, error) {
	return j.loadAndSend(ctx, library, control.Request{Command: control.Attach, Options: options})
}

// Control sends a request to the agent that the JVM already has, and never loads one.
// The agent's refusal comes back as an error, beside its state.
func (j *JVM) Control(ctx context.Context, request control.Request) (control.Reply, error) {
	if j.HasAgent() {
		// The dynamic linker finds a loaded library by its soname, even if its file is gone.
		return j.send(ctx, LibraryName, request)
	}
	return control.Reply{}, fmt.Errorf("JVM %d %w; start it with `heaptap attach %d`", j.PID, ErrNoAgent, j.PID)
}

// Run is Control for a command that needs a session. Where none is active, the agent is loaded if
// need be, and runs for this command only. It then stops by itself, even if the caller is killed.
func (j *JVM) Run(ctx context.Context, library string, request control.Request) (reply control.Reply, err error) {
	err = j.withOneOffOptions(func(options string) error {
		request.OneOffOptions = options
		reply, err = j.loadAndSend(ctx, library, request)
		return err
	})
	return reply, err
}

// Taken is a snapshot that has just been written.
type Taken struct {
	control.Reply
	// Content is the file that ends with it, for the caller to close. After a one-off session it has no name.
	Content *os.File
}

// Snapshot takes a snapshot now, loading the agent as Run does.
func (j *JVM) Snapshot(ctx context.Context, library string) (taken Taken, err error) {
	err = j.withOneOffOptions(func(options string) error {
		taken.Reply, err = j.loadAndSend(ctx, library, control.Request{Command: control.Snapshot, OneOffOptions: options})
		if err == nil {
			taken.Content, err = j.OpenFile(taken.File)
		}
		return err
	})
	return taken, err
}

// withOneOffOptions gives use the options of a session whose snapshot file lasts until use returns.
func (j *JVM) withOneOffOptions(use func(options string) error) error {
	file, err := j.createTemp(uniqueName(".htap"), strings.NewReader(""))
	if err != nil {
		return err
	}
	defer file.remove()
	return use(oneOffOptions + ",file=" + file.path)
}

func (j *JVM) loadAndSend(ctx context.Context, library string, request control.Request) (control.Reply, error) {
	if reply, err := j.Control(ctx, request); !errors.Is(err, ErrNoAgent) {
		return reply, err
	}
	library, err := FindLibrary(library)
	if err != nil {
		return control.Reply{}, err
	}
	file, err := os.Open(library)
	if err != nil {
		return control.Reply{}, err
	}
	defer file.Close()
	if err := j.checkLoadable(file); err != nil {
		return control.Reply{}, err
	}
	if err := j.CheckRoom(); err != nil {
		return control.Reply{}, err
	}
	delivered, cleanUp, err := j.deliver(file)
	if err != nil {
		return control.Reply{}, err
	}
	defer cleanUp()
	return j.send(ctx, delivered, request)
}
