package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/snapshot"
)

// newestGraph returns the newest graph of any FILE.
func newestGraph(cmd *cobra.Command, path string) (*graphs.Source, error) {
	sources, err := graphs.List(path)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 || sources[0].Name != path {
		warnOfUnreadableGraphs(cmd, path)
	}
	if len(sources) > 0 {
		return sources[len(sources)-1], nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, fmt.Errorf("%s is empty; copy it again, or take a graph with `heaptap graph PID`", path)
	}
	return nil, fmt.Errorf("%s has no object graph, and its folder has no graph of the same JVM; take one with `heaptap graph PID`, or name a heap dump", path)
}

// warnOfUnreadableGraphs says which of a history's graphs are left out.
func warnOfUnreadableGraphs(cmd *cobra.Command, path string) {
	for _, err := range graphs.Unreadable(path) {
		warnf(cmd, "warning: %v", err)
	}
}

// newestGraphs returns the newest graph of each FILE.
func newestGraphs(cmd *cobra.Command, paths []string) (sources []*graphs.Source, err error) {
	for _, path := range paths {
		source, err := newestGraph(cmd, path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// gcPercent limits the garbage beside a graph that takes so much memory. A large one is nearly all arrays
// without pointers, so collecting often costs nothing. A small one is mostly names, and is spared that.
func gcPercent(bytes uint64) int {
	const least, most, allowance = 10, 100, 16 << 20
	return int(min(max(100*allowance/max(bytes, 1), least), most))
}

// loadGraph loads a graph, unless it would not fit in the memory that is left, together with an
// analysis that takes so many bytes an object. It warns if the graph is incomplete.
func loadGraph(cmd *cobra.Command, source *graphs.Source, analysisBytes uint64) (*graph.Graph, error) {
	defer debug.FreeOSMemory()

	// If the estimate proves too low, the kernel must end this process and not the JVM. Without /proc neither is in reach.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	memory, err := limits.Memory(os.Getpid())
	if err != nil {
		memory = limits.Usage{Limit: limits.Unlimited}
	}
	var needed uint64
	defer func() { debug.SetGCPercent(gcPercent(needed)) }()
	progress := startProgress(cmd, "reading "+source.Name)
	g, err := source.Load(graphs.Watcher{Progress: progress.show, Admit: func(objects, loading uint64) error {
		needed = loading + objects*analysisBytes
		return checkRoom(memory, objects, needed)
	}})
	if progress.end(); errors.Is(err, errNoRoom) {
		return nil, fmt.Errorf("%w; %s", err, remedyForNoRoom(cmd, source, analysisBytes))
	}
	if err == nil && g.Incomplete != "" {
		warnf(cmd, "warning: %s: %s", source.Name, g.Incomplete)
	}
	return g, err
}

// checkRoom refuses work that would leave too little of a limit, which a JVM may share.
func checkRoom(memory limits.Usage, objects, needed uint64) error {
	const fixed = 32 << 20 // buffers, and a margin for the others under the limit
	// A real application has many classes and paths. They grow with its first objects, which are its framework's.
	const frameworkObjects, frameworkBytes = 1 << 20, 128
	if needed += needed/10 + fixed + min(objects, frameworkObjects)*frameworkBytes; needed <= memory.Room() {
		return nil
	}
	return fmt.Errorf("%w: its %s or more objects need at least %s, and %s is left of %s",
		errNoRoom, table.Count(objects), table.Size(needed), table.Size(memory.Room()), memory.Name)
}

var errNoRoom = errors.New("too little memory")

// remedyForNoRoom saves a graph that would otherwise be lost, if there is room for that much.
func remedyForNoRoom(cmd *cobra.Command, source *graphs.Source, analysisBytes uint64) string {
	const elsewhere = "to a machine with more memory, and analyse it there"
	if !source.Deleted() {
		return "copy the file " + elsewhere
	}
	var save func(io.Writer) error
	if source.Trigger != graph.HeapDump {
		save = source.CopyDeleted
	} else if analysisBytes > 0 { // a dump has values, so it is kept only as a graph
		debug.FreeOSMemory()
		if g, err := loadGraph(cmd, source, 0); err == nil {
			save = g.Write
		}
	}
	if name := defaultGraphName(source.PID, source.Time); save != nil && writeOutput(cmd, name, "", save) == nil {
		return fmt.Sprintf("its graph is saved as %s: copy that %s", name, elsewhere)
	}
	if source.Trigger != graph.HeapDump {
		return fmt.Sprintf("run `heaptap graph %d -o FILE`, copy the file %s", source.PID, elsewhere)
	}
	return fmt.Sprintf("take a dump with `jcmd %d GC.heap_dump FILE`, copy it %s", source.PID, elsewhere)
}

// withSnapshots is withHistory for a command that also takes a graph or heap dump, as a history of one snapshot.
func withSnapshots(cmd *cobra.Command, path string, use func(*snapshot.History) error) error {
	if !graphs.IsAlone(path) {
		return withHistory(cmd, path, use)
	}
	g, err := loadNewestGraph(cmd, path, 0)
	if err != nil {
		return err
	}
	return use(graphs.Count(g).History(path))
}

// withClasses is withSnapshots for a command that needs no references. It does not keep the graph.
func withClasses(cmd *cobra.Command, path string, use func(*snapshot.History) error) error {
	if !graphs.IsAlone(path) {
		return withHistory(cmd, path, use)
	}
	g, err := loadNewestGraph(cmd, path, 0)
	if err != nil {
		return err
	}
	census := graphs.Count(g)
	h := census.History(path)
	census.ForgetGraph()
	debug.FreeOSMemory()
	return use(h)
}

func loadNewestGraph(cmd *cobra.Command, path string, analysisBytes uint64) (*graph.Graph, error) {
	source, err := newestGraph(cmd, path)
	if err != nil {
		return nil, err
	}
	return loadGraph(cmd, source, analysisBytes)
}

// keepingFirst loads the first source that it is given only once.
func keepingFirst(load func(*graphs.Source) (*graph.Graph, error)) func(*graphs.Source) (*graph.Graph, error) {
	var first *graphs.Source
	var kept *graph.Graph
	return func(source *graphs.Source) (*graph.Graph, error) {
		if source == first {
			return kept, nil
		}
		g, err := load(source)
		if first == nil && err == nil {
			first, kept = source, g
		}
		return g, err
	}
}
