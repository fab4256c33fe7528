// Package deadlock is option alert_deadlock: it finds cycles of threads that wait for each other's
// locks. Unlike HotSpot's own search, it never stops the application.
package deadlock

import (
	"fmt"
	"slices"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

const checkInterval = time.Second

// reader is made once in a JVM's life. Probes are configured one at a time.
var reader *threadReader

// Probe is option alert_deadlock.
type Probe struct {
	alert func(message string)
	stop  chan struct{} // nil while the option is off
}

// New returns a probe that describes each deadlock to alert.
func New(alert func(message string)) *Probe { return &Probe{alert: alert} }

// Configure turns the checks on or off.
func (p *Probe) Configure(t *jvmti.Thread, settings options.Options) error {
	if !settings.AlertDeadlock {
		p.Stop(t)
		return nil
	}
	if reader == nil {
		err := t.InFrame(func() error {
			made, err := newThreadReader(t)
			if err == nil {
				reader = made
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("option alert_deadlock is off: %w", err)
		}
	}
	if p.stop == nil {
		p.stop = make(chan struct{})
		w := &watcher{alert: p.alert, stop: p.stop, graph: waitGraph{}}
		// The thread stays attached, since attaching allocates and takes locks. If it fails, it is tried again.
		guard.Every(checkInterval, p.stop, func() { _ = bridge.WithThread(w.watch) })
	}
	return nil
}

// Contribute adds nothing.
func (*Probe) Contribute(*snapshot.Snapshot) {}

// Stop ends the checks.
func (p *Probe) Stop(*jvmti.Thread) {
	if p.stop != nil {
		close(p.stop)
		p.stop = nil
	}
}

type watcher struct {
	alert   func(message string)
	stop    <-chan struct{}
	waiting []int64 // at the last check, sorted
	graph   waitGraph
}

func (w *watcher) watch(t *jvmti.Thread) error {
	for {
		_ = t.InFrame(func() error { return w.check(t) }) // it fails while the heap is full, and the next one may not
		select {
		case <-time.After(checkInterval):
		case <-w.stop:
			return nil
		}
	}
}

// check describes only the threads that also waited at the last check, so brief contention costs no allocation.
func (w *watcher) check(t *jvmti.Thread) error {
	waiting, err := reader.waiting(t)
	if err != nil {
		return err
	}
	var again []int64
	for _, id := range waiting {
		if _, found := slices.BinarySearch(w.waiting, id); found {
			again = append(again, id)
		}
	}
	slices.Sort(waiting)
	w.waiting = waiting
	waits, err := reader.describe(t, again)
	if err != nil {
		return err
	}
	for _, message := range w.graph.update(waits) {
		w.alert(message)
	}
	return nil
}
