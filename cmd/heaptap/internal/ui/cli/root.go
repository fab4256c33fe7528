// Package cli is the heaptap command. Each subcommand has a file, and a line in NewRoot.
package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/javaname"
)

// NewRoot returns the whole command tree.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "heaptap",
		Short: "Find what holds a JVM's heap, and what is leaking, with no heap dump",
		Long: `heaptap says who holds a JVM's heap, from a graph of its objects, and what is leaking, from the
statistics that its agent takes at each garbage collection.

Exit status: 0 success, 1 failure, 2 wrong usage, 3 too little data for a verdict (with --fail).`,
		Example: `  heaptap holders 4711
  java -agentpath:libheaptap.so=file=app.htap -jar app.jar
  heaptap leaks app.htap`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
	}
	root.AddCommand(
		newListCommand(),
		newHistoCommand(),
		newDiffCommand(),
		newGraphCommand(),
		newAllocsCommand(),
		newCallsCommand(),
		newDoctorCommand(),
		newRefsCommand(),
		newLeaksCommand(),
		newHoldersCommand(),
		newRunCommand(),
		newMatrixCommand(),
		newExportCommand(),
		newReportCommand(),
		newServeCommand(),
		newAttachCommand(),
		newDetachCommand(),
		newSetCommand(),
		newSnapshotCommand(),
		newStatusCommand(),
		newVersionCommand(),
		newOptionsTopic(),
	)
	return root
}

// Main runs the command with args and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	root := NewRoot()
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	accepted := false // whatever cobra refuses before the command runs is wrong usage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, errTooLittleData) {
		return 3
	}
	if !errors.Is(err, errReported) {
		warnf(cmd, "%v", err)
	}
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage || !accepted {
		if cmd.Runnable() {
			fmt.Fprintln(stderr, "Usage:", cmd.UseLine())
		}
		fmt.Fprintf(stderr, "Run '%s --help' for more.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// errReported gives exit status 1 without a message, for a command whose output says it all.
var errReported = errors.New("failed")

// usageError gives exit status 2.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// warnf prints a message on stderr, safely for a terminal.
func warnf(cmd *cobra.Command, format string, args ...any) {
	prefix := "heaptap: "
	for line := range strings.Lines(strings.TrimSpace(fmt.Sprintf(format, args...))) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")
		fmt.Fprintln(cmd.ErrOrStderr(), prefix+javaname.Printable(line))
		prefix = ""
	}
}
