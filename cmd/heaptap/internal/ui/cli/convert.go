package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// convertDump saves the graph of a heap dump, or of any other FILE, as a graph file.
func convertDump(cmd *cobra.Command, path, output string) error {
	if output == "" {
		return usageErrorf("name the graph's file with -o, such as -o app%s", graph.Extension)
	}
	if err := refuseToOverwrite(output, path); err != nil {
		return err
	}
	g, err := loadNewestGraph(cmd, path, 0)
	if err != nil {
		return err
	}
	if err := writeOutput(cmd, output, path, g.Write); err != nil || isStdout(output) {
		return err
	}
	info, err := os.Stat(output)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s objects in %s\n", javaname.Printable(output), table.Count(g.Len()), table.Size(info.Size()))
	}
	return err
}
