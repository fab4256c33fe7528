package agent

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/options"
)

// snapshotTimeout is how long a snapshot may take to arrive after its collection was asked for.
const snapshotTimeout = 5 * time.Minute

var errPassAbandoned = errors.New("the cycle's walk was abandoned, as the application needed the collector; try again")

// snapshotNow takes a snapshot whatever it costs, and returns once that is on disk.
func (s *session) snapshotNow(t *jvmti.Thread) (notice string, err error) {
	const attempts = 3
	asked := time.Now()
	for range attempts {
		abandoned := s.engine.Stats().Abandoned
		if notice, err = s.engine.Collect(t, true); err != nil {
			return "", err
		}
		// A collection of the JVM's own may have come first, and ours is the one to answer with.
		s.engine.Flush()
		if err = s.awaitSnapshot(asked, abandoned); !errors.Is(err, errPassAbandoned) {
			break
		}
	}
	return notice, err
}

// awaitSnapshot passes over a collection that began before it was asked for: that shows an older heap.
func (s *session) awaitSnapshot(asked time.Time, abandoned uint64) error {
	timeout, poll := time.After(snapshotTimeout), time.Tick(200*time.Millisecond)
	for {
		newest := s.recorder.Progress()
		if !newest.Began.Before(asked) {
			return newest.Err
		}
		select {
		case <-newest.Superseded():
		case <-poll:
			if s.engine.HasCycle() && s.engine.Stats().Abandoned != abandoned {
				return errPassAbandoned
			}
		case <-s.halted:
			return errors.New("the agent stopped before the snapshot was taken")
		case <-timeout:
			return errors.New("the collection gave no snapshot within 5 minutes; see `heaptap status` for abandoned walks")
		}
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
	err := bridge.WithThread(func(t *jvmti.Thread) error {
		_, err := s.engine.Collect(t, mayForce)
		return err
	})
	if err != nil && active.Load() == s && !s.collectFailing.Swap(true) {
		log.Printf("no snapshot on %s: %v", reason, err)
	}
	if err == nil {
		s.collectFailing.Store(false)
	}
}

// timer returns the interval in effect, 0 for none, and whether it may force a collection.
func (s *session) timer() (interval time.Duration, mayForce bool) {
	settings := s.options()
	switch {
	case s.engine.HasCycle():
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
		newest := s.recorder.Progress()
		var due <-chan time.Time
		interval, mayForce := s.timer()
		if interval > 0 {
			due = time.After(interval - min(time.Since(asked), time.Since(newest.Arrived)))
		}
		select {
		case <-due:
			s.collect("the timer", mayForce)
			asked = time.Now()
		case <-newest.Superseded():
		case <-s.changed:
		case <-s.halted:
			return
		}
	}
}
