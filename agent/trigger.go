package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hooked"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/options"
)

var (
	errPassAbandoned = errors.New("the cycle's scan was abandoned, as the application needed the collector; try again")
	errHalted        = errors.New("the agent stopped before the snapshot was taken")
)

// snapshotNow takes a snapshot whatever it costs, and returns once that is on disk.
func (s *session) snapshotNow(ctx context.Context, t *jvmti.Thread, progress func(string)) (notice string, err error) {
	const attempts = 3
	asked := time.Now()
	for range attempts {
		abandoned := s.engine.Stats().Abandoned
		progress("waiting for a collection")
		if notice, err = s.collectPastGCLocker(ctx, t, true, progress); err != nil {
			return "", err
		}
		if err = s.awaitSnapshot(ctx, asked, abandoned); !errors.Is(err, errPassAbandoned) {
			break
		}
	}
	return notice, err
}

// collectPastGCLocker asks for a collection until the JVM does one. While a thread is in a JNI
// critical section, older JDKs skip a full GC, and do a young one when the last such thread leaves.
// New sections wait for that, so a request that comes just then succeeds.
func (s *session) collectPastGCLocker(ctx context.Context, t *jvmti.Thread, mayForce bool, progress func(string)) (notice string, err error) {
	// Each refused request is a safepoint, so they grow rare while one section lasts. They start anew
	// with the next section, or else they would come too seldom ever to meet the end of a short one.
	const longestWait = 50 * time.Millisecond
	var skipped, earlier hooked.SkippedError
	for start := time.Now(); ; earlier = skipped {
		if notice, err = s.engine.Collect(t, mayForce); !errors.As(err, &skipped) {
			return notice, err
		}
		if skipped != earlier {
			start = time.Now()
		}
		progress(err.Error())
		select {
		case <-ctx.Done():
			return "", err
		case <-s.halted:
			return "", errHalted
		case <-time.After(min(time.Since(start)/100, longestWait)):
		}
	}
}

// awaitSnapshot passes over a collection that began before it was asked for: that shows an older heap.
func (s *session) awaitSnapshot(ctx context.Context, asked time.Time, abandoned uint64) error {
	// A collection of the JVM's own may have come first, and ours is the one to answer with.
	s.engine.Flush()
	poll := time.Tick(200 * time.Millisecond)
	for {
		newest := s.recorder.Progress()
		if !newest.Began.Before(asked) {
			return newest.Err
		}
		if s.engine.HasCycle() && s.engine.Stats().Abandoned != abandoned {
			return errPassAbandoned
		}
		select {
		case <-newest.Superseded():
		case <-poll:
		case <-s.halted:
			return errHalted
		case <-ctx.Done():
			return ctx.Err()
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
	const patience = 5 * time.Second // with GCLocker
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := bridge.WithThread(func(t *jvmti.Thread) error {
		_, err := s.collectPastGCLocker(ctx, t, mayForce, func(string) {})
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
