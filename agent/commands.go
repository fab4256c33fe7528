package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/control"
)

var errNotActive = errors.New("the agent is not active in this JVM; run `heaptap attach` first")

// job is one request while the agent works on it. It may take as long as it needs.
type job struct {
	ctx      context.Context // ends when the heaptap command has timed out or gone
	request  control.Request
	progress func(string) // tells the user what the job is doing
	listener *bridge.Borrowed

	thread  *jvmti.Thread
	session *session // the one that the reply describes
	reply   control.Reply
}

type command struct {
	run          func(*job) error
	needsSession bool
	// Commands that are queued run one at a time, so none finds or loses another's one-off session.
	queued bool
}

var commands = map[control.Command]command{
	control.Attach:   {run: (*job).attach, queued: true},
	control.Detach:   {run: (*job).detach, needsSession: true},
	control.Set:      {run: (*job).set, needsSession: true},
	control.Snapshot: {run: (*job).snapshot, needsSession: true, queued: true},
	control.Graph:    {run: (*job).graph},
}

// turn is full while a queued command runs.
var turn = make(chan struct{}, 1)

func (j *job) run() error {
	j.session = active.Load()
	if j.request.Command == control.Status {
		return nil
	}
	c, known := commands[j.request.Command]
	if !known {
		return fmt.Errorf("the agent in this JVM does not know the command %q; it is older than the heaptap command", j.request.Command)
	}
	if c.queued {
		j.progress("waiting for another heaptap command")
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-j.ctx.Done():
		}
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	j.progress("waiting for the JVM")
	return j.withThread(func(t *jvmti.Thread) error {
		j.thread, j.session = t, active.Load()
		if j.session != nil || !c.needsSession {
			return c.run(j)
		}
		return j.inOneOffSession(c.run)
	})
}

func (j *job) withThread(use func(*jvmti.Thread) error) error {
	if !j.request.OnListener {
		return bridge.WithThread(use)
	}
	t, err := j.listener.Thread()
	if err != nil {
		return err
	}
	return use(t)
}

func (j *job) inOneOffSession(run func(*job) error) error {
	if j.request.OneOffOptions == "" {
		return errNotActive
	}
	if _, err := j.startSession(j.request.OneOffOptions); err != nil {
		return err
	}
	j.reply.OneOff = true
	defer detach(j.thread)
	if err := j.ctx.Err(); err != nil {
		return err
	}
	return run(j)
}

func (j *job) startSession(options string) (notice string, err error) {
	j.progress("starting the agent")
	notice, err = attach(j.thread, options)
	if j.session = active.Load(); j.session == nil && err == nil {
		err = errNotActive // it has been detached already
	}
	return notice, err
}

func (j *job) attach() (err error) {
	j.reply.Notice, err = j.startSession(j.request.Options)
	if err == nil && j.ctx.Err() != nil {
		detach(j.thread) // the user has been told that it failed
	}
	return err
}

func (j *job) detach() error {
	detach(j.thread)
	return nil
}

func (j *job) set() (err error) {
	life.Lock()
	defer life.Unlock()
	if active.Load() != j.session {
		return errNotActive
	}
	j.reply.Notice, err = j.session.set(j.thread, j.request.Options)
	return err
}

func (j *job) snapshot() (err error) {
	j.reply.Notice, err = j.session.snapshotNow(j.ctx, j.thread, j.progress)
	return err
}

func (s *session) describe(reply *control.Reply) {
	progress, stats := s.recorder.Progress(), s.recorder.AddStats(s.engine.Stats())
	reply.Active = active.Load() == s
	reply.Engine = string(s.engineName)
	reply.Collector = s.header.Collector
	reply.File = s.recorder.File()
	reply.Options = s.options().String()
	reply.Snapshots = progress.Written
	reply.LastSnapshot = progress.Newest
	reply.Dropped = stats.Dropped
	reply.DroppedLogLines = log.Dropped()
	reply.Graphs, reply.SkippedGraphs = s.graphs.Counts()
	reply.Abandoned = stats.Abandoned
}
