package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/export"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/hprof"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/snapshot"
)

const (
	hprofFormat     = "hprof"
	pprofFormat     = "pprof"
	heapstatsFormat = "heapstats"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE --format pprof|hprof|heapstats|csv -o OUTPUT",
		Short: "Convert snapshots or a graph to the format of another tool",
		Long: `Convert snapshots to the format of another tool. A graph or heap dump counts as one snapshot.

  pprof      the newest snapshot: inuse_objects and inuse_space, with each class under the
             fields that hold most of it, and alloc_objects and alloc_space by allocating stack;
             of a graph, the tree of who holds the heap
  hprof      the newest graph as a heap dump for Eclipse MAT, VisualVM and IntelliJ, with threads'
             names and stacks; every other value is zero, and an array's null elements come last
  heapstats  every snapshot, for the HeapStats analyzer
  csv        every snapshot, one row for each class`,
		Example: "  heaptap export app.htap --format pprof -o heap.pb.gz\n  heaptap export app.htap --format csv -o classes.csv\n  heaptap export app-1.hgraph --format hprof -o app.hprof",
		Args:    cobra.ExactArgs(1),
	}
	format := addChoiceFlag(cmd, "format", "", "output format", pprofFormat, hprofFormat, heapstatsFormat, table.CSV)
	cobra.CheckErr(cmd.MarkFlagRequired("format"))
	output := cmd.Flags().StringP("output", "o", toStdout, "write to `FILE`; - is standard output")
	at := addSnapshotFlag(cmd, "at", "export only snapshot `N` of heaptap list; -1 is the newest")
	sites := cmd.Flags().Bool("sites", false, "with pprof, put the live objects under their allocating stacks too, instead of their holders")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *sites && *format != pprofFormat {
			return usageErrorf("--sites needs --format pprof; `heaptap allocs` prints the sites as CSV")
		}
		if *format != table.CSV && isTerminal(cmd, *output) {
			return usageErrorf("%s is a binary format; name a file with -o", *format)
		}
		if err := refuseToOverwrite(*output, args[0]); err != nil {
			return err
		}
		if *format == hprofFormat || *format == pprofFormat && graphs.IsAlone(args[0]) {
			if *at != 0 || *sites {
				return usageErrorf("--at and --sites need snapshots, and this export is made from a graph")
			}
			return graphExporters[*format](cmd, args[0], *output)
		}
		return withSnapshots(cmd, args[0], func(h *snapshot.History) error {
			write, err := exporter(h, *format, at, *sites)
			if err != nil {
				return err
			}
			return writeOutput(cmd, *output, args[0], write)
		})
	}
	return cmd
}

var graphExporters = map[string]func(cmd *cobra.Command, path, output string) error{hprofFormat: exportHprof, pprofFormat: exportOwnership}

func exportOwnership(cmd *cobra.Command, path, output string) error {
	g, err := loadNewestGraph(cmd, path, ownership.BytesPerObject)
	if err != nil {
		return err
	}
	tree := analyzeOwnership(cmd, g, ownership.Options{TreeNodes: treeNodes}).Tree
	return writeOutput(cmd, output, path, func(w io.Writer) error { return export.PprofTree(w, g.Header, tree) })
}

func exportHprof(cmd *cobra.Command, path, output string) error {
	g, err := loadNewestGraph(cmd, path, hprof.WriteBytesPerObject)
	if err != nil {
		return err
	}
	progress := startProgress(cmd, "writing "+output)
	defer progress.end()
	return writeOutput(cmd, output, path, func(w io.Writer) error { return hprof.Write(w, g, progress.show) })
}

func exporter(h *snapshot.History, format string, at *atFlag, sites bool) (func(io.Writer) error, error) {
	parts := snapshot.Classes
	switch {
	case sites:
		parts = snapshot.Sites
	case format == heapstatsFormat, format == pprofFormat:
		parts |= snapshot.References
	}
	e, s, err := at.load(h, parts)
	if err != nil {
		return nil, err
	}
	snapshots := h.Snapshots(parts)
	if *at != 0 {
		snapshots = func(yield func(*snapshot.Entry, *snapshot.Snapshot) bool) { yield(e, s) }
	}
	switch {
	case sites && len(s.Sites) == 0:
		return nil, fmt.Errorf("%s: snapshot %d has no allocation sites; run the agent with alloc=on", h.Name(), e.Index)
	case sites:
		return func(w io.Writer) error { return export.PprofSites(w, e) }, nil
	case format == pprofFormat:
		return func(w io.Writer) error { return export.Pprof(w, e) }, nil
	case format == heapstatsFormat:
		return func(w io.Writer) error { return export.HeapStats(w, h, snapshots) }, nil
	}
	return func(w io.Writer) error { return export.CSV(w, snapshots) }, nil
}
