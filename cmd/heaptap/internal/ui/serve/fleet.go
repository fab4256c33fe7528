// Package serve follows the files of running JVMs, and serves them as Prometheus metrics,
// pprof profiles and reports.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	pollInterval = time.Second
	// retryInterval spares a busy log file in the folder from being examined at every poll.
	retryInterval = 30 * time.Second
)

// Options says what to serve.
type Options struct {
	Top        int           // how many classes, sites, thread names and monitors of a JVM get series
	KeepExited time.Duration // how long a folder's JVM is served after it has exited
	Log        *slog.Logger
	Analyst    *report.Analyst
}

// Fleet is the JVMs that write to one file or folder.
//
// One goroutine polls the files and publishes views of them, so a scrape reads no file.
type Fleet struct {
	Options
	path   string
	folder bool

	followers map[string]*follower // by the base name of the set
	skipped   map[string]skippedFile
	listError string

	reporting sync.Mutex // a report reads a whole history, so memory allows one at a time

	proofs proofs

	ready chan struct{} // closed after the first poll
	mu    sync.Mutex
	views map[string]*view
}

// skippedFile is a file that is foreign, unreadable, or from a JVM that exited long ago.
type skippedFile struct {
	info   fs.FileInfo
	retry  time.Time
	reason error
}

var errExpired = errors.New("its JVM exited longer ago than --keep-exited")

// Open checks that path is a folder or a history. [Fleet.Run] follows it.
func Open(path string, options Options) (*Fleet, error) {
	f := &Fleet{
		Options: options, path: path, ready: make(chan struct{}),
		followers: map[string]*follower{}, skipped: map[string]skippedFile{}, views: map[string]*view{},
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		f.folder = true
		_, err := os.ReadDir(path)
		return f, err
	}
	h, err := history.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; to wait for the file, serve its folder", err)
	} else if err != nil {
		return nil, err
	}
	f.followers[filepath.Base(path)] = newFollower(h, f.Options, time.Time{})
	return f, nil
}

// Run polls until the context ends, and then closes the files.
func (f *Fleet) Run(ctx context.Context) {
	defer f.close()
	ready := sync.OnceFunc(func() { close(f.ready) })
	for ticks := time.Tick(pollInterval); ; {
		f.poll(ctx, time.Now())
		// However many JVMs wait for a verdict, the other metrics stay fresh.
		turn, cancel := context.WithTimeout(ctx, pollInterval)
		f.analyse(turn, time.Now())
		cancel()
		ready()
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (f *Fleet) close() {
	for name := range f.followers {
		f.drop(name)
	}
}

func (f *Fleet) poll(ctx context.Context, now time.Time) {
	if f.folder {
		f.discover(now)
	}
	for name, jvm := range f.followers {
		if ctx.Err() != nil {
			return
		}
		view := jvm.update(now)
		if f.folder && !view.Running && now.Sub(jvm.lastAlive) > f.KeepExited {
			f.drop(name)
			continue
		}
		f.publish(name, view)
	}
}

// analyse judges the JVMs that are due, those that have waited longest first, until the context ends.
func (f *Fleet) analyse(ctx context.Context, now time.Time) {
	names := slices.SortedFunc(maps.Keys(f.followers), func(a, b string) int {
		return f.followers[a].run.nextAnalysis.Compare(f.followers[b].run.nextAnalysis)
	})
	for _, name := range names {
		if jvm := f.followers[name]; ctx.Err() == nil && jvm.analysisIsDue(now) {
			f.publish(name, jvm.analyse(now))
		}
	}
}

func (f *Fleet) publish(name string, view *view) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.views[name] = view
}

func (f *Fleet) drop(name string) {
	f.mu.Lock()
	delete(f.views, name)
	f.mu.Unlock()
	_ = f.followers[name].history.Close() // only read from
	delete(f.followers, name)
}

// discover starts to follow the folder's new files, and forgets those that are gone.
func (f *Fleet) discover(now time.Time) {
	entries, err := os.ReadDir(f.path)
	if f.listError = warnOnChange(f.Log, "cannot list the folder", f.listError, err); err != nil {
		return
	}
	present := map[string]bool{}
	for _, entry := range entries {
		// An archive repeats the snapshots of the file beside it.
		if extension := filepath.Ext(entry.Name()); extension != ".zip" && extension != graph.Extension {
			present[snapshot.SetPath(entry.Name())] = true
		}
	}
	maps.DeleteFunc(f.skipped, func(name string, _ skippedFile) bool { return !present[name] })
	for name, jvm := range f.followers {
		if !present[name] && !jvm.history.Writing() {
			f.drop(name)
		}
	}
	for name := range present {
		if f.followers[name] == nil {
			f.examine(name, now)
		}
	}
}

func (f *Fleet) examine(name string, now time.Time) {
	path := filepath.Join(f.path, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return
	}
	before, wasSkipped := f.skipped[name]
	if wasSkipped && before.stillHolds(info, now) {
		return
	}

	h, err := snapshot.Open(path)
	if err == nil && !h.Writing() && now.Sub(info.ModTime()) > f.KeepExited {
		err = errors.Join(errExpired, h.Close())
	}
	if err == nil {
		delete(f.skipped, name)
		f.followers[name] = newFollower(h, f.Options, info.ModTime())
		return
	}
	f.skipped[name] = skippedFile{info, now.Add(retryInterval), err}
	if !errors.Is(err, snapshot.ErrForeign) && (!wasSkipped || before.reason.Error() != err.Error()) {
		f.Log.Info("not serving a file", "file", name, "reason", err)
	}
}

// stillHolds reports whether there is no need to open the file again yet.
func (s skippedFile) stillHolds(info fs.FileInfo, now time.Time) bool {
	unchanged := info.Size() == s.info.Size() && info.ModTime().Equal(s.info.ModTime())
	switch {
	case !os.SameFile(info, s.info):
		return false
	case errors.Is(s.reason, errExpired):
		return unchanged
	case errors.Is(s.reason, snapshot.ErrForeign):
		return unchanged || now.Before(s.retry)
	}
	return now.Before(s.retry)
}

// warnOnChange logs an error unless it is the one that was logged last, and returns its text.
func warnOnChange(log *slog.Logger, message, last string, err error) string {
	if err == nil {
		return ""
	}
	if err.Error() != last {
		log.Warn(message, "error", err)
	}
	return err.Error()
}

// current returns the JVMs in the order of their names.
func (f *Fleet) current() []*view {
	f.mu.Lock()
	defer f.mu.Unlock()
	var views []*view
	for _, name := range slices.Sorted(maps.Keys(f.views)) {
		views = append(views, f.views[name])
	}
	return views
}
