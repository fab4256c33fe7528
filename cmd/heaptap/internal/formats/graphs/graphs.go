// Package graphs finds the object graphs in whatever file a user names.
package graphs

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/history"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/hprof"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// Source is a graph that has not been loaded. It keeps no file open, unless it is OfDeleted.
type Source struct {
	graph.Header
	Name string // the path of the file that has it

	deleted *os.File
}

// OfDeleted takes over a graph or heap dump that is open and no longer has a path. Its graph gets the header.
func OfDeleted(file *os.File, name string, header graph.Header) *Source {
	return &Source{Header: header, Name: name, deleted: file}
}

// Deleted reports whether the source is OfDeleted, so that a user cannot name it again.
func (s *Source) Deleted() bool { return s.deleted != nil }

// CopyDeleted copies the file of a source that is OfDeleted, which takes no memory.
func (s *Source) CopyDeleted(to io.Writer) error {
	_, err := io.Copy(to, io.NewSectionReader(s.deleted, 0, math.MaxInt64))
	return err
}

// Close frees the disk space of a source that is OfDeleted. Others need no closing.
func (s *Source) Close() error {
	if !s.Deleted() {
		return nil
	}
	return s.deleted.Close()
}

// Watcher follows the loading of a graph.
type Watcher = hprof.Watcher

// List returns the graphs of a file, oldest first. That is the file itself if it is a graph or a heap
// dump, the member of an OutOfMemoryError archive, or those of its runs that lie beside a snapshot file.
func List(path string) ([]*Source, error) {
	if source, err := find(path); err == nil {
		return []*Source{source}, nil
	} else if !errors.Is(err, snapshot.ErrNoGraph) {
		return nil, err
	}
	h, err := history.Open(path)
	if errors.Is(err, snapshot.ErrForeign) {
		return nil, fmt.Errorf("%s is %w or heap dump; name a .hgraph file, an HPROF dump (plain or gzip), an OutOfMemoryError archive or a .htap file", path, snapshot.ErrForeign)
	} else if err != nil {
		return nil, err
	}
	defer h.Close()
	sources, _ := beside(path)
	return slices.DeleteFunc(sources, func(s *Source) bool {
		return !slices.ContainsFunc(h.Runs(), func(r *snapshot.Run) bool { return s.isOf(r.Header) })
	}), nil
}

// OfRun returns the graphs of one of a history's processes, oldest first: those beside the file, and the
// file's own. It leaves out those that are Unreadable.
func OfRun(path string, run *snapshot.Header) []*Source {
	sources, _ := beside(path)
	sources = slices.DeleteFunc(sources, func(s *Source) bool { return !s.isOf(run) })
	if own, err := find(path); err == nil && (own.isOf(run) || Is(path)) {
		sources = append(slices.DeleteFunc(sources, func(s *Source) bool { return s.Time.Equal(own.Time) }), own)
		sortByTime(sources)
	}
	return sources
}

// Unreadable says what List and OfRun leave out: a damaged graph in the file itself, and those beside it
// that cannot be read. Such a graph does not say whose it is, so this goes by the names that the agent gives.
func Unreadable(path string) (failures []error) {
	if _, err := find(path); errors.Is(err, graph.ErrDamaged) {
		failures = append(failures, fmt.Errorf("skipped the graph in %w", err))
	}
	history := filepath.Base(snapshot.SetPath(path))
	ownName := regexp.MustCompile(`^` + regexp.QuoteMeta(strings.TrimSuffix(history, filepath.Ext(history))) + `-\d+\.`)
	_, unread := beside(path)
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		if ownName.MatchString(name) {
			failures = append(failures, fmt.Errorf("skipped the graph %w", unread[name]))
		}
	}
	return failures
}

// Is reports whether a file is itself a graph or a heap dump, whole or not.
func Is(path string) bool {
	file, size, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _, err = recognize(file, size)
	return !errors.Is(err, snapshot.ErrNoGraph)
}

