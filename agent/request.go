package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/control"
)

// onAttach handles Agent_OnAttach, whose text is a request from the heaptap command, or else
// options, as from jcmd. The attach listener leaves by itself within a second.
func onAttach(listener *bridge.Borrowed) error {
	if path, ok := strings.CutPrefix(listener.Text, control.Prefix); ok {
		return answerRequest(listener, path)
	}
	j := job{ctx: context.Background(), request: control.Request{Command: control.Attach, Options: listener.Text}, progress: func(string) {}}
	return j.run()
}

// answerRequest replaces the request in a file with its reply.
func answerRequest(listener *bridge.Borrowed, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil // the heaptap command gave up waiting, and withdrew it
	} else if err != nil {
		return fmt.Errorf("cannot open the request: %w", err)
	}
	defer file.Close()
	client := requestFile{file: file}
	j := job{progress: client.progress, listener: listener}
	if err := json.NewDecoder(io.LimitReader(file, control.MaxFileSize)).Decode(&j.request); err != nil || j.request.Command == "" {
		return fmt.Errorf("%s is not a request from the heaptap command", path)
	}
	if err := control.Agent.Enter(file); err != nil {
		return err
	}
	client.progress("the agent is at work")
	if !j.request.OnListener {
		listener.Release(true)
	}

	var stopWatching func()
	j.ctx, stopWatching = client.watch()
	defer stopWatching()
	if err := j.run(); err != nil {
		j.reply.Error, j.reply.NoThread = err.Error(), errors.Is(err, bridge.ErrNoThread)
	}
	if j.session != nil {
		j.session.describe(&j.reply)
	}
	if control.Client.Present(file) {
		if err := client.write(j.reply); err != nil {
			log.Printf("cannot reply to `heaptap %s`: %v", j.request.Command, err)
		}
		return nil
	}
	// A command that was killed has not removed its files.
	_ = os.Remove(path)
	if j.reply.OneOff {
		_ = os.Remove(j.reply.File)
	}
	return nil
}

// requestFile is the agent's end of one request.
type requestFile struct {
	file *os.File

	mu       sync.Mutex
	reported string
}

// watch returns a context that ends when the heaptap command does.
func (r *requestFile) watch() (ctx context.Context, stop func()) {
	const period = 50 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	if !control.Client.Present(r.file) {
		cancel()
	}
	ended := make(chan struct{})
	guard.Go(func() {
		defer close(ended)
		defer cancel()
		for ctx.Err() == nil && control.Client.Present(r.file) {
			select {
			case <-ctx.Done():
			case <-time.After(period):
			}
		}
	})
	return ctx, func() {
		cancel()
		<-ended
	}
}

func (r *requestFile) progress(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text != r.reported {
		r.reported = text
		_ = r.write(control.Reply{Progress: text}) // only the last reply matters
	}
}

func (r *requestFile) write(reply control.Reply) error {
	text, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	// Writing over the request first needs no new block on a full disk.
	if _, err := r.file.WriteAt(text, 0); err != nil {
		return err
	}
	return r.file.Truncate(int64(len(text)))
}
