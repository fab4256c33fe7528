package cli

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE [FILE2]",
		Short: "Write one HTML page with the verdict, holders, charts, histograms and references",
		Long: `Write one HTML page that needs no network. It has the verdict and the leak suspects, the process's
memory, the heap and its largest classes over time, each snapshot's histogram, a diff, the references
and the allocation sites. Where there is a graph, it opens with the holders and the ownership tree.

FILE is a snapshot file, the archive that the agent writes at OutOfMemoryError, a graph or a heap dump.
With FILE2, the page is about FILE2's graph and its growth since FILE's.`,
		Example: "  heaptap report app.htap -o app.html\n  heaptap report before.hgraph after.hgraph",
		Args:    cobra.RangeArgs(1, 2),
	}
	output := cmd.Flags().StringP("output", "o", "", "write to `PATH`, or - for stdout (default: the input's name with .html, in this folder)")
	run := cmd.Flags().Uint("run", 0, "open on run `N` of a JVM that was restarted on one file, counting from 1 (default: the newest)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input := args[len(args)-1]
		options := report.Options{Name: filepath.Base(input), Analyst: newAnalyst(cmd)}
		path := *output
		if path == "" {
			path = strings.TrimSuffix(options.Name, filepath.Ext(options.Name)) + ".html"
		}
		save := func(write func(io.Writer) error) error { return writeOutput(cmd, path, input, write) }

		var err error
		switch {
		case len(args) == 1 && !graphs.Is(input):
			err = withHistory(cmd, input, func(h *snapshot.History) error { return reportHistory(cmd, h, int(*run), options, save) })
		case *run != 0:
			err = usageErrorf("--run is for one snapshot file, and a graph has no runs")
		default:
			err = reportGraphs(cmd, args, options, save)
		}
		if err == nil && path != toStdout {
			warnf(cmd, "wrote %s", path)
		}
		return err
	}
	return cmd
}

func newAnalyst(cmd *cobra.Command) *report.Analyst {
	return &report.Analyst{
		Load: func(source *graphs.Source) (*graph.Graph, error) {
			return loadGraph(cmd, source, ownership.BytesPerObject)
		},
		Analyze: func(g *graph.Graph, options ownership.Options) *ownership.Result {
			return analyzeOwnership(cmd, g, options)
		},
	}
}

// saver writes a page to where the user wants it.
type saver func(write func(io.Writer) error) error

func reportHistory(cmd *cobra.Command, h *snapshot.History, number int, options report.Options, save saver) error {
	if number != 0 {
		run, err := h.Run(number)
		if err != nil {
			return err
		}
		options.Run = report.RunKey(run.Header)
	}
	if _, err := snapshotsOf(h); err != nil {
		warnf(cmd, "warning: %v", err)
	}
	return save(func(w io.Writer) error { return report.Write(w, h, options) })
}

// reportGraphs takes the newest graph of each of one or two files.
func reportGraphs(cmd *cobra.Command, paths []string, options report.Options, save saver) error {
	newest, err := newestGraphs(cmd, paths)
	if err != nil {
		return err
	}
	return save(func(w io.Writer) error { return report.WriteGraphs(w, newest, options) })
}
