package cli

import (
	"github.com/spf13/cobra"
)

func newGraphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph DUMP -o FILE",
		Short: "Save a heap's object graph, without its values",
		Long: `Save the object graph of an HPROF heap dump, plain or gzip. The file is a small fraction of the
dump. It has the names of classes, fields, methods and threads, and the lengths of arrays, but no
field's value and no array's contents.`,
		Example: "  heaptap graph java_pid4711.hprof -o app.hgraph",
		Args:    cobra.ExactArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return convertDump(cmd, args[0], *output) }
	return cmd
}