// IsAlone is Is, and is also true of an archive that has a graph and no snapshot.
func IsAlone(path string) bool {
	if _, err := find(path); err != nil || Is(path) {
		return Is(path)
	}
	h, err := history.Open(path)
	if err != nil {
		return true
	}
	defer h.Close()
	return len(h.Entries()) == 0
}

// Load reads the graph.
func (s *Source) Load(watcher Watcher) (g *graph.Graph, err error) {
	use := func(_ graph.Header, load loader) error {
		g, err = load(watcher)
		return err
	}
	if !s.Deleted() {
		err = withGraph(s.Name, use)
		return g, err
	}
	if err = useGraph(s.deleted, s.Name, use); err == nil && s.Trigger == graph.HeapDump { // a dump does not say whose it is
		incomplete := g.Incomplete
		g.Header = s.Header
		g.Incomplete = incomplete
	}
	return g, err
}

func (s *Source) isOf(run *snapshot.Header) bool {
	return run != nil && s.PID != 0 && s.PID == run.PID && s.Host == run.Host && s.Started.Sub(run.Started).Abs() < time.Second
}

func sortByTime(sources []*Source) {
	slices.SortStableFunc(sources, func(a, b *Source) int { return a.Time.Compare(b.Time) })
}

// beside returns the graphs in a file's folder, and by name why the others cannot be read.
func beside(path string) (sources []*Source, unread map[string]error) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed shows none
	unread = map[string]error{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), graph.Extension) {
			continue
		}
		if source, err := find(filepath.Join(filepath.Dir(path), entry.Name())); err == nil {
			sources = append(sources, source)
		} else if !errors.Is(err, os.ErrNotExist) { // the agent removes older graphs
			unread[entry.Name()] = err
		}
	}
	sortByTime(sources)
	return sources, unread
}

func find(path string) (source *Source, err error) {
	err = withGraph(path, func(header graph.Header, _ loader) error {
		source = &Source{Header: header, Name: path}
		return nil
	})
	return source, err
}

type loader func(Watcher) (*graph.Graph, error)

func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path) // opening a pipe would block
	if err != nil {
		return nil, 0, fmt.Errorf("%w (%w)", snapshot.ErrNoGraph, err)
	} else if !info.Mode().IsRegular() {
		return nil, 0, snapshot.ErrNoGraph
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%w; a JVM's files belong to its user, so run heaptap as that user or as root", err)
	}
	return file, info.Size(), nil
}

func withGraph(path string, use func(graph.Header, loader) error) error {
	file, _, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return useGraph(file, path, use)
}

func useGraph(file *os.File, name string, use func(graph.Header, loader) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header, load, err := recognize(file, info.Size())
	if errors.Is(err, snapshot.ErrNoGraph) {
		header, load, err = inArchive(file, info.Size())
	}
	if err == nil {
		err = use(header, load)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func recognize(content io.ReaderAt, size int64) (graph.Header, loader, error) {
	if file, err := graph.NewFile(content, size); err == nil {
		return file.Header, func(w Watcher) (*graph.Graph, error) {
			if w.Admit != nil {
				if err := w.Admit(file.Objects, file.Memory()); err != nil {
					return nil, err
				}
			}
			file.Progress = w.Progress
			return file.Load()
		}, nil
	} else if !errors.Is(err, graph.ErrForeign) {
		return graph.Header{}, nil, err
	}
	dump, err := hprof.NewFile(content, size)
	if errors.Is(err, hprof.ErrForeign) {
		err = snapshot.ErrNoGraph
	}
	if err != nil {
		return graph.Header{}, nil, err
	}
	return dump.Header, dump.Load, nil
}

func inArchive(file io.ReaderAt, size int64) (graph.Header, loader, error) {
	member, err := snapshot.ArchivedGraph(file, size)
	if err != nil {
		return graph.Header{}, nil, err
	}
	return recognize(member, member.Size())
}
