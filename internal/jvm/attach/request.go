package attach

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/limits"
)

// send has the agent in a library answer a request.
func (j *JVM) send(ctx context.Context, library string, request control.Request) (control.Reply, error) {
	reply, err := j.exchange(ctx, library, request)
	if err == nil && reply.NoThread {
		request.OnListener = true
		reply, err = j.exchange(ctx, library, request)
	}
	if err == nil && reply.Error != "" {
		err = fmt.Errorf("JVM %d: %s", j.PID, reply.Error)
	}
	return reply, err
}

func (j *JVM) exchange(ctx context.Context, library string, request control.Request) (control.Reply, error) {
	sent, err := json.Marshal(request)
	if err != nil {
		return control.Reply{}, err
	}
	temp, err := j.createTemp(uniqueName(".json"), bytes.NewReader(sent))
	if err != nil {
		return control.Reply{}, err
	}
	defer temp.remove()
	file, err := j.OpenFile(temp.path)
	if err != nil {
		return control.Reply{}, err
	}
	defer file.Close()
	if err := control.Client.Enter(file); err != nil {
		return control.Reply{}, err
	}
	if err := j.Load(ctx, library, control.Prefix+temp.path); err != nil {
		return control.Reply{}, err
	}
	return j.awaitReply(ctx, file, sent)
}

// awaitReply polls the request file until the agent has replaced what was sent, and has left.
func (j *JVM) awaitReply(ctx context.Context, file *os.File, sent []byte) (control.Reply, error) {
	const longestPoll = 50 * time.Millisecond
	for start := time.Now(); ; {
		// The agent enters before it writes, so in this order no reply is taken too early.
		begun := !bytes.Equal(readAll(file), sent)
		ended := begun && !control.Agent.Present(file)
		var reply control.Reply
		err := json.Unmarshal(readAll(file), &reply)
		_, running := limits.Age(j.proc)
		switch {
		case ended && err == nil && reply.Progress == "":
			return reply, nil
		case !running:
			return control.Reply{}, fmt.Errorf("JVM %d has exited", j.PID)
		case ended:
			return control.Reply{}, fmt.Errorf("the agent in JVM %d stopped without a reply; see that JVM's standard error", j.PID)
		case err == nil && reply.Progress != "":
			j.report(reply.Progress)
		}
		select {
		case <-ctx.Done():
			return control.Reply{}, j.unanswered(ctx)
		case <-time.After(min(pollInterval+time.Since(start)/50, longestPoll)):
		}
	}
}

// readAll returns what it could read: a reply that is cut short does not parse.
func readAll(file *os.File) []byte {
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, control.MaxFileSize))
	return content
}

func (j *JVM) report(progress string) {
	if j.Progress != nil {
		j.Progress(progress)
	}
}
