package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// session is the agent from one start to the next detach or exit.
type session struct {
	settings atomic.Pointer[options.Options]
	// directory is the working directory at the start. The JVM changes its own while it boots.
	directory string
	header    snapshot.Header
	sink      *sink
	features  []feature
	refusals  []string // what the features said to the options in effect

	startHook  engineStarter // nil if the options ask for the walk
	engine     engine
	engineName options.Engine

	started    chan struct{} // closed once start has ended, well or not
	changed    chan struct{} // tells the timer of new options
	halted     chan struct{}
	haltOnce   sync.Once
	exhaustion sync.Once // the actions at OutOfMemoryError

	collectFailing atomic.Bool // so that a run of failures is told once
}

func newSession(settings options.Options) (*session, error) {
	directory, err := os.Getwd()
	if err != nil && !filepath.IsAbs(settings.File) {
		return nil, fmt.Errorf("the working directory is unusable (%w); give option file an absolute path", err)
	}
	s := &session{
		directory: directory,
		started:   make(chan struct{}),
		changed:   make(chan struct{}, 1),
		halted:    make(chan struct{}),
	}
	s.settings.Store(&settings)
	if s.sink, err = newSink(s); err != nil {
		return nil, err
	}
	if err := logTo(s.path(settings.Log)); err != nil {
		return nil, err
	}
	if len(settings.Ignored) > 0 {
		logf("these HeapStats settings have no effect: %s", strings.Join(settings.Ignored, ", "))
	}
	spawn(func() { _, _ = hotSpot() })
	if settings.Engine != options.Walk {
		s.startHook = prepareHook(s)
	}
	s.features = newFeatures(s)
	return s, nil
}

func (s *session) options() options.Options { return *s.settings.Load() }

// path turns the value of a file option into an absolute path. No value stays none.
func (s *session) path(pattern string) string {
	path := strings.NewReplacer(
		"%p", strconv.Itoa(os.Getpid()),
		"%t", processStart().Format("2006-01-02_15-04-05"),
		"%%", "%",
	).Replace(pattern)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.directory, path)
}

func (s *session) load(t *jvmti.Thread) {
	for _, f := range s.features {
		if early, ok := f.(earlyFeature); ok {
			early.load(t, s.options())
		}
	}
}

// start makes the session the active one, and returns what it logged. The caller holds life.
func (s *session) start(t *jvmti.Thread) (notice string, err error) {
	defer close(s.started)
	if s.header, err = describeJVM(t); err == nil {
		err = t.Listen(jvmti.VMDeath, onVMDeath)
	}
	if err == nil {
		notice, err = s.startEngine(t)
	}
	if err != nil {
		s.stopFeatures(t)
		return "", err
	}
	active.Store(s)

	s.refusals = s.configure(t)
	notices := slices.Clone(s.refusals)
	if notice != "" {
		notices = append(notices, notice)
	}
	for _, notice := range notices {
		logf("%s", notice)
	}
	spawn(s.runTimer)
	spawn(settle)
	return strings.Join(notices, "; "), nil
}

// configure applies the options, and returns why any features refused theirs.
func (s *session) configure(t *jvmti.Thread) (refusals []string) {
	settings := s.options()
	s.engine.setRefs(settings.Refs)
	for _, f := range s.features {
		if err := f.configure(t, settings); err != nil {
			refusals = append(refusals, err.Error())
		}
	}
	notify(s.changed)
	return refusals
}

// set changes all the options in text, or none. What was refused before is only a notice, so that
// it does not block other changes. The caller holds life.
func (s *session) set(t *jvmti.Thread, text string) (notice string, err error) {
	before := s.options()
	after, err := before.Update(text)
	if err != nil {
		return "", err
	}
	s.settings.Store(&after)
	refusals := s.configure(t)
	for _, refusal := range refusals {
		if !slices.Contains(s.refusals, refusal) {
			s.settings.Store(&before)
			s.configure(t)
			return "", errors.New(refusal)
		}
	}
	s.refusals = refusals
	return strings.Join(refusals, "; "), nil
}

// stop writes what is pending and leaves the JVM alone.
func (s *session) stop(t *jvmti.Thread) {
	defer s.sink.close()
	defer s.stopFeatures(t)
	defer s.halt()
	// One thread's OutOfMemoryError may end the JVM while another's archive is being written.
	s.exhaustion.Do(func() {})
	s.engine.flush()
	s.sink.flush()
}

func (s *session) halt() {
	s.haltOnce.Do(func() {
		close(s.halted)
		s.engine.stop()
	})
}

func (s *session) stopFeatures(t *jvmti.Thread) {
	for _, f := range s.features {
		f.stop(t)
	}
}

// notify leaves one signal in a channel of capacity 1.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
