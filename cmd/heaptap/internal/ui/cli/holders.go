package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

// holdersView is the flags that say how to analyse and print graphs.
type holdersView struct {
	format *string
	top    *topFlag
	filter *classFilter
	tree   *bool
}

const shownHolders = 10

func newHoldersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "holders PID|FILE [FILE2]",
		Short: "Say who holds the heap, by which path, and what letting go would free",
		Long: `Say who holds the heap: the fields and roots, largest first, each with its path from a root.
Every byte is charged to one holder, so the rows add up to the heap. "frees" is what would become
unreachable if that field were null in every object that has it.

FILE is a graph, an HPROF heap dump (plain or gzip), an OutOfMemoryError archive, or a snapshot
file with graphs beside it, of which the newest is used. Of a running JVM a graph is taken as by
heaptap graph, and is not kept. With two files, or with --wait, holders are ranked by growth.`,
		Example: "  heaptap holders 4242\n  heaptap holders 4242 --wait 60s\n  heaptap holders before.hgraph after.hgraph\n  heaptap holders java_pid4242.hprof --class Session --tree",
		Args:    cobra.RangeArgs(1, 2),
	}
	view := holdersView{format: addFormatFlag(cmd), top: addTopFlag(cmd, shownHolders), filter: addClassFlag(cmd)}
	view.tree = cmd.Flags().Bool("tree", false, "print the paths as a tree")
	live := addLiveGraphs(cmd)
	take := onJVM(cmd, 30*time.Minute, func(ctx context.Context, jvm *attach.JVM, _ []string) error { return live.take(ctx, cmd, jvm) })
	cmd.ValidArgsFunction = nil // a file will do too
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isPID(args[0]) {
			if len(args) > 1 || *live.wait < 0 {
				return usageErrorf("give one process id; --wait 60s compares two of its graphs")
			}
			defer live.close()
			err := take(cmd, args)
			if err == nil && *live.wait > 0 {
				warnf(cmd, "taking the second graph in %v", *live.wait)
				time.Sleep(*live.wait)
				err = take(cmd, args)
			}
			if err != nil {
				return err
			}
			return view.show(cmd, fmt.Sprint("JVM ", live.sources[0].PID), live.sources)
		}
		if i := slices.IndexFunc(liveFlags, cmd.Flags().Changed); i >= 0 {
			return usageErrorf("--%s is for a running JVM; give its process id, or leave the flag out", liveFlags[i])
		}
		sources, err := newestGraphs(cmd, args)
		if err != nil {
			return err
		}
		return view.show(cmd, sources[len(sources)-1].Name, sources)
	}
	return cmd
}

// isPID tells a process id from the name of a file.
func isPID(argument string) bool {
	_, notNumber := strconv.Atoi(strings.TrimSpace(argument))
	info, err := os.Stat(argument)
	return notNumber == nil && (err != nil || info.IsDir())
}

// show analyses one graph, or the growth from the first of two to the second.
func (v holdersView) show(cmd *cobra.Command, name string, sources []*graphs.Source) (err error) {
	var options ownership.Options
	if len(v.filter.patterns) > 0 {
		options.Class = v.filter.matches
	}
	if *v.tree {
		options.TreeNodes = treeNodes
	}
	g, err := loadGraph(cmd, sources[len(sources)-1], ownership.BytesPerObject)
	if err != nil {
		return err
	}
	var since time.Duration
	if len(sources) == 2 {
		if options.Earlier, err = loadGraph(cmd, sources[0], ownership.BytesPerObject); err != nil {
			return err
		}
		if options.Earlier.PID == g.PID && options.Earlier.Started.Equal(g.Started) {
			since = g.Time.Sub(options.Earlier.Time)
		}
	}
	result := analyzeOwnership(cmd, g, options)
	if options.Class != nil && result.Live.Objects == 0 {
		warnf(cmd, "no live object is of such a class; `heaptap histo` lists the classes")
	}
	if err := remarkf(cmd, *v.format, "%s: %s", name, summarizeHeap(g, result, options.Class != nil, since)); err != nil {
		return err
	}
	if *v.tree {
		return v.printTree(cmd, result)
	}
	return v.printHolders(cmd, result, g.Incomplete != "")
}

func analyzeOwnership(cmd *cobra.Command, g *graph.Graph, options ownership.Options) *ownership.Result {
	progress := startProgress(cmd, "finding the holders")
	defer progress.end()
	options.Progress = progress.show
	return ownership.Analyze(g, options)
}

func summarizeHeap(g *graph.Graph, r *ownership.Result, filtered bool, since time.Duration) string {
	text := fmt.Sprintf("%s live in %s objects", table.Size(r.Live.Bytes), roughCount(r.Live.Objects))
	if filtered {
		text += " of the chosen classes"
	}
	if g.MaxHeap > 0 {
		text += fmt.Sprintf(", %s of the heap", percent(float64(r.Live.Bytes), float64(g.MaxHeap)))
	}
	if r.Compared {
		text += fmt.Sprintf("; %s %s", table.SizeChange(r.Live.Growth), cmp.Or(within(since), "since the first graph"))
	}
	if g.Trigger == graph.OutOfMemory {
		text += "; at an OutOfMemoryError"
	}
	if r.Unreachable.Bytes > 0 {
		text += fmt.Sprintf("; %s more is unreachable", table.Size(r.Unreachable.Bytes))
	}
	if g.Pause > 0 {
		text += "; paused " + roundPause(g.Pause)
	}
	return text
}

func within(d time.Duration) string {
	if d < time.Second {
		return ""
	}
	return "in " + d.Round(time.Second).String()
}

func roughCount(n uint64) string {
	if n < 1e6 {
		return table.Count(n).String()
	}
	return fmt.Sprintf("%.1f million", float64(n)/1e6)
}

func percent(part, whole float64) string {
	if share := 100 * part / max(whole, 1); share == 0 || share >= 1 {
		return fmt.Sprintf("%.0f%%", share)
	}
	return "<1%"
}
