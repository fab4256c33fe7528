package attach

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/heaptap/heaptap/internal/control"
)

// ErrNoAgent means that a JVM has never loaded the agent.
var ErrNoAgent = errors.New("does not have the agent")

// agentThread is the name of a thread that every agent keeps, whatever its file is called.
const agentThread = "heaptap"

// HasAgent reports whether the JVM has loaded the agent, active or not. It only reads /proc.
func (j *JVM) HasAgent() bool {
	threads, _ := os.ReadDir(procPath(j.PID, "task"))
	for _, thread := range threads {
		name, _ := os.ReadFile(procPath(j.PID, "task/"+thread.Name()+"/comm"))
		if strings.TrimSpace(string(name)) == agentThread {
			return true
		}
	}
	return false
}

// Attach starts the agent with options as after -agentpath. The library is named as for
// FindLibrary. A JVM that already has an agent keeps that one.
func (j *JVM) Attach(ctx context.Context, library, options string) (control.Reply, error) {
	request := control.Request{Command: control.Attach, Options: options}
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
	delivered, cleanUp, err := j.deliver(file)
	if err != nil {
		return control.Reply{}, err
	}
	defer cleanUp()
	return j.exchange(ctx, delivered, request)
}

// Control sends a request to the agent that the JVM already has, and never loads one.
// The agent's refusal comes back as an error, beside its state.
func (j *JVM) Control(ctx context.Context, request control.Request) (control.Reply, error) {
	if j.HasAgent() {
		// The dynamic linker finds a loaded library by its soname, even if its file is gone.
		return j.exchange(ctx, LibraryName, request)
	}
	return control.Reply{}, fmt.Errorf("JVM %d %w; start it with `heaptap attach %d`", j.PID, ErrNoAgent, j.PID)
}

func (j *JVM) exchange(ctx context.Context, library string, request control.Request) (control.Reply, error) {
	sent, err := json.Marshal(request)
	if err != nil {
		return control.Reply{}, err
	}
	file, err := j.createTemp(uniqueName(".json"), bytes.NewReader(sent))
	if err != nil {
		return control.Reply{}, err
	}
	defer file.remove()

	loadErr := j.Load(ctx, library, control.Prefix+file.path)
	received, err := j.readFile(file.path)
	if err != nil || bytes.Equal(received, sent) || len(received) == 0 {
		return control.Reply{}, cmp.Or(loadErr, err, fmt.Errorf("the agent in JVM %d did not reply; see that JVM's standard error", j.PID))
	}
	var reply control.Reply
	if err := json.Unmarshal(received, &reply); err != nil {
		return control.Reply{}, fmt.Errorf("the agent in JVM %d sent an unreadable reply: %w", j.PID, err)
	}
	if reply.Error != "" {
		return reply, fmt.Errorf("JVM %d: %s", j.PID, reply.Error)
	}
	return reply, loadErr
}
