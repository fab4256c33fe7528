package unattended

import (
	"archive/zip"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// Folder is the graphs beside a snapshot file, and the archives, which share option graph_size.
// A graph that a user asked for is neither counted nor removed.
type Folder struct {
	Header snapshot.Header
	// File returns the path of the snapshot file.
	File func() string
	// Archives lists the archives that count. With replaced, it leaves out one that the next would replace.
	Archives func(replaced bool) []string
	// TrimOtherNames trims what earlier runs left beside snapshot files of other names, and returns
	// the size of the rest.
	TrimOtherNames func(maxBytes int64) (kept int64)
}

func stemOf(snapshotFile string) string {
	return strings.TrimSuffix(snapshotFile, filepath.Ext(snapshotFile))
}

func pathOf(stem string, number int) string {
	return fmt.Sprintf("%s-%d%s", stem, number, graph.Extension)
}

// numbers returns the N of each NAME-N.hgraph, in order.
func numbers(stem string) (found []int) {
	entries, _ := os.ReadDir(filepath.Dir(stem)) // if that fails, so will the graph, and say why
	for _, entry := range entries {
		text := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), filepath.Base(stem)+"-"), graph.Extension)
		if n, err := strconv.Atoi(text); err == nil && n > 0 && entry.Name() == filepath.Base(pathOf(stem, n)) {
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return found
}

// given has the last number that NextPath gave out for each stem, since a graph appears only when it is whole.
var given = struct {
	sync.Mutex
	last map[string]int
}{last: map[string]int{}}

// NextPath returns the path for a new graph beside a snapshot file: app-1.hgraph, app-2.hgraph and so on.
func NextPath(snapshotFile string) string {
	stem := stemOf(snapshotFile)
	given.Lock()
	defer given.Unlock()
	given.last[stem] = slices.Max(append(numbers(stem), given.last[stem])) + 1
	return pathOf(stem, given.last[stem])
}

// stored is an unattended graph on disk.
type stored struct {
	graph.Header
	path string
	size int64
}

// list returns this program's unattended graphs, oldest first, of this run and of the earlier
// ones that had the same snapshot file.
func (f Folder) list() (own, earlier []stored) {
	stem := stemOf(f.File())
	for _, n := range numbers(stem) {
		s, ok := inspect(pathOf(stem, n))
		switch {
		case !ok || s.isRequested() || s.Main != f.Header.Main:
		case s.PID == f.Header.PID && s.Started.Equal(f.Header.Started):
			own = append(own, s)
		default:
			earlier = append(earlier, s)
		}
	}
	return own, earlier
}

func (s stored) isRequested() bool {
	return s.Trigger == graph.Requested || s.Trigger == graph.HeapDump
}

// MayBeRequested reports whether a file may be a graph that a user asked for. One that cannot be
// read may be: a newer heaptap may have written it, or the JVM may be out of file descriptors.
func MayBeRequested(path string) bool {
	if filepath.Ext(path) != graph.Extension {
		return false
	}
	s, ok := inspect(path)
	return !ok || s.isRequested()
}

func inspect(path string) (s stored, ok bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return s, false
	}
	file, err := os.Open(path)
	if err != nil {
		return s, false
	}
	defer file.Close()
	content, err := graph.NewFile(file, info.Size())
	if err != nil {
		return s, false
	}
	return stored{content.Header, path, info.Size()}, true
}

func sizeOf(graphs []stored) (size int64) {
	for _, s := range graphs {
		size += s.size
	}
	return size
}

// archivedSize returns the size of the graphs inside the archives.
func (f Folder) archivedSize(replaced bool) (size int64) {
	for _, path := range f.Archives(replaced) {
		archive, err := zip.OpenReader(path)
		if err != nil {
			continue
		}
		for _, member := range archive.File {
			if member.Name == snapshot.ArchiveGraphMember {
				size += int64(member.CompressedSize64)
			}
		}
		_ = archive.Close()
	}
	return size
}

// makeRoom returns the room for a new graph. It removes older ones only as far as the new one needs
// it, and none if that would not be enough.
func (f Folder) makeRoom(o occasion, needed, budget int64) (room int64) {
	own, earlier := f.list()
	expendable := slices.Concat(allButLongestRun(earlier), expendableGrowth(own, o.trigger))
	room = budget - f.archivedSize(o.archived) - sizeOf(own) - sizeOf(earlier)
	if most := room + sizeOf(expendable); most < needed {
		return max(most, 0)
	}
	room -= f.TrimOtherNames(max(room-needed, 0))
	if most := room + sizeOf(expendable); most < needed {
		return max(most, 0)
	}
	for _, s := range expendable {
		if room < needed && os.Remove(s.path) == nil {
			room += s.size
		}
	}
	return max(room, 0)
}

// allButLongestRun sorts the graphs of earlier runs, those of the shortest run first. It leaves out
// the longest, since a crash loop must not push out the run that leaked.
func allButLongestRun(graphs []stored) []stored {
	if len(graphs) == 0 {
		return nil
	}
	durations := map[int64]time.Duration{}
	run := func(s stored) int64 { return s.Started.UnixNano() }
	for _, s := range graphs {
		durations[run(s)] = max(durations[run(s)], s.Time.Sub(s.Started))
	}
	sorted := slices.SortedStableFunc(slices.Values(graphs), func(a, b stored) int {
		return cmp.Compare(durations[run(a)], durations[run(b)])
	})
	longest := run(sorted[len(sorted)-1])
	return slices.DeleteFunc(sorted, func(s stored) bool { return run(s) == longest })
}

func growthGraphs(own []stored) []stored {
	return slices.DeleteFunc(slices.Clone(own), func(s stored) bool { return s.Trigger != graph.Growth })
}

// expendableGrowth returns the growth graphs that give way to a new graph, oldest first. The first
// is what the others are compared with, so it goes last, and only for a heap that is running out.
func expendableGrowth(own []stored, trigger graph.Trigger) []stored {
	graphs := growthGraphs(own)
	switch {
	case len(graphs) == 0:
		return nil
	case trigger == graph.Growth:
		return graphs[1:]
	}
	return append(graphs[1:], graphs[0])
}

// thinGrowth keeps the first growth graph and the newest two.
func (f Folder) thinGrowth() {
	own, _ := f.list()
	for graphs := growthGraphs(own); len(graphs) > 3; graphs = slices.Delete(graphs, 1, 2) {
		_ = os.Remove(graphs[1].path) // one that stays is counted
	}
}

// dropIfOver removes a graph that an archive has a copy of, unless there is room for both.
func (f Folder) dropIfOver(path string, budget int64) {
	own, earlier := f.list()
	room := budget - f.archivedSize(false) - sizeOf(own) - sizeOf(earlier)
	if room < 0 || f.TrimOtherNames(budget) > room {
		_ = os.Remove(path)
	}
}
