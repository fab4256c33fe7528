package oom

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/agent/internal/tracer"
	"github.com/heaptap/heaptap/agent/internal/unattended"
	"github.com/heaptap/heaptap/internal/options"
)

// HotSpot acts on its own flags before it sends ResourceExhausted. Where they may end the JVM, the
// responder steps in earlier: at the safepoint of the OnOutOfMemoryError command, which comes after
// the heap dump and before any exit. Elsewhere it leaves that safepoint, and the flags, alone.

// watch is the hook in HotSpot's report of its first error.
type watch struct {
	stop    func() error
	timeout time.Duration
	exits   bool          // the JVM ends after the report
	done    chan struct{} // closed when the report has been handled, or is no longer watched
	finish  func()
}

// report holds the watch, if there is one.
type report struct {
	current atomic.Pointer[watch]
	failed  bool // the hook could not be placed, and is not tried again
}

// mayEndAtFirstError reads the user's flags, none of which can change while the JVM runs.
func mayEndAtFirstError() (exits, runsCommand bool) {
	vm, err := hotspot.VM()
	if err != nil {
		return false, false
	}
	q := vm.Query()
	exits = q.Enabled("ExitOnOutOfMemoryError") || q.Enabled("CrashOnOutOfMemoryError")
	command := q.Word(q.Flag("OnOutOfMemoryError"))
	return exits, command != 0 && q.CString(command) != ""
}

// AllocationMayEndJVM reports whether even a small allocation could fail, in a JVM that ends at its
// first OutOfMemoryError. An idle application can live on with such a heap.
func (r *Responder) AllocationMayEndJVM() bool {
	const brimful = 98 // percent
	if reading := r.parts.Gauge.Latest(); reading == nil || !reading.Reaches(brimful) {
		return false
	}
	exits, runsCommand := mayEndAtFirstError()
	return exits || runsCommand || r.settings.Load().Kill
}

// watchReport puts the hook in place, or takes it out, as the options need it.
func (r *Responder) watchReport(settings options.Options) {
	wanted := settings.Archive != "" || settings.Graph != options.GraphOff || settings.Kill
	if w := r.report.current.Load(); w != nil && wanted && w.timeout == r.timeout() {
		return
	}
	r.Disarm()
	exits, runsCommand := mayEndAtFirstError()
	if !wanted || !exits && !runsCommand || r.report.failed {
		return
	}
	w := &watch{timeout: r.timeout(), exits: exits, done: make(chan struct{})}
	w.finish = sync.OnceFunc(func() { close(w.done) })
	tr, err := tracer.Open(r.parts.DebugFile)
	if err == nil {
		w.stop, err = tr.WatchOutOfMemory(w.timeout, func(stopped *tracer.OutOfMemory) {
			defer w.finish()
			r.respond(Error(stopped.Message), occasion{tracer: unattended.AtSafepoint(tr, stopped), jvmEnds: exits})
		})
	}
	if r.report.failed = err != nil; err == nil {
		r.report.current.Store(w)
	} else if exits {
		log.Printf("this JVM will end at an OutOfMemoryError with no archive: %v; kill=on in place of its flag gives one", err)
	}
}

// Disarm takes the hook out, and restores the flag that it may have set.
func (r *Responder) Disarm() {
	if w := r.report.current.Swap(nil); w != nil {
		if err := w.stop(); err != nil {
			log.Printf("the hook for OutOfMemoryError stays in place, where it now does nothing: %v", err)
		}
		w.finish()
	}
}

// await holds a thread that ran out while HotSpot reports another's error. It returns false if
// this thread is to do nothing more.
func (r *report) await(timeout time.Duration) bool {
	w := r.current.Load()
	if w == nil {
		return true
	}
	select {
	case <-w.done:
		return !w.exits
	case <-time.After(timeout): // a long heap dump; the reporting thread's own event comes after it
		return false
	}
}
