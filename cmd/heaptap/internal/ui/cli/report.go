package cli

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/report"
	"github.com/heaptap/heaptap/snapshot"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE",
		Short: "Write one HTML page with the suspects, charts, histograms and references",
		Long: `Write one HTML page that needs no network. It has the leak suspects, the heap and its largest
classes over time, each snapshot's histogram, a diff, the references and the allocation sites.
FILE can also be the archive that the agent writes at OutOfMemoryError.`,
		Example: "  heaptap report app.htap -o app.html",
		Args:    cobra.ExactArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "write to `PATH`, or - for stdout (default: FILE's name with .html, in this folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, path := filepath.Base(args[0]), *output
		if path == "" {
			path = strings.TrimSuffix(name, filepath.Ext(name)) + ".html"
		}
		return withHistory(cmd, args[0], func(h *snapshot.History) error {
			err := writeOutput(cmd, path, args[0], func(w io.Writer) error { return report.Write(w, h, name) })
			if err != nil || path == toStdout {
				return err
			}
			if _, err := snapshotsOf(h); err != nil {
				warnf(cmd, "warning: %v", err)
			}
			warnf(cmd, "wrote %s", path)
			return nil
		})
	}
	return cmd
}
