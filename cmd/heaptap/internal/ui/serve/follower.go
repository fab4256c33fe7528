package serve

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	// analysisRest is how many times its own duration the leak analysis of one JVM rests.
	analysisRest = 100
	// maxAnnounced bounds the memory of which suspects have been logged.
	maxAnnounced = 256
)

// view is what is served of one JVM. It is immutable once it is published.
type view struct {
	Name    string
	Running bool
	Header  *snapshot.Header // nil before the first record
	Newest  *snapshot.Entry  // nil before the process's first snapshot
	Run     *snapshot.Run    // the newest; nil before the first record
	Leaks   leaks.Result
	Before  *sickRun // nil unless the JVM was restarted after a leak

	path     string
	progress progress
	metrics  []prometheus.Metric
}

// sickRun is the verdict on a run that has ended.
type sickRun struct{ Key, Headline string }

// progress is how far the newest run has come.
type progress struct {
	run       string
	snapshots int
	end       int64
	running   bool
}

// follower reads what one JVM appends to its file. Between polls it keeps no decoded names,
// which would be most of its memory.
type follower struct {
	history   *snapshot.History
	top       int
	log       *slog.Logger
	cursor    snapshot.Cursor
	started   bool
	lastAlive time.Time
	readError string

	view view
	run  run
}

// run is what starts afresh when another process takes over the file.
type run struct {
	collections  [snapshot.Walk + 1]collectionTotal
	latest       snapshot.Collection
	dropped      uint64
	rowMetrics   []prometheus.Metric
	tracker      leaks.Tracker
	unanalysed   bool
	lookedBack   bool // the run before has been judged
	nextAnalysis time.Time
	announced    []suspectKey
}

type collectionTotal struct {
	count    uint64
	duration time.Duration
}

type suspectKey struct {
	kind          leaks.Kind
	class, holder string
}

func keyOf(s leaks.Suspect) suspectKey { return suspectKey{s.Kind, s.Class, s.Holder} }

func newFollower(h *snapshot.History, options Options, lastAlive time.Time) *follower {
	name := filepath.Base(h.Name())
	if !utf8.ValidString(name) { // a label must be
		name = strconv.Quote(name)
	}
	return &follower{history: h, top: options.Top, log: options.Log.With("jvm", name), lastAlive: lastAlive, view: view{Name: name, path: h.Name()}}
}

// update takes in what was appended, and returns the new view.
func (f *follower) update(now time.Time) *view {
	added, err := f.history.Refresh()
	changed := !f.started || len(added) > 0
	if !f.started {
		added, f.started = f.history.Entries(), true
	}

	running := f.history.Writing()
	if running {
		f.lastAlive = now
	} else if f.view.Running {
		f.log.Info("the JVM has exited, or its agent is detached")
	}
	changed = changed || running != f.view.Running
	f.view.Running = running

	f.cursor = f.history.Collections(f.cursor, func(header *snapshot.Header, c snapshot.Collection) {
		f.count(header, c)
		changed = true
	})
	previous := f.view.Newest
	for _, entry := range added {
		if f.count(entry.Header, entry.Collection) {
			f.view.Newest = entry
		}
	}
	if f.view.Newest != nil && f.view.Newest != previous {
		err = errors.Join(err, f.loadRows())
	}
	if run, err := f.history.Run(0); err == nil {
		reached := progress{report.RunKey(run.Header), len(run.Entries), run.End().UnixNano(), run.Running}
		if reached != f.view.progress {
			f.run.unanalysed, changed = true, true
		}
		if reached.running != f.view.progress.running {
			f.run.nextAnalysis = now // no forecast outlasts the JVM
		}
		f.view.Run, f.view.progress = run, reached
	}
	f.readError = warnOnChange(f.log, "cannot read the file", f.readError, err)
	if f.updateDropped() || changed {
		f.updateMetrics()
	}
	return new(f.view)
}

func (f *follower) updateMetrics() {
	f.view.metrics = slices.Concat(f.summaryMetrics(), f.run.rowMetrics)
}

// count adds a collection to the totals, and reports whether it is of the newest process.
func (f *follower) count(header *snapshot.Header, c snapshot.Collection) bool {
	if f.view.Header == nil || *header != *f.view.Header {
		if c.Time.Before(f.run.latest.Time) {
			return false
		}
		f.run = run{}
		f.view.Header, f.view.Newest, f.view.Leaks, f.view.Before = header, nil, leaks.Result{State: leaks.TooLittleData}, nil
	}
	if int(c.Kind) < len(f.run.collections) {
		f.run.collections[c.Kind].count++
		f.run.collections[c.Kind].duration += c.Duration
	}
	if !c.Time.Before(f.run.latest.Time) {
		f.run.latest = c
	}
	return true
}

func (f *follower) loadRows() error {
	defer f.history.ForgetNames()
	f.run.rowMetrics = nil
	s, err := f.view.Newest.Load(snapshot.Classes | snapshot.Sites | snapshot.Threads)
	if err == nil {
		f.run.rowMetrics = rowMetrics(f.view.Name, s, f.top)
	}
	return err
}

func (f *follower) analysisIsDue(now time.Time) bool {
	return f.run.unanalysed && !now.Before(f.run.nextAnalysis)
}

// analyse looks for leaks, and returns the new view.
func (f *follower) analyse(now time.Time) *view {
	defer f.history.ForgetNames()
	start := time.Now()
	runs := f.history.Runs()
	if len(runs) > 0 {
		// Loading a graph would hold up every JVM's metrics, so only the pages do that.
		newest := runs[len(runs)-1]
		f.view.Leaks = f.run.tracker.Analyze(newest, leaks.Options{NoForecast: !newest.Running})
	}
	if len(runs) > 1 && !f.run.lookedBack {
		before := runs[len(runs)-2]
		if verdict := leaks.Analyze(before, leaks.Options{NoForecast: true}); verdict.Fails() {
			f.view.Before = &sickRun{report.RunKey(before.Header), verdict.Headline}
		}
		f.run.lookedBack = true
	}
	f.run.unanalysed, f.run.nextAnalysis = false, now.Add(analysisRest*time.Since(start))

	for _, suspect := range f.view.Leaks.Suspects {
		if slices.Contains(f.run.announced, keyOf(suspect)) {
			continue
		}
		f.run.announced = append(f.run.announced[max(0, len(f.run.announced)+1-maxAnnounced):], keyOf(suspect))
		f.log.Warn("leak suspect", "kind", suspect.Kind, "class", suspect.Class, "holder", suspect.Holder,
			"growth", humanize.Bytes(uint64(max(0, suspect.BytesPerHour)))+"/h", "path", suspect.Path.String())
	}
	f.updateMetrics()
	return new(f.view)
}
