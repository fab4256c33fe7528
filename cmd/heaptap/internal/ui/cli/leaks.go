package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

func newLeaksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leaks FILE",
		Short: "Name what keeps growing, and the field that holds it",
		Long: `Say whether the JVM ran out of memory, is nearly full, keeps growing, grew and stayed, or is
healthy. Each suspect has its class, the field that holds it, its rate and the time that is left.
Growth takes six snapshots of one process, seconds or weeks apart. Graphs of that process that lie
beside the file, or in the archive, add the whole path.
If the JVM was restarted, the newest process is judged; --at chooses an earlier one.`,
		Example: "  heaptap leaks app.htap\n  heaptap leaks soak.htap --fail --from 5 --ignore Catalog.byId --format json",
		Args:    cobra.ExactArgs(1),
	}
	format, top, flags := addFormatFlag(cmd), addTopFlag(cmd, 10), addVerdictFlags(cmd)
	at := addSnapshotFlag(cmd, "at", "judge the history up to snapshot `N` of heaptap list (default: the newest)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withHistory(cmd, args[0], func(h *snapshot.History) error {
			result, err := judgeAt(h, at, flags)
			if err != nil {
				return err
			}
			if *format == table.Plain {
				err = printVerdict(cmd.OutOrStdout(), result, top.limit(*format, len(result.Suspects)), "--top 0")
			} else {
				if result.State == leaks.OutOfMemory || result.State == leaks.NearlyFull || result.State == leaks.TooLittleData {
					warnf(cmd, "%s\n%s", result.Headline, result.Next) // the rows alone do not say it
				} else if result.GraphFailure != nil {
					warnf(cmd, "warning: %s", result.Next)
				}
				err = printRows(cmd, *format, top, suspectColumns, result.Suspects)
			}
			if err != nil {
				return err
			}
			return flags.status(result)
		})
	}
	return cmd
}

// judgeAt judges the run that a snapshot belongs to, or else the newest.
func judgeAt(h *snapshot.History, at *atFlag, flags *verdictFlags) (leaks.Result, error) {
	runs, to := h.Runs(), 0
	if len(runs) == 0 {
		return leaks.NoRecords(), nil
	}
	run := runs[len(runs)-1]
	if *at != 0 {
		last, _, err := at.load(h, 0)
		if err != nil {
			return leaks.Result{}, err
		}
		run, to = h.RunOf(last.Header), last.Index
	}
	result := flags.judge(h, run, to)
	if run.Number > 1 {
		before := runs[run.Number-2]
		if n := len(before.Entries); n > 0 && len(before.OutOfMemory) > 0 {
			result.Headline += fmt.Sprintf("; the process before it ran out of %s, and --at %d judges that one", before.OutOfMemory[0].Resource, before.Entries[n-1].Index)
		} else if n > 0 && result.State == leaks.TooLittleData {
			result.Headline += fmt.Sprintf("; the JVM was restarted, and --at %d judges the process before", before.Entries[n-1].Index)
		}
	}
	return result, nil
}

// verdictFlags are the flags that leaks and run share.
type verdictFlags struct {
	cmd       *cobra.Command
	fail      bool
	ignore    []string
	from      atFlag
	minGrowth sizeFlag
}

func addVerdictFlags(cmd *cobra.Command) *verdictFlags {
	f := &verdictFlags{cmd: cmd}
	cmd.Flags().BoolVar(&f.fail, "fail", false, "exit with status 1 if memory leaks, is nearly full or ran out, and with 3 if there is too little data")
	cmd.Flags().StringArrayVar(&f.ignore, "ignore", nil, "do not suspect this `HOLDER` or class, such as Catalog.byId; may be repeated")
	cmd.Flags().Var(&f.from, "from", "judge from snapshot `N` on, to leave out a warm-up")
	cmd.Flags().Var(&f.minGrowth, "min-growth", "suspect only what has gained `SIZE`, such as 10m")
	return f
}

// judge gives the verdict on a run of h, up to the snapshot with the Index to, or to its end for 0.
func (f *verdictFlags) judge(h *snapshot.History, run *snapshot.Run, to int) leaks.Result {
	from := int(f.from)
	if from < 0 {
		from += len(h.Entries()) + 1
	}
	analyst := newAnalyst(f.cmd)
	analyst.Load = keepingFirst(analyst.Load) // the newest graph is analysed beside an earlier one, and then alone
	analyst.Analyze = func(g *graph.Graph, options ownership.Options) *ownership.Result {
		options.TreeFrees = 0 // only a page shows those
		return analyzeOwnership(f.cmd, g, options)
	}
	warnOfUnreadableGraphs(f.cmd, h.Name())
	return leaks.Analyze(run, leaks.Options{
		File: h.Name(), Graphs: graphs.OfRun(h.Name(), run.Header), Holders: analyst.Holders,
		From: from, To: to, Ignore: f.ignore, MinGrowth: uint64(f.minGrowth),
	})
}

// errTooLittleData gives exit status 3 without a message.
var errTooLittleData = errors.New("too little data")

// status is the error that gives the exit status for these verdicts. There is too little data only if all say so.
func (f *verdictFlags) status(results ...leaks.Result) error {
	if !f.fail {
		return nil
	}
	status := errTooLittleData
	for _, result := range results {
		if result.Fails() {
			return errReported
		}
		if result.State != leaks.TooLittleData {
			status = nil
		}
	}
	return status
}

// sizeFlag is a number of bytes, written as in the agent's options.
type sizeFlag uint64

func (s *sizeFlag) String() string { return fmt.Sprint(uint64(*s)) }
func (s *sizeFlag) Type() string   { return "size" }

func (s *sizeFlag) Set(text string) error {
	size, err := options.ParseSize(text)
	*s = sizeFlag(size)
	return err
}
