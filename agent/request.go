package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/control"
)

const maxRequest = 4 << 20

var errNotActive = errors.New("the agent is not active in this JVM; run `heaptap attach` first")

// answerRequest replaces the request in a file with its reply.
func answerRequest(t *jvmti.Thread, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil // the heaptap command gave up waiting, and withdrew it
	} else if err != nil {
		return fmt.Errorf("cannot open the request: %w", err)
	}
	defer file.Close()
	var request control.Request
	if err := json.NewDecoder(io.LimitReader(file, maxRequest)).Decode(&request); err != nil || request.Command == "" {
		return fmt.Errorf("%s is not a request from the heaptap command", path)
	}
	reply, err := json.Marshal(answer(t, request))
	if err != nil {
		return err
	}
	// Writing over the request first needs no new block on a full disk.
	if _, err := file.WriteAt(reply, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(reply)))
}

func answer(t *jvmti.Thread, request control.Request) (reply control.Reply) {
	var err error
	s := active.Load()
	switch {
	case request.Command == control.Attach:
		reply.Notice, err = attach(t, request.Options)
		s = active.Load()
	case request.Command == control.Status:
	case s == nil:
		err = errNotActive
	case request.Command == control.Detach:
		detach(t)
	case request.Command == control.Set:
		reply.Notice, err = set(t, request.Options)
	case request.Command == control.Snapshot:
		reply.Notice, err = s.snapshotNow(t)
	default:
		err = fmt.Errorf("the agent in this JVM does not know the command %q; it is older than the heaptap command", request.Command)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	if s != nil {
		s.describe(&reply)
	}
	return reply
}

func set(t *jvmti.Thread, text string) (notice string, err error) {
	life.Lock()
	defer life.Unlock()
	s := active.Load()
	if s == nil {
		return "", errNotActive
	}
	return s.set(t, text)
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
	reply.Abandoned = stats.Abandoned
}
