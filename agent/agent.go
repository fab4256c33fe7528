package agent

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/oom"
	"github.com/heaptap/heaptap/agent/internal/probe/calls"
	"github.com/heaptap/heaptap/internal/options"
)

var (
	// life is held while a session starts, changes or stops.
	life sync.Mutex
	// loaded is the session that waits for VMInit.
	loaded *session
	// active is the running session. Reading it needs no lock.
	active atomic.Pointer[session]
)

var errAlreadyActive = errors.New("the agent is already in this JVM, and the first stays active; " +
	"load it once, and use `heaptap set` to change its options")

// Start makes the program an agent, which writes snapshots as heaptap's own does and also runs
// the extensions. Call it once, from an init function of the main package. It returns at once.
func Start(extra ...Extension) {
	extensions = extra
	if !bridge.Open() {
		return
	}
	go stopAtPanics()
	tuneRuntime()
	bridge.RefuseThreadsWhile(func() bool {
		s := active.Load()
		return s != nil && s.outOfMemory.AllocationMayEndJVM()
	})
	guard.Go(func() {
		for {
			b := bridge.NextEvent()
			guard.Go(func() { handle(b) })
		}
	})
}

func handle(b *bridge.Borrowed) {
	defer b.Release(false)
	var err error
	switch b.Event {
	case bridge.Load:
		bridge.RouteFaults()
		err = dispatch(b)
	case bridge.Attach:
		bridge.RouteFaultsLate()
		err = onAttach(b)
	case bridge.DataDumpRequest: // its thread has not waited
		if s := active.Load(); s != nil {
			s.snapshotOnSignal()
		}
	default:
		err = dispatch(b)
	}
	if err != nil {
		log.Printf("not started: %v", err)
	}
	b.Release(err == nil)
}

// dispatch handles the events whose own thread makes the calls to the JVM.
func dispatch(b *bridge.Borrowed) error {
	t, err := b.Thread()
	if err != nil {
		return err
	}
	switch b.Event {
	case bridge.Load:
		return load(t, b.Text)
	case bridge.VMInit:
		defer bridge.EndSignalCheck()
		return initialize(t)
	case bridge.VMDeath:
		detach(t)
	case bridge.ClassFileLoad:
		calls.EditClass(t, b.Text)
	case bridge.ResourceExhausted:
		if s := active.Load(); s != nil {
			s.outOfMemory.Exhausted(t, oom.Error(b.Text))
		}
	}
	return nil
}

// open makes a session. The caller holds life.
func open(text string) (*session, error) {
	if loaded != nil || active.Load() != nil {
		return nil, errAlreadyActive
	}
	settings, err := options.Parse(text)
	if err != nil {
		return nil, err
	}
	return newSession(settings)
}

// load runs in Agent_OnLoad, before there is a heap.
func load(t *jvmti.Thread, text string) error {
	life.Lock()
	defer life.Unlock()
	if err := t.Listen(jvmti.VMInit, bridge.OnVMInit); err != nil {
		return err
	}
	s, err := open(text)
	if err != nil {
		return err
	}
	s.probes.Load(t, s.options())
	loaded = s
	return nil
}

// initialize runs in VMInit, which holds back the application until the engine is in place.
func initialize(t *jvmti.Thread) error {
	life.Lock()
	defer life.Unlock()
	s := loaded
	loaded = nil
	if s == nil {
		return nil
	}
	_, err := s.start(t)
	return err
}

// attach starts a session in a running JVM, and returns what the user should know about it.
func attach(t *jvmti.Thread, text string) (notice string, err error) {
	life.Lock()
	defer life.Unlock()
	if bridge.Exiting() {
		return "", bridge.ErrExiting
	}
	s, err := open(text)
	if err != nil {
		return "", err
	}
	return s.start(t)
}

// detach stops the running session, and returns it if there was one.
func detach(t *jvmti.Thread) *session {
	life.Lock()
	defer life.Unlock()
	s := active.Swap(nil)
	if s != nil {
		defer func() { _ = log.To("") }()
		s.stop(t)
	}
	return s
}
