package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/options"
)

const markdownFormat = "markdown"

func newMatrixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "matrix JAVA_HOME...",
		Short: "Check the agent against the JVM's own histogram, on every collector of a JDK",
		Long: `Run a built-in workload under the agent, on each collector of each JDK or JRE, and compare
the snapshots with GC.class_histogram and with the counts that the workload knows. Then compare
every class of the object graph, traced in the pause and forked, with that histogram.

  exact    a full GC: every class is equal. A concurrent cycle: the workload's classes are
           equal, and the whole heap is within 0.1%
  differs  the classes that differ are listed
  refused  the agent left the JVM alone, for the reason given
  failed   the JVM crashed or hung, or no snapshot came

The exit status is 1 if any case differs or failed.`,
		Example: "  heaptap matrix $JAVA_HOME\n  heaptap matrix /usr/lib/jvm/java-* --collector G1 --jvm-option=-XX:-UseCompressedOops",
		Args:    cobra.MinimumNArgs(1),
	}
	var setup matrix.Setup
	format := addFormatFlag(cmd, markdownFormat)
	collectors := addCollectorFlag(cmd)
	kind := addChoiceFlag(cmd, "kind", "all", "the kind of collection to try", "all", "full", "concurrent")
	library := addLibraryFlag(cmd)
	addJVMOptionFlag(cmd, &setup.JVMOptions)
	cmd.Flags().StringVar(&setup.AgentOptions, "agent-options", "", "`OPTIONS` for the agent, as after -agentpath")
	cmd.Flags().BoolVar(&setup.Late, "late", false, "attach the agent to the running JVM, in place of -agentpath")
	cmd.RunE = func(cmd *cobra.Command, homes []string) (err error) {
		if err := options.Check(setup.AgentOptions); err != nil {
			return usageError{err}
		}
		if setup.Library, err = attach.FindLibrary(*library); err != nil {
			return err
		}
		var cases []matrix.Case
		for _, home := range homes {
			jdk, err := jvmrun.Open(home)
			if err != nil {
				return err
			}
			cases = append(cases, matrix.Cases(jdk, collectors.chosen())...)
		}
		cases = slices.DeleteFunc(cases, func(c matrix.Case) bool { return *kind != "all" && *kind != c.Kind.String() })
		if len(cases) == 0 {
			return errNoSuchCollector
		}
		return runMatrix(cmd, *format, cases, setup)
	}
	return cmd
}

func runMatrix(cmd *cobra.Command, format string, cases []matrix.Case, setup matrix.Setup) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // to remove the case's folder
	defer stop()
	var results []matrix.Result
	var verdict error
	for i, c := range cases {
		r := c.Run(ctx, setup)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		results = append(results, r)
		progress := fmt.Sprintf("[%d/%d] %s %s: %s", i+1, len(cases), c.JDK.Version, c.Name(), r.Status)
		if r.Status == matrix.Differs || r.Status == matrix.Failed {
			progress += ": " + r.Report()
			verdict = errReported
		}
		warnf(cmd, "%s", progress)
	}
	return cmp.Or(printMatrix(cmd, format, results), verdict)
}

var matrixColumns = []table.Column[matrix.Result]{
	{Key: "java_home", Value: func(r matrix.Result) any { return r.JDK.Home }},
	{Key: "version", Value: func(r matrix.Result) any { return r.JDK.Version }},
	{Key: "collector", Value: func(r matrix.Result) any { return string(r.Collector) }},
	{Key: "kind", Value: func(r matrix.Result) any { return r.Kind.String() }},
	{Key: "status", Value: func(r matrix.Result) any { return string(r.Status) }},
	{Key: "reason", Value: func(r matrix.Result) any { return r.Reason }},
	{Key: "differences", Value: func(r matrix.Result) any { return append([]matrix.Difference{}, r.Differences...) }},
}

func printMatrix(cmd *cobra.Command, format string, results []matrix.Result) error {
	switch format {
	case markdownFormat:
		_, err := fmt.Fprint(cmd.OutOrStdout(), matrix.Markdown(results))
		return err
	case table.JSON, table.CSV:
		return printRows(cmd, format, nil, matrixColumns, results)
	}
	grid, notes := matrix.Grid(results)
	var columns []table.Column[[]string]
	for i, title := range grid[0] {
		columns = append(columns, table.Column[[]string]{Title: title, Value: func(row []string) any { return row[i] }})
	}
	err := printRows(cmd, format, nil, columns, grid[1:])
	for i, note := range notes {
		err = cmp.Or(err, remarkf(cmd, format, "(%d) %s", i+1, note))
	}
	return err
}

func addJVMOptionFlag(cmd *cobra.Command, list *[]string) {
	cmd.Flags().StringArrayVar(list, "jvm-option", nil, "an `OPTION` for each JVM that is started; can be repeated")
}

var errNoSuchCollector = errors.New("this Java has no such collector; leave out --collector to try all that it has")

// collectorFlag is a list of collectors, in any letter case.
type collectorFlag []jvmrun.Collector

func addCollectorFlag(cmd *cobra.Command) *collectorFlag {
	flag := &collectorFlag{}
	cmd.Flags().Var(flag, "collector", "only these `COLLECTORS`, with commas between: "+strings.Join(collectorNames(), ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("collector", cobra.FixedCompletions(collectorNames(), cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

func collectorNames() (names []string) {
	for _, c := range jvmrun.Collectors {
		names = append(names, string(c))
	}
	return names
}

func (f *collectorFlag) String() string { return "" }
func (f *collectorFlag) Type() string   { return "strings" }

func (f *collectorFlag) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(collectorNames(), func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(name)) })
		if i < 0 {
			return fmt.Errorf("choose among %s", strings.Join(collectorNames(), ", "))
		}
		*f = append(*f, jvmrun.Collectors[i])
	}
	return nil
}

func (f *collectorFlag) chosen() []jvmrun.Collector {
	return slices.DeleteFunc(slices.Clone(jvmrun.Collectors), func(c jvmrun.Collector) bool {
		return len(*f) > 0 && !slices.Contains(*f, c)
	})
}
