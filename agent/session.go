package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/alert"
	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/agent/internal/hooked"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/oom"
	"github.com/heaptap/heaptap/agent/internal/probe"
	"github.com/heaptap/heaptap/agent/internal/probe/alloc"
	"github.com/heaptap/heaptap/agent/internal/probe/calls"
	"github.com/heaptap/heaptap/agent/internal/probe/deadlock"
	"github.com/heaptap/heaptap/agent/internal/probe/mounts"
	"github.com/heaptap/heaptap/agent/internal/probe/offheap"
	"github.com/heaptap/heaptap/agent/internal/probe/process"
	"github.com/heaptap/heaptap/agent/internal/probe/threads"
	"github.com/heaptap/heaptap/agent/internal/recorder"
	"github.com/heaptap/heaptap/agent/internal/unattended"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// session is the agent from one start to the next detach or exit.
type session struct {
	settings atomic.Pointer[options.Options]
	// directory is the working directory at the start. The JVM changes its own while it boots.
	directory string
	header    snapshot.Header
	*pipeline
	archives    *alert.Archives
	outOfMemory *oom.Responder
	refusals    []string // why probes refused the options in effect

	prepared   *hooked.Prepared // nil if the options ask for the heap walk, and once the engine has started
	engine     engine
	engineName options.Engine

	changed  chan struct{} // tells the timer of new options
	halted   chan struct{}
	haltOnce sync.Once

	collectFailing atomic.Bool // so that a run of failures is logged once
}

func newSession(settings options.Options) (*session, error) {
	directory, err := os.Getwd()
	if err != nil && !filepath.IsAbs(settings.File) {
		return nil, fmt.Errorf("the working directory is unusable (%w); give option file an absolute path", err)
	}
	s := &session{
		directory: directory,
		pipeline:  &pipeline{started: make(chan struct{})},
		changed:   make(chan struct{}, 1),
		halted:    make(chan struct{}),
	}
	s.settings.Store(&settings)
	if s.recorder, err = recorder.New(s.path(settings.File), int64(settings.MaxSize)); err != nil {
		return nil, err
	}
	s.recorder.SpanRestarts(s.directory, settings.File, unattended.MayBeRequested)
	if err := log.To(s.path(settings.Log)); err != nil {
		return nil, err
	}
	if len(settings.Ignored) > 0 {
		log.Printf("these HeapStats settings have no effect: %s", strings.Join(settings.Ignored, ", "))
	}
	guard.Go(func() { _, _ = hotspot.VM() })
	if settings.Engine != options.Walk {
		s.prepared = hooked.Prepare(s.path(settings.DebugFile))
	}
	counter := &threads.Probe{}
	s.probes = probe.Set{
		counter,
		mounts.New(counter.Env),
		process.New(s.recorder.Reading),
		&threads.Monitors{},
		alloc.New(s.path(settings.DebugFile), s.recorder.Window),
		&offheap.Probe{},
		deadlock.New(func(message string) { s.alerts.Deadlock(message) }),
		calls.New(s.recorder.Calls),
	}
	return s, nil
}

func (s *session) options() options.Options { return *s.settings.Load() }

// path turns the value of a file option into an absolute path. No value stays none.
func (s *session) path(pattern string) string {
	path := strings.NewReplacer(
		"%p", strconv.Itoa(os.Getpid()),
		"%t", hotspot.ProcessStart().Format("2006-01-02_15-04-05"),
		"%%", "%",
	).Replace(pattern)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.directory, path)
}

// anyRun turns the value of a file option into a glob for every run's file.
var anyRun = strings.NewReplacer("%p", "*", "%t", "*", "%%", "%%")

// start makes the session the active one, and returns what it logged. The caller holds life.
func (s *session) start(t *jvmti.Thread) (notice string, err error) {
	defer close(s.started)
	if s.header, err = hotspot.Describe(t); err == nil {
		err = t.Listen(jvmti.VMDeath, bridge.OnVMDeath)
	}
	if err == nil {
		s.connectPipeline()
		notice, err = s.startEngine(t)
	}
	if err != nil {
		s.stopProbes(t)
		return "", err
	}
	s.outOfMemory = oom.NewResponder(oom.Parts{
		Header: s.header, DebugFile: s.path(s.options().DebugFile), Flush: s.engine.Flush,
		Recorder: s.recorder, Gauge: s.gauge, Graphs: s.graphs, Archives: s.archives, Alerts: s.alerts,
	}, s.options())
	active.Store(s)

	s.refusals = s.configure(t)
	notices := slices.Clone(s.refusals)
	if notice != "" {
		notices = append(notices, notice)
	}
	for _, notice := range notices {
		log.Printf("%s", notice)
	}
	guard.Go(s.runTimer)
	guard.Go(debug.FreeOSMemory) // the index of libjvm's symbols is garbage by now
	return strings.Join(notices, "; "), nil
}

// connectPipeline makes the parts that need the JVM's description.
func (s *session) connectPipeline() {
	vm, _ := hotspot.VM()
	s.gauge = heapspace.NewGauge(vm, s.header)
	s.recorder.SetHeader(s.header)
	s.alerts = alert.NewMonitor(s.header, s.recorder.File, s.options())
	s.archives = alert.NewArchives(s.recorder.File)
	folder := unattended.Folder{Header: s.header, File: s.recorder.File, Archives: s.archives.List, TrimOtherNames: s.recorder.TrimEarlierEvidence}
	lastDebugFile.Store(s.path(s.options().DebugFile))
	s.graphs = unattended.New(folder, unattended.OnNewThread(s.path(s.options().DebugFile)), s.options())
}

// configure applies the options, and returns why any probes refused theirs.
func (s *session) configure(t *jvmti.Thread) (refusals []string) {
	settings := s.options()
	s.engine.Configure(settings)
	s.alerts.Configure(settings)
	s.graphs.Configure(settings)
	if settings.Archive == options.BesideFile {
		s.archives.Configure(options.BesideFile, "")
	} else {
		s.archives.Configure(s.path(settings.Archive), s.path(anyRun.Replace(settings.Archive)))
	}
	s.outOfMemory.Configure(settings)
	if err := listen(t, settings); err != nil {
		refusals = append(refusals, err.Error())
	}
	refusals = append(refusals, s.probes.Configure(t, settings)...)
	select {
	case s.changed <- struct{}{}:
	default:
	}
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
	defer s.recorder.Close()
	defer s.recorder.Exit(!bridge.Exiting())
	defer s.stopProbes(t)
	defer s.halt()
	s.outOfMemory.Stop()
	s.engine.Flush()
	s.recorder.Flush()
}

func (s *session) halt() {
	s.haltOnce.Do(func() {
		close(s.halted)
		s.graphs.Stop()
		s.outOfMemory.Disarm()
		s.engine.Stop()
	})
}

func (s *session) stopProbes(t *jvmti.Thread) {
	stopListening(t)
	s.probes.Stop(t)
}
