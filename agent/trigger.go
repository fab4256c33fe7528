package agent

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/internal/jvmti"
	"github.com/heaptap/heaptap/internal/options"
)

// snapshotTimeout is how long a snapshot may take to arrive after its collection was asked for.
const snapshotTimeout = 5 * time.Minute

// snapshotNow takes a snapshot whatever it costs, and returns once that is on disk.
func (s *session) snapshotNow(t *jvmti.Thread) (notice string, err error) {
	before := s.sink.progress()
	if notice, err = s.engine.collect(t, true); err != nil {
		return "", err
	}
	select {
	case <-before.superseded:
		return notice, s.sink.progress().err
	case <-s.halted:
		return "", errors.New("the agent stopped before the snapshot was taken")
	case <-time.After(snapshotTimeout):
		return "", errors.New("the collection gave no snapshot within 5 minutes; see `heaptap status` for abandoned walks")
	}
}

// answeringSignal folds a burst of signals into one snapshot.
var answeringSignal atomic.Bool

func (s *session) snapshotOnSignal() {
	if answeringSignal.Swap(true) {
		return
	}
	defer answeringSignal.Store(false)
	s.collect("SIGQUIT", true)
}

// collect asks for a snapshot from a thread of the agent's own.
func (s *session) collect(reason string, mayForce bool) {
	err := withThread(func(t *jvmti.Thread) error {
		_, err := s.engine.collect(t, mayForce)
		return err
	})
	if err != nil && active.Load() == s && !s.collectFailing.Swap(true) {
		logf("no snapshot on %s: %v", reason, err)
	}
	if err == nil {
		s.collectFailing.Store(false)
	}
}

// timer returns the interval in effect, 0 for none, and whether it may force a collection.
func (s *session) timer() (interval time.Duration, mayForce bool) {
	settings := s.options()
	switch {
	case s.engine.hasCycle():
		return settings.Interval, false
	case settings.Force, s.engineName == options.Walk && settings.Given("interval"):
		return settings.Interval, true
	}
	return 0, false
}

// runTimer asks for a snapshot whenever the newest one is older than the interval.
func (s *session) runTimer() {
	asked := time.Now()
	for {
		newest := s.sink.progress()
		var due <-chan time.Time
		interval, mayForce := s.timer()
		if interval > 0 {
			due = time.After(interval - min(time.Since(asked), time.Since(newest.arrived)))
		}
		select {
		case <-due:
			s.collect("the timer", mayForce)
			asked = time.Now()
		case <-newest.superseded:
		case <-s.changed:
		case <-s.halted:
			return
		}
	}
}
